"""Decides whether an image is private. `check` and `audit` both ask here."""

from dataclasses import dataclass

from kindpull._config.options import CommonOptions
from kindpull._objects.images import is_within, matches_glob
from kindpull._objects.named_images import NamedImage
from kindpull._objects.node_credentials import matches_images


@dataclass(frozen=True)
class ImagePrivacy:
    options: CommonOptions

    def is_public(self, image: str) -> bool:
        return self._is_named_public(image) or self.is_outside_private(image)

    def is_outside_private(self, image: str) -> bool:
        """Tell whether it is public only because `--private` does not match it."""
        options = self.options
        if not options.private or self._is_named_public(image):
            return False
        return not any(is_within(image, glob) for glob in options.private + options.also_private)

    def needs_no_secret(self, named: NamedImage) -> bool:
        is_public = self._is_named_public if named.has_unknown_host else self.is_public
        return is_public(named.image) or matches_images(self.options.node_credentials, named.image)

    def _is_named_public(self, image: str) -> bool:
        return any(matches_glob(image, glob) for glob in self.options.public)
