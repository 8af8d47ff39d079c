"""The command line of bench/compare."""

import argparse
import sys
from collections.abc import Callable, Collection
from pathlib import Path

from .measure import Results
from .programs import PEERS, RAMIE, ROOT, BuildFailed, build_programs
from .publish import describe_setup, publish
from .suites import Selection, Suite, core, counts, properties, wide

SUITES = {"core": core.SUITE, "wide": wide.SUITE, "properties": properties.SUITE, "counts": counts.SUITE}
WORKLOADS = list(dict.fromkeys(name for suite in SUITES.values() for name in suite.defaults.workloads))
PAGE = ROOT / "docs" / "performance.md"


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a positive number")
    return int(text)


def size(text: str) -> str:
    if text not in ("small", "large") and not text.isdecimal():
        raise argparse.ArgumentTypeError(f"'{text}' is not small, large or a number")
    return text


def one_of(choices: Collection[str]) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text.lower() not in choices:
            raise argparse.ArgumentTypeError(f"'{text}' is not one of {', '.join(choices)}")
        return text.lower()

    return parse


def list_of(parse: Callable[[str], object]) -> Callable[[str], list[object]]:
    return lambda text: list(dict.fromkeys(parse(item) for item in text.replace(",", " ").split()))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description="Builds and times Ramie beside its peers. Lists are separated by commas.",
        epilog=" ".join(f"{name}: {', '.join(suite.defaults.workloads)}." for name, suite in SUITES.items()),
    )
    add = parser.add_argument
    add(
        "-s",
        "--suite",
        type=list_of(one_of([*SUITES, "all"])),
        help=f"{', '.join(SUITES)} or all (default: core)",
    )
    add(
        "-w",
        "--workloads",
        type=list_of(one_of(WORKLOADS)),
        help="only these; without --suite, they choose it",
    )
    add("--peers", type=list_of(one_of([*PEERS, "none"])), default=PEERS, help=f"{', '.join(PEERS)} or none")
    add("-p", "--procs", type=list_of(positive), help="processor counts (default: the suite's)")
    add("-r", "--repeats", type=positive, default=5, help="the most runs behind a median (default: 5)")
    add("--size", type=list_of(size), help="small, large or a number (default: the suite's)")
    add("--shared", action="store_true", help="link Ramie as a shared library")
    add(
        "--write",
        nargs="?",
        type=Path,
        const=PAGE,
        metavar="PAGE",
        help="update docs/performance.md and its charts",
    )
    arguments = parser.parse_args()
    arguments.suite = choose_suites(arguments.suite, arguments.workloads)
    for workload in arguments.workloads or []:
        if not any(workload in suite.workloads for suite in arguments.suite.values()):
            parser.error(f"{workload} is in the suite {home_of(workload)}: add that to --suite")
    return arguments


def home_of(workload: str) -> str:
    return next(name for name, suite in SUITES.items() if workload in suite.defaults.workloads)


def choose_suites(names: list[str] | None, workloads: list[str] | None) -> dict[str, Suite]:
    names = names or [home_of(workload) for workload in workloads or []] or ["core"]
    return SUITES if "all" in names else {name: SUITES[name] for name in names}


def select(suite: Suite, arguments: argparse.Namespace) -> Selection:
    defaults = suite.defaults
    workloads = [name for name in suite.workloads if name in (arguments.workloads or defaults.workloads)]
    return Selection(workloads, arguments.procs or defaults.procs, arguments.size or defaults.sizes)


def compare(arguments: argparse.Namespace) -> bool:
    """Whether all of Ramie's runs gave the right answer. A missed target is a finding, not a failure."""
    suites: dict[str, Suite] = arguments.suite
    peers = [
        peer for peer in PEERS if peer in arguments.peers and any(peer in s.peers for s in suites.values())
    ]
    programs = build_programs(peers, arguments.shared)
    all_right = True
    for name, suite in suites.items():
        selection = select(suite, arguments)
        if not selection.workloads:
            continue
        results = Results(
            {key: programs[key] for key in (RAMIE, *suite.peers) if key in programs}, arguments.repeats
        )
        section = suite.run(selection, results)
        section.findings += [f"FAILED: {run}: {reason}" for run, reason in results.failures.items()]
        all_right &= all(run.program != RAMIE for run in results.failures)
        setup = describe_setup(results.programs)
        print(f"\n{section.text()}\n\n{setup}", flush=True)
        if arguments.write:
            marker = f"{name}-shared" if arguments.shared else name
            command = f"bench/compare --suite {name}{' --shared' * arguments.shared}"
            publish(arguments.write, marker, section, f"Measured by `{command}` on {setup}.")
    return all_right


def main() -> int:
    try:
        return 0 if compare(parse_arguments()) else 1
    except (BuildFailed, OSError, ValueError) as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
