"""A dozen ordinary programs, each against its twin in Go."""

from itertools import product

from ..measure import Results, Run
from ..programs import GO, RAMIE
from ..report import Section, Table, at_least, exceptions, geometric_mean, ratio, times, verdict, wall_and_cpu
from . import Selection, Suite

RUNTIME_BOUND = ["sieve", "ring", "pipeline", "pubsub", "rate-limit", "cache", "post"]
KERNEL_BOUND = ["churn", "proxy", "udp", "files", "request"]
MEAN_TARGET = 3


def wall(results: Results, run: Run) -> float | None:
    """A program that mostly sleeps reports its median latency, which stands in for its wall time."""
    return results.median(run, "p50_ns") or results.median(run)


def run_suite(selection: Selection, results: Results) -> Section:
    cases = product(selection.workloads, selection.sizes, selection.procs)
    twins = {Run(RAMIE, name, procs, size): Run(GO, name, procs, size) for name, size, procs in cases}
    results.measure([run for pair in twins.items() for run in pair])

    def cells(ours: Run, theirs: Run) -> list[str]:
        cpu = {run: results.median(run, "cpu_ns") for run in (ours, theirs)}
        return [
            *(ours.workload, ours.size, str(ours.procs)),
            *(wall_and_cpu(wall(results, run), cpu[run]) for run in (ours, theirs)),
            times(speedups.get(ours)),
            times(ratio(cpu[theirs], cpu[ours])),
            "kernel" if ours.workload in KERNEL_BOUND else "runtime",
        ]

    speedups = {
        ours: speedup
        for ours, theirs in twins.items()
        if (speedup := ratio(wall(results, theirs), wall(results, ours)))
    }
    mean = geometric_mean(speedup for run, speedup in speedups.items() if run.workload in RUNTIME_BOUND)
    behind = [f"{run.workload} {run.size} at {run.procs}" for run, speedup in speedups.items() if speedup < 1]
    table = Table(
        "Nanoseconds per operation: wall time, and CPU time in brackets. The ratios are Go's over Ramie's.",
        ["program", "size", "procs", "Ramie", "Go", "wall ratio", "CPU ratio", "limit"],
        [cells(*pair) for pair in twins.items()],
    )
    findings = [
        f"Geometric mean where the kernel is not the limit: {times(mean)}; "
        f"{MEAN_TARGET}x: {verdict(at_least(mean, MEAN_TARGET))}",
        exceptions("Ahead of Go on each", behind, len(speedups)),
    ]
    section = Section(
        [table], findings, chart_title=f"Ramie's speed over Go's, at size {selection.sizes[-1]}"
    )
    for run, speedup in speedups.items():
        if run.size == selection.sizes[-1]:
            section.speedups.setdefault(run.workload, {})[run.procs] = speedup
    return section


SUITE = Suite(
    Selection(RUNTIME_BOUND + KERNEL_BOUND, procs=[1, 2], sizes=["small", "large"]), [GO], run_suite
)
