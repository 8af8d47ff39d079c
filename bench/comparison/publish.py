"""Writes a suite's section into a Markdown page, between that suite's markers."""

import os
import platform
import re
from pathlib import Path

from . import chart
from .programs import TITLES, Program
from .report import Section


def describe_setup(programs: dict[str, Program]) -> str:
    cpu = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    kernel = ".".join(platform.release().split(".")[:2])
    versions = "; ".join(
        f"{TITLES[name]} {program.version}" for name, program in programs.items() if program.version
    )
    cpus = len(os.sched_getaffinity(0))
    return f"{cpu[1] if cpu else platform.machine()}, {cpus} CPUs, Linux {kernel}; {versions}"


def splice(page: str, marker: str, body: str) -> str:
    """`page` with `body` between the markers, which are added at its end if it has none."""
    begin, end = f"<!-- begin {marker} -->", f"<!-- end {marker} -->"
    before, found_begin, rest = page.partition(begin)
    _, found_end, after = rest.partition(end)
    if not found_begin:
        before, after = page.rstrip() + "\n\n", "\n"
    elif not found_end:
        raise ValueError(f"the page has {begin} but no {end} after it")
    return f"{before}{begin}\n{body}\n{end}{after}"


def publish(page: Path, marker: str, section: Section, method: str) -> None:
    parts = [section.markdown(), method]
    page.parent.mkdir(parents=True, exist_ok=True)
    if section.speedups:
        picture = page.with_name(f"{page.stem}-{marker}.svg")
        picture.write_text(chart.draw(section.chart_title, section.speedups))
        parts.insert(0, f"![{section.chart_title}]({picture.name})")
    page.write_text(
        splice(page.read_text() if page.exists() else "# Performance", marker, "\n\n".join(parts))
    )
