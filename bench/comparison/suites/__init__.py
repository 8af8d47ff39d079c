"""A suite names its workloads, peers and defaults, and turns a selection of them into a report."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..measure import Results
from ..report import Section


@dataclass(frozen=True)
class Selection:
    workloads: Sequence[str]
    procs: Sequence[int]
    sizes: Sequence[str]


@dataclass(frozen=True)
class Suite:
    defaults: Selection
    peers: Sequence[str]
    run: Callable[[Selection, Results], Section]
    on_request: Sequence[str] = ()  # Workloads that it runs only when they are named.

    @property
    def workloads(self) -> list[str]:
        return [*self.defaults.workloads, *self.on_request]
