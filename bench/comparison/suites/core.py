"""The ten workloads, against every peer and against their targets."""

from dataclasses import dataclass
from itertools import product

from ..measure import Results, Run
from ..programs import BOOST, EPOLL, GO, PEERS, RAMIE, TBB, TITLES, TOKIO
from ..report import (
    NO_FIGURE,
    Section,
    Table,
    at_least,
    exceptions,
    geometric_mean,
    ratio,
    times,
    verdict,
    wall_and_cpu,
)
from . import Selection, Suite

FASTEST = "fastest"
MEAN_TARGET = 2
SECOND_PROCESSOR_LIMIT = 1.25


@dataclass(frozen=True)
class Target:
    """Ramie is to be `factor` times as fast as `peer`, at `procs` processors or else at any count."""

    factor: float
    peer: str = FASTEST
    procs: int | None = None

    def __str__(self) -> str:
        peer = TITLES.get(self.peer, "the fastest")
        if self.factor < 1:
            return f"within {1 / self.factor - 1:.0%} of {peer}"
        return f"ahead of {peer}" if self.factor == 1 else f"{self.factor:g}x {peer}"


TARGETS = {
    "yield": [Target(6, GO), Target(2, BOOST)],
    "spawn": [Target(2)],
    "ping-pong": [Target(3)],
    "mpmc": [Target(1, procs=1), Target(2, procs=2)],
    "select": [Target(2)],
    "mutex": [Target(1, GO, procs=1), Target(3, GO, procs=2)],
    "timeout": [Target(3)],
    "skynet": [Target(4, TOKIO)],
    "fib": [Target(2)],
    "echo": [Target(1), Target(1 / 1.1, EPOLL)],
}
# Shown, but not rivals: oneTBB's skynet uses no channels, and the bare loop has no scheduler.
NOT_RIVALS = {("skynet", TBB), ("echo", EPOLL)}


@dataclass(frozen=True)
class Row:
    """One workload at one processor count and size."""

    results: Results
    run: Run

    def ns(self, program: str, metric: str = "ns") -> float | None:
        return self.results.median(self.run._replace(program=program), metric)

    def fastest_peer(self) -> str | None:
        rivals = (peer for peer in PEERS if (self.run.workload, peer) not in NOT_RIVALS)
        return min(((ns, peer) for peer in rivals if (ns := self.ns(peer))), default=(0, None))[1]

    def speedup(self, peer: str = FASTEST) -> float | None:
        rival = self.fastest_peer() if peer == FASTEST else peer
        return ratio(self.ns(rival), self.ns(RAMIE)) if rival else None

    def label(self) -> list[str]:
        return [self.run.workload, str(self.run.procs)]


def time_table(rows: list[Row], programs: list[str], size: str) -> Table:
    return Table(
        f"Nanoseconds per operation at size {size}: wall time, and CPU time in brackets.",
        ["workload", "procs", *(TITLES[program] for program in programs)],
        [row.label() + [wall_and_cpu(row.ns(p), row.ns(p, "cpu_ns")) for p in programs] for row in rows],
    )


def target_table(rows: list[Row]) -> Table:
    def cells(row: Row) -> list[str]:
        targets = [target for target in TARGETS[row.run.workload] if target.procs in (None, row.run.procs)]
        verdicts = [
            f"{target}: {verdict(at_least(row.speedup(target.peer), target.factor))}" for target in targets
        ]
        fastest = TITLES.get(row.fastest_peer() or "", NO_FIGURE)
        return [*row.label(), times(row.speedup(GO)), times(row.speedup()), fastest, "; ".join(verdicts)]

    header = ["workload", "procs", "against Go", "against the fastest", "fastest peer", "targets"]
    return Table("How many times as fast Ramie is.", header, [cells(row) for row in rows])


def findings(rows: list[Row]) -> list[str]:
    mean = geometric_mean(row.speedup() for row in rows)
    speedups = {row.run: speedup for row in rows if (speedup := row.speedup())}
    behind = [f"{run.workload} at {run.procs}" for run, speedup in speedups.items() if speedup < 1]
    slowdowns = {
        row.run.workload: slowdown
        for row in rows
        if row.run.procs == 2
        and (slowdown := ratio(row.ns(RAMIE), row.results.median(row.run._replace(procs=1))))
    }
    slowed = [
        f"{workload} {times(value)}"
        for workload, value in slowdowns.items()
        if value > SECOND_PROCESSOR_LIMIT
    ]
    return [
        f"Geometric mean against Go: {times(geometric_mean(row.speedup(GO) for row in rows))}",
        f"Geometric mean against the fastest peer: {times(mean)}; "
        f"{MEAN_TARGET}x: {verdict(at_least(mean, MEAN_TARGET))}",
        exceptions("Behind on nothing", behind, len(speedups)),
        exceptions(
            f"At most {SECOND_PROCESSOR_LIMIT}x the time on 2 processors as on 1", slowed, len(slowdowns)
        ),
    ]


def run_suite(selection: Selection, results: Results) -> Section:
    """The findings and the chart are of the last size."""
    section = Section([], chart_title="Ramie's speed over the fastest peer's")
    rows: list[Row] = []
    for size in selection.sizes:
        cases = product(selection.workloads, selection.procs)
        rows = [Row(results, Run(RAMIE, workload, procs, size)) for workload, procs in cases]
        results.measure([row.run._replace(program=program) for row in rows for program in results.programs])
        section.tables += [time_table(rows, list(results.programs), size), target_table(rows)]
    section.findings = findings(rows)
    for row in rows:
        if speedup := row.speedup():
            section.speedups.setdefault(row.run.workload, {})[row.run.procs] = speedup
    return section


SUITE = Suite(Selection(list(TARGETS), procs=[1, 2], sizes=["large"]), PEERS, run_suite)
