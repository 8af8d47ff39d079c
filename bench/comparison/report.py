"""Tables and figures, for a terminal or for Markdown."""

import statistics
from collections.abc import Iterable
from dataclasses import dataclass, field

NO_FIGURE = "-"


@dataclass
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]

    def lines(self) -> list[list[str]]:
        rows = [self.header, *self.rows]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return [[cell.ljust(width) for cell, width in zip(row, widths, strict=True)] for row in rows]

    def text(self) -> str:
        return "\n".join([self.title, "", *("  ".join(line).rstrip() for line in self.lines())])

    def markdown(self) -> str:
        rows = [self.header, ["---"] * len(self.header), *self.rows]
        return "\n".join([self.title, "", *(f"| {' | '.join(row)} |" for row in rows)])


@dataclass
class Section:
    """What one suite found. `speedups` is for the chart: a ratio by workload and processor count."""

    tables: list[Table]
    findings: list[str] = field(default_factory=list)
    chart_title: str = ""
    speedups: dict[str, dict[int, float]] = field(default_factory=dict)

    def text(self) -> str:
        return "\n\n".join([*(table.text() for table in self.tables), "\n".join(self.findings)]).strip()

    def markdown(self) -> str:
        findings = "\n".join(f"- {finding}" for finding in self.findings)
        return "\n\n".join([*(table.markdown() for table in self.tables), findings]).strip()


def ratio(numerator: float | None, denominator: float | None) -> float | None:
    return numerator / denominator if numerator is not None and denominator else None


def figure(value: float | None) -> str:
    """About three significant digits."""
    if value is None:
        return NO_FIGURE
    if 0 < abs(value) < 0.1:
        return f"{value:.2g}" if abs(value) >= 1e-4 else f"{value:.0e}"
    return f"{value:,.{0 if abs(value) >= 100 or value == 0 else 1 if abs(value) >= 10 else 2}f}"


def times(value: float | None) -> str:
    return NO_FIGURE if value is None else f"{figure(value)}x"


def wall_and_cpu(wall: float | None, cpu: float | None) -> str:
    return NO_FIGURE if wall is None else f"{figure(wall)} ({figure(cpu)})"


def verdict(met: bool | None) -> str:
    return {True: "met", False: "MISSED", None: "not measured"}[met]


def at_least(value: float | None, floor: float) -> bool | None:
    return None if value is None else value >= floor


def geometric_mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value]
    return statistics.geometric_mean(known) if known else None


def exceptions(claim: str, offenders: list[str], checked: int) -> str:
    """The verdict on a claim about each of `checked` cases."""
    return f"{claim}: {verdict(not offenders if checked else None)}" + (
        f" ({', '.join(offenders)})" if offenders else ""
    )
