"""Events per operation as the processor count grows. Counts tell something even on few cores."""

import re
import shutil
import subprocess
import sys
from itertools import product

from ..measure import Results, Run, RunFailed, parse_report
from ..programs import RAMIE, build_sharing_counter
from ..report import Section, Table, figure, ratio
from . import Selection, Suite, core, wide

REPEATS = 3
PER = 1000
# Each is a name in the report of ramie_workloads.
COUNTERS = {
    "context_switches": "thread switches",
    "steals": "steals",
    "failed_searches": "failed searches",
    "worker_wakeups": "worker wake-ups",
    "hand_offs": "hand-offs",
}
SYSTEM_CALLS = {"syscalls:sys_enter_futex": "futex calls", "raw_syscalls:sys_enter": "system calls"}
PERF = ["perf", "stat", "-x,", "-e", ",".join(SYSTEM_CALLS)]


def perf_can_count() -> bool:
    if (
        shutil.which("perf")
        and subprocess.run([*PERF, "true"], capture_output=True, check=False).returncode == 0
    ):
        return True
    print(
        "skipping system calls: install linux-perf, and run as a user who may read tracepoints",
        file=sys.stderr,
    )
    return False


def system_calls_per_op(results: Results, run: Run) -> dict[str, float]:
    """These cover the whole process, starting and stopping the runtime included."""
    try:
        done = results.execute(run, wrapper=PERF)
    except RunFailed as failure:
        results.failures[run] = str(failure)
        return {}
    ops = parse_report(done.stdout)["ops"]
    return {
        event: int(count) / ops
        for count, event in re.findall(r"^(\d+),,([\w:]+),", done.stderr, re.MULTILINE)
    }


def run_suite(selection: Selection, results: Results) -> Section:
    cases = product(selection.workloads, selection.sizes, selection.procs)
    runs = [Run(RAMIE, workload, procs, size) for workload, size, procs in cases]
    results.measure(runs, REPEATS)
    with_perf = perf_can_count()
    sharing = Results({RAMIE: build_sharing_counter()}, results.repeats)
    sharing.measure(runs, REPEATS)
    results.failures |= sharing.failures

    def cells(run: Run) -> list[str]:
        calls = system_calls_per_op(results, run) if with_perf and results.can_run(run) else {}
        rates = [calls.get(event) for event in SYSTEM_CALLS]
        rates += [ratio(results.median(run, counter), results.median(run, "ops")) for counter in COUNTERS]
        rates += [ratio(sharing.median(run, "invalidations"), sharing.median(run, "ops"))]
        costs = [figure(results.median(run, metric)) for metric in ("ns", "cpu_ns")]
        return [
            run.workload,
            run.size,
            str(run.procs),
            *costs,
            *(figure(rate and rate * PER) for rate in rates),
        ]

    header = ["workload", "size", "procs", "ns", "CPU ns", *SYSTEM_CALLS.values(), *COUNTERS.values()]
    header += ["cache lines invalidated"]
    title = f"Ramie's time per operation, and events per {PER:,} operations."
    return Section([Table(title, header, [cells(run) for run in runs])])


SUITE = Suite(
    Selection(list(core.TARGETS), procs=[2, 16, 64], sizes=["large"]),
    [],
    run_suite,
    on_request=wide.SUITE.defaults.workloads,
)
