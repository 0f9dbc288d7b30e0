"""Curves of shares against pages fetched, for a terminal and as SVG."""

from collections.abc import Mapping, Sequence
from html import escape

Curves = Mapping[str, Sequence[float]]
"""For each strategy, its values from 0 to 1 at evenly spaced points, of which the first is at no pages."""

_BLOCKS = " ▁▂▃▄▅▆▇█"
_COLOURS = (
    *("#555555", "#e69f00", "#56b4e9", "#0072b2", "#cc79a7"),
    *("#009e73", "#d55e00", "#882255", "#999933", "#000000"),
)
_WIDTH, _HEIGHT, _MARGIN = 340, 220, 50


def as_text(curve: Sequence[float]) -> str:
    return "".join(_BLOCKS[round(value * (len(_BLOCKS) - 1))] for value in curve[1:])


def as_svg(panels: Mapping[str, tuple[int, Curves]]) -> str:
    """Each panel has a title, its number of pages and its curves."""
    step = _WIDTH + 2 * _MARGIN
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{step * len(panels)}" height="{_HEIGHT + 140}" '
        'font-family="DejaVu Sans, sans-serif" font-size="12"><rect width="100%" height="100%" fill="white"/>'
    ]
    for number, (title, (pages, curves)) in enumerate(panels.items()):
        parts.append(f'<g transform="translate({_MARGIN + number * step} 40)">')
        parts.append(f'<text y="-18" font-weight="bold">{escape(title)}</text>')
        for share in (0, 0.25, 0.5, 0.75, 1):
            x, y = share * _WIDTH, (1 - share) * _HEIGHT
            parts.append(f'<path d="M0 {y}H{_WIDTH}" stroke="#ddd"/>')
            parts.append(f'<text x="-6" y="{y + 4}" text-anchor="end">{share:.0%}</text>')
            parts.append(f'<text x="{x}" y="{_HEIGHT + 16}" text-anchor="middle">{share * pages:,.0f}</text>')
        parts.append(f'<text x="{_WIDTH / 2}" y="{_HEIGHT + 34}" text-anchor="middle">pages fetched</text>')
        for colour, curve in zip(_COLOURS, curves.values(), strict=False):
            points = " ".join(
                f"{at / (len(curve) - 1) * _WIDTH:.1f},{(1 - value) * _HEIGHT:.1f}"
                for at, value in enumerate(curve)
            )
            parts.append(f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2"/>')
        parts.append("</g>")
    for number, (colour, name) in enumerate(zip(_COLOURS, next(iter(panels.values()))[1], strict=False)):
        x, y = _MARGIN + 150 * (number % 5), _HEIGHT + 100 + 20 * (number // 5)
        parts.append(f'<path d="M{x} {y - 4}h20" stroke="{colour}" stroke-width="3"/>')
        parts.append(f'<text x="{x + 26}" y="{y}">{escape(name)}</text>')
    return "\n".join([*parts, "</svg>\n"])
