"""What one install or upgrade writes."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from kindpull._analysis.outcomes import NeedsCluster
from kindpull._charts import argo_cd, hooks
from kindpull._objects.inventory import Inventory
from kindpull._objects.provided import with_what_controllers_make
from kindpull._objects.resources import Resource


@dataclass(frozen=True)
class Revision:
    resources: Sequence[Resource]
    """The charts' templates and the manifests, hooks among them."""
    applied: Sequence[Resource]
    gaps: Sequence[NeedsCluster] = ()
    dependencies: Sequence[Resource] = ()
    is_an_application: bool = False
    """Argo CD is known to deploy it."""

    @classmethod
    def of(
        cls,
        resources: Sequence[Resource],
        applied: Sequence[Resource],
        gaps: Sequence[NeedsCluster],
        dependencies: Sequence[Resource],
    ) -> Self:
        """Build a revision from these objects, and the Secrets that controllers make of them."""
        later = with_what_controllers_make(applied, resources, dependencies) if applied else []
        return cls(
            with_what_controllers_make(resources, applied, dependencies), later, gaps, dependencies
        )

    @property
    def everything(self) -> list[Resource]:
        return [*self.resources, *self.applied]

    @functools.cached_property
    def inventory(self) -> Inventory:
        return Inventory(self.everything, self.dependencies)

    @functools.cached_property
    def for_argo_cd(self) -> list[Resource]:
        """The objects whose annotations show that Argo CD deploys it."""
        return list(filter(argo_cd.is_annotated, self.resources))

    @functools.cached_property
    def is_for_helm(self) -> bool:
        """Helm may deploy it if a hook is written for both tools, or a chart's only for Helm."""
        if self.is_an_application:
            return False
        own_hooks = [each for each in self.for_argo_cd if argo_cd.is_hook(each)]
        if own_hooks:
            return any(argo_cd.own_phases(each) and hooks.events(each) for each in own_hooks)
        has_helms = any(each.origin.chart and hooks.events(each) for each in self.resources)
        return has_helms or not self.for_argo_cd

    @functools.cached_property
    def lasting(self) -> list[Resource]:
        """The objects that are not hooks, in the order of their creation."""
        own = hooks.in_install_order(self.resources)
        return [each for each in own if self.is_for_helm or not argo_cd.is_hook(each)]
