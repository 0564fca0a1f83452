"""What the user asked `check` to do."""

from dataclasses import dataclass
from pathlib import Path

from kindpull._analysis.codes import Ignore
from kindpull._charts.assignments import Assignment
from kindpull._objects.images import Reference, has_tag, matches_glob, parsed
from kindpull._objects.node_credentials import matches_images
from kindpull._objects.pods import PodTemplate, container_specs
from kindpull._objects.pull_secrets import SecretName
from kindpull._objects.trees import KeyPath, text


@dataclass(frozen=True)
class OwnImage:
    name: str
    """As the input writes it. With no tag it stands for every tag of its repository."""
    local: str
    """An image in the local Docker engine, or an archive."""

    def matches(self, name: str) -> bool:
        wanted, image = Reference.parse(self.name), parsed(name)
        if image is None or wanted.repository != image.repository:
            return False
        if wanted.digest:
            return wanted.digest == image.digest
        return not has_tag(self.name) or wanted.tag == image.tag


@dataclass(frozen=True)
class Options:
    paths: tuple[Path, ...]
    namespace: str
    release: str
    secrets: tuple[SecretName, ...] = ()
    values_files: tuple[Path, ...] = ()
    assignments: tuple[Assignment, ...] = ()
    secret_keys: tuple[KeyPath, ...] = ()
    public: tuple[str, ...] = ()
    node_credentials: tuple[str, ...] = ()
    images: tuple[OwnImage, ...] = ()
    apply: tuple[Path, ...] = ()
    dependencies: tuple[Path, ...] = ()
    rotate: bool = False
    as_is: bool = False
    predict: bool = False
    ignores: tuple[Ignore, ...] = ()

    @property
    def runs_dependencies(self) -> bool:
        """They may make pods for an input that names no image."""
        return bool(self.dependencies and self.images)

    def is_public(self, image: str) -> bool:
        return any(matches_glob(image, glob) for glob in self.public)

    def needs_no_secret(self, image: str) -> bool:
        return self.is_public(image) or matches_images(self.node_credentials, image)

    def own_image(self, image: str) -> OwnImage | None:
        return next((each for each in self.images if each.matches(image)), None)

    def really_runs(self, template: PodTemplate) -> bool:
        """Whether it is a workload's own, and has a container with one of the user's own images."""
        images = (text(each, "image") for each in container_specs(template.spec))
        return bool(self.images) and not template.path and any(map(self.own_image, images))
