"""Runs the programs and keeps what they report."""

import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from .programs import TITLES, Program

TIME_LIMIT_S = 60
# Slow runs vary least and would take most of the time, so they are repeated less.
SLOW_REPEATS = 3
SLOW_TOTAL_S = 2.0

Report = dict[str, float]


class Run(NamedTuple):
    program: str
    workload: str
    procs: int
    size: str

    def __str__(self) -> str:
        return f"{TITLES[self.program]} {self.workload} {self.procs} {self.size}"


class RunFailed(Exception):
    """A program gave a wrong answer, crashed or hung."""


def parse_report(line: str) -> Report:
    return {name: float(value) for name, _, value in (pair.partition("=") for pair in line.split())}


class Results:
    """Every report so far. A run that has failed once has no figures."""

    def __init__(self, programs: dict[str, Program], repeats: int) -> None:
        self.programs = programs
        self.repeats = repeats
        self.failures: dict[Run, str] = {}
        self._reports: dict[Run, list[Report]] = defaultdict(list)
        self._seconds: dict[Run, float] = defaultdict(float)

    def can_run(self, run: Run) -> bool:
        program = self.programs.get(run.program)
        return program is not None and run.workload in program.workloads and run not in self.failures

    def measure(self, runs: Sequence[Run], most_repeats: int | None = None) -> None:
        """Goes round `runs` repeatedly, so that a drift in the machine's speed reaches all alike."""
        repeats = min(self.repeats, most_repeats or self.repeats)
        for repeat in range(repeats):
            for run in filter(self.can_run, runs):
                if repeat < SLOW_REPEATS or self._seconds[run] < SLOW_TOTAL_S:
                    show_progress(f"round {repeat + 1} of {repeats}: {run}")
                    self._record(run)
        show_progress("")

    def median(self, run: Run, metric: str = "ns") -> float | None:
        values = [report[metric] for report in self._reports[run] if metric in report]
        return statistics.median(values) if values and run not in self.failures else None

    def execute(self, run: Run, wrapper: Sequence[str] = ()) -> subprocess.CompletedProcess[str]:
        """Runs once, under the command `wrapper` if there is one. Raises RunFailed."""
        command = [str(self.programs[run.program].path), run.workload, str(run.procs), run.size]
        # A time limit on our own child would end the wrapper and leave the program running.
        limited = [*wrapper, "timeout", "--foreground", "--kill-after=1", str(TIME_LIMIT_S), *command]
        done = subprocess.run(limited, text=True, capture_output=True, check=False)
        if done.returncode != 0:
            ending = f"took over {TIME_LIMIT_S} s" if done.returncode == 124 else f"status {done.returncode}"
            raise RunFailed(f"{ending} {done.stderr.strip()}".strip())
        return done

    def _record(self, run: Run) -> None:
        start = time.monotonic()
        try:
            self._reports[run].append(parse_report(self.execute(run).stdout))
        except RunFailed as failure:
            self.failures[run] = str(failure)
        self._seconds[run] += time.monotonic() - start


def show_progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\033[K{text}", end="", file=sys.stderr, flush=True)
