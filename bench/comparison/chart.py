"""A bar chart of speed-ups, as SVG."""

import math
from html import escape

from .report import times

WIDTH, LEFT, RIGHT, TOP = 720, 110, 60, 64
BAR, GAP = 13, 10
COLOURS = ("#2a6fb0", "#e08a1e", "#4c9a62", "#8a63b3")


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{escape(words)}</text>'


def bar(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.0f}" width="{width:.1f}" height="{BAR - 1}" fill="{colour}"/>'


def draw(title: str, speedups: dict[str, dict[int, float]]) -> str:
    """The scale is logarithmic and starts at 1x, so a loss points left and is as long as an equal win."""
    series = sorted({procs for bars in speedups.values() for procs in bars})
    colours = {procs: COLOURS[i % len(COLOURS)] for i, procs in enumerate(series)}
    octaves = [math.log2(value) for bars in speedups.values() for value in bars.values()]
    low, high = math.floor(min(0, *octaves)), math.ceil(max(1, *octaves))
    group = len(series) * BAR + GAP
    bottom = TOP + len(speedups) * group

    def x_of(value: float) -> float:
        return LEFT + (math.log2(value) - low) / (high - low) * (WIDTH - LEFT - RIGHT)

    parts = ['<rect width="100%" height="100%" fill="white"/>', text(12, 22, title, 'font-size="15"')]
    for i, procs in enumerate(series):
        parts.append(bar(LEFT + 130 * i, 36, BAR, colours[procs]))
        parts.append(text(LEFT + 130 * i + 18, 46, f"{procs} processor{'s' * (procs > 1)}"))
    for tick in (2.0**octave for octave in range(low, high + 1)):
        parts.append(
            f'<path d="M{x_of(tick):.1f} {TOP - 5}V{bottom}" stroke="{"#333" if tick == 1 else "#ddd"}"/>'
        )
        parts.append(text(x_of(tick), bottom + 16, f"{tick:g}x", 'text-anchor="middle"'))
    for row, (workload, bars) in enumerate(speedups.items()):
        parts.append(text(LEFT - 10, TOP + (row + 0.5) * group - 2, workload, 'text-anchor="end"'))
        for procs, value in bars.items():
            y = TOP + row * group + series.index(procs) * BAR
            start, end = sorted((x_of(1), x_of(value)))
            parts += [bar(start, y, end - start, colours[procs]), text(end + 4, y + BAR - 3, times(value))]
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 28}"'
    return "\n".join([f'{opening} font-family="sans-serif" font-size="12">', *parts, "</svg>", ""])
