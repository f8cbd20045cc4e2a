"""Draws the ratios as an SVG bar chart on a logarithmic axis."""

import math
from xml.sax.saxutils import escape

SERIES = {
    "ours": ("landstrip", "#0072b2"),
    "rust": ("Rust landstrip", "#d55e00"),
    "bwrap": ("bubblewrap", "#009e73"),
    "srt": ("srt", "#999999"),
}
WIDTH, LEFT, TOP, BAR, GAP, DECADE = 760, 200, 60, 13, 14, 165


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return (f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="{height:.0f}" '
            f'fill="{colour}"/>')


def draw(rows: dict[str, dict[str, float]]) -> str:
    parts, y = [], TOP
    for label, times in rows.items():
        parts.append(text(LEFT - 8, y + BAR - 2, label, "end"))
        for name in filter(times.__contains__, SERIES):
            ratio = times[name] / times["bare"]
            length = max(2, DECADE * math.log10(ratio))
            parts.append(box(LEFT, y, length, BAR - 2, SERIES[name][1]))
            parts.append(text(LEFT + length + 4, y + BAR - 3, f"{ratio:.3g}"))
            y += BAR
        y += GAP
    frame = [box(0, 0, WIDTH, y + 20, "white"),
             text(LEFT, 18, "Time as a multiple of the bare command (shorter is better)")]
    for i, (title, colour) in enumerate(SERIES.values()):
        frame += [box(LEFT + i * 125, 30, 11, 11, colour), text(LEFT + i * 125 + 16, 40, title)]
    for power in range(4):
        x = LEFT + power * DECADE
        frame += [box(x, TOP - 6, 1, y - TOP, "#dddddd"), text(x, y + 8, f"{10**power}", "middle")]
    return (f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + 20}" '
            'font-family="sans-serif" font-size="12">\n' + "\n".join(frame + parts) + "\n</svg>\n")
