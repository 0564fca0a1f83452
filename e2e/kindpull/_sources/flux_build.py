"""Builds a Flux Kustomization with `flux build`, on a scratch copy, since it writes there."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from kindpull._config.options import Options
from kindpull._config.tools import FLUX
from kindpull._host.documents import as_yaml
from kindpull._host.errors import UsageError
from kindpull._objects.files import kustomization_at
from kindpull._objects.manifests import as_first_written, read_objects
from kindpull._objects.pull_secrets import secret_content
from kindpull._objects.resources import Origin, Resource, stub
from kindpull._objects.trees import Tree, mapping, mappings, strings, text
from kindpull._sources.flux_ignore import SourceFiles
from kindpull._sources.flux_variables import Variables
from kindpull._sources.kustomize import run_on, scratch_copy
from kindpull._sources.kustomize_copy import Edit, ScratchCopy
from kindpull._sources.kustomize_origins import asking_for_origins, traced, unmarked
from kindpull._sources.kustomize_patches import MARK
from kindpull._sources.kustomize_remote import is_an_address
from kindpull._sources.release import Contents

_GROUP = "kustomize.toolkit.fluxcd.io"
_AS_THEY_ARE = ("targetNamespace", "namePrefix", "nameSuffix", "images", "commonMetadata")
_NOT_APPLIED = {"reconcile": "disabled", "ssa": "ignore"}
_HIDDEN_BY_FLUX = "**SOPS**"


def patches_of(spec: Tree) -> list[Tree]:
    """Return the patches of a Kustomization or a post-renderer, the obsolete forms included."""
    written = [
        *mappings(spec, "patches"),
        *({"patch": each} for each in mappings(spec, "patchesStrategicMerge")),
        *mappings(spec, "patchesJson6902"),
    ]
    return [
        {"patch": text(each, "patch") or json.dumps(each.get("patch"))}
        | ({"target": each["target"]} if each.get("target") else {})
        for each in written
    ]


def transforms_of(spec: Tree) -> str:
    """Return, as JSON, the fields of a Kustomization that change what it builds."""
    keys = (*_AS_THEY_ARE, "components", "ignoreMissingComponents")
    return json.dumps({k: spec[k] for k in keys if spec.get(k)} | {"patches": patches_of(spec)})


@dataclass(frozen=True)
class FluxBuild:
    source: SourceFiles
    folder: Path
    scanned: tuple[Path, ...] | None
    """The files and kustomizations beneath the folder, if that has no kustomization itself."""
    transforms: str = field(repr=False)
    variables: Variables | None

    def __call__(self, options: Options) -> Contents:
        with scratch_copy(str(self.folder), options, "Flux") as copy:
            copy.is_left_out = self.source.leaves_out
            folder = copy.add(self.folder, self._listing(copy))
            built = self._run(copy, folder, self._spec(copy))
        otherwise = Origin(os.path.relpath(self.folder))
        found = read_objects(built, otherwise, options.namespace)
        own = traced(found, folder, copy.originals, self._entry_of)
        return Contents(manifests=as_first_written(list(map(_as_applied, own))))

    def _listing(self, copy: ScratchCopy) -> Edit:
        """Flux would list what it finds in the folder, but the copy has other files there too."""
        if self.scanned is None:
            return asking_for_origins
        for number, each in enumerate(self.scanned):
            if each.is_dir():
                copy.add(copy.options.fence.require(each), _marking(number))
        listed = [f"./{os.path.relpath(each, self.folder)}" for each in self.scanned]
        return lambda _: asking_for_origins({"resources": listed})

    def _entry_of(self, built: Resource) -> Origin | None:
        folder: Path | None = self.folder
        if self.scanned is not None:
            number = built.annotation(MARK).removeprefix("n")
            is_marked = number.isdecimal() and int(number) < len(self.scanned)
            folder = self.scanned[int(number)] if is_marked else None
        file = folder and kustomization_at(folder)
        return Origin(os.path.relpath(file.resolve()), file.resolve()) if file else None

    def _spec(self, copy: ScratchCopy) -> Tree:
        spec: Tree = json.loads(self.transforms)
        spec["components"] = list(self._components(spec, copy))
        if self.variables:
            own = copy.scratch / "transforms.json"
            copy.write(own, self.transforms)
            spec["postBuild"] = {"substitute": self.variables.for_files(copy.files)}
        return spec

    def _components(self, spec: Tree, copy: ScratchCopy) -> Iterator[str]:
        for _, each in strings(spec.get("components")):
            if is_an_address(each) or each.startswith("/"):
                raise UsageError("Flux takes only a relative path as a component.")
            is_absent = "\0" not in each and not kustomization_at(self.folder / each)
            if not (is_absent and spec.get("ignoreMissingComponents")):
                yield copy.reference(each, self.folder.resolve())

    def _run(self, copy: ScratchCopy, folder: Path, spec: Tree) -> str:
        file = copy.scratch / "flux.yaml"
        copy.write(file, as_yaml(stub(f"{_GROUP}/v1", "Kustomization", "kindpull", spec=spec)))
        flags = ["--dry-run", f"--path={folder}", f"--kustomization-file={file}"]
        program = FLUX.path(copy.options.settings).absolute()
        return run_on(copy, [program, "build", "kustomization", "kindpull", *flags])


def _marking(number: int) -> Edit:
    """Return an edit by which a kustomization marks all that it builds."""
    marker = stub("builtin", "AnnotationsTransformer", "kindpull", annotations={MARK: f"n{number}"})
    marker["fieldSpecs"] = [{"path": "metadata/annotations", "create": True}]

    def edit(data: Tree) -> Tree:
        own = [each for _, each in strings(data.get("transformers"))]
        return data | {"transformers": [*own, as_yaml(marker)]}

    return edit


def _as_applied(built: Resource) -> Resource:
    """Undo what the dry run did, and note an object that the controller would pass over."""
    body = unmarked(built.body, "labels", f"{_GROUP}/name", f"{_GROUP}/namespace")
    body, origin = unmarked(body, "annotations", MARK), built.origin
    if built.is_a("Secret") and any(_HIDDEN_BY_FLUX in v for v in secret_content(body).values()):
        body |= {"sops": {}}
    said = mapping(body, "metadata", "labels") | mapping(body, "metadata", "annotations")
    for key, value in _NOT_APPLIED.items():
        if text(said, f"{_GROUP}/{key}").lower() == value:
            origin = replace(origin, held_back=f"{built.ref} has {_GROUP}/{key}: {value}")
    return replace(built, body=body, origin=origin)
