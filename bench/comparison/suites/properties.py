"""What is not a time per operation: lateness, idleness, memory, threads and parallel speed-up."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product

from ..measure import Results, Run
from ..programs import GO, RAMIE, TBB, TITLES
from ..report import NO_FIGURE, Section, Table, figure, ratio, verdict
from . import Selection, Suite

NOISE = 1.05  # How far apart two times may be and still count as level.
REPEATS = 3
LONG = ("crunch", "idle")  # These average over seconds by themselves, and run once.
MICROSECONDS, MILLISECONDS, MEBIBYTES = 1e-3, 1e-6, 1 / 1024


@dataclass(frozen=True)
class Property:
    """One figure of a workload: `metric` times `scale`, or with a `baseline` its ratio to that run's."""

    workload: str
    label: str
    metric: str
    target: str
    met: Callable[[float, float], bool]  # Given Ramie's figure and the peer's.
    scale: float = 1
    peer: str | None = GO
    needs_peer: bool = False
    baseline: Callable[[Run], Run] | None = None

    def runs(self, run: Run) -> Iterator[Run]:
        for program in filter(None, (RAMIE, self.peer)):
            yield run._replace(program=program)
            if self.baseline:
                yield self.baseline(run._replace(program=program))

    def value(self, results: Results, run: Run) -> float | None:
        measured = results.median(run, self.metric)
        if self.baseline:
            return ratio(results.median(self.baseline(run), self.metric), measured)
        return None if measured is None else measured * self.scale


def at_most(
    workload: str, label: str, metric: str, limit: float, scale: float = 1, peer: str | None = None
) -> Property:
    return Property(workload, label, metric, f"at most {limit:g}", lambda ours, _: ours <= limit, scale, peer)


def cpu_bound(workload: str) -> list[Property]:
    return [
        Property(
            workload,
            f"{workload}: time, ms",
            "ns",
            "level with oneTBB",
            lambda ours, theirs: ours <= NOISE * theirs,
            MILLISECONDS,
            TBB,
            needs_peer=True,
        ),
        Property(
            workload,
            f"{workload}: speed-up over 1 processor",
            "ns",
            "at least 1.9",
            lambda ours, _: ours >= 1.9,
            peer=TBB,
            baseline=lambda run: run._replace(procs=1),
        ),
    ]


def properties(procs: int) -> list[Property]:
    return [
        at_most(
            "sleep-idle",
            "a 100 us sleep on an idle runtime: lateness at p50, us",
            "p50_ns",
            50,
            MICROSECONDS,
            GO,
        ),
        at_most(
            "sleep-busy",
            "a 1 ms sleep beside spinning fibers: lateness at p99, ms",
            "p99_ns",
            2,
            MILLISECONDS,
            GO,
        ),
        at_most(
            "wake", "a fiber woken by one that computes on: delay at p50, us", "p50_ns", 200, MICROSECONDS, GO
        ),
        Property(
            "request-busy",
            "an echo beside spinning fibers: round trip at p99, ms",
            "p99_ns",
            "half of Go's",
            lambda ours, theirs: 2 * ours <= theirs,
            MILLISECONDS,
            needs_peer=True,
        ),
        at_most("idle", "holding quiet connections: % of a core", "cpu_share", 0.1, 100),
        *cpu_bound("queens"),
        *cpu_bound("merge-sort"),
        *cpu_bound("mandelbrot"),
        at_most("fib", "fib(35), a task per call: peak memory, MiB", "peak_kib", 64, MEBIBYTES),
        at_most("crunch", "fibers that compute for 10 ms: % over the ideal time", "excess_share", 5, 100),
        at_most("crunch", "fibers that compute for 10 ms: peak threads", "peak_threads", 4 * procs + 4),
        Property(
            "yield-float",
            "yield with floating point: speed over that without",
            "ns",
            "at least 0.9",
            lambda ours, _: ours >= 0.9,
            baseline=lambda run: run._replace(workload="yield"),
        ),
    ]


def run_of(workload: str, procs: int, size: str) -> Run:
    return Run(RAMIE, workload, procs, "35" if workload == "fib" else size)


def cells(results: Results, wanted: Property, run: Run) -> list[str]:
    ours = wanted.value(results, run)
    theirs = wanted.value(results, run._replace(program=wanted.peer)) if wanted.peer else None
    met = None if ours is None or (theirs is None and wanted.needs_peer) else wanted.met(ours, theirs or 0)
    peer = f"{TITLES[wanted.peer]} {figure(theirs)}" if wanted.peer and theirs is not None else NO_FIGURE
    return [wanted.label, figure(ours), peer, f"{wanted.target}: {verdict(met)}"]


def run_suite(selection: Selection, results: Results) -> Section:
    section = Section([])
    for procs, size in product(selection.procs, selection.sizes):
        chosen = [
            (p, run_of(p.workload, procs, size))
            for p in properties(procs)
            if p.workload in selection.workloads
        ]
        runs = dict.fromkeys(each for wanted, run in chosen for each in wanted.runs(run))
        results.measure([run for run in runs if run.workload not in LONG], REPEATS)
        results.measure([run for run in runs if run.workload in LONG], most_repeats=1)
        title = f"Properties at size {size}, with procs = {procs}."
        rows = [cells(results, wanted, run) for wanted, run in chosen]
        section.tables.append(Table(title, ["property", "Ramie", "peer", "target"], rows))
    return section


WORKLOADS = list(dict.fromkeys(wanted.workload for wanted in properties(procs=2)))
SUITE = Suite(Selection(WORKLOADS, procs=[2], sizes=["large"]), [GO, TBB], run_suite)
