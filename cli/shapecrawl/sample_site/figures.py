"""The sample site's outlines, in any units, with y pointing down."""

from collections.abc import Callable
from math import cos, pi, radians, sin
from typing import NamedTuple

Ring = list[tuple[float, float]]


class Figure(NamedTuple):
    name: str
    caption: str
    outline: Ring
    holes: tuple[Ring, ...] = ()


def star(inner: float) -> Ring:
    return [_at(inner if n % 2 else 1, 36 * n - 90) for n in range(10)]


def _at(radius: float, degrees: float, x: float = 0, y: float = 0) -> tuple[float, float]:
    return x + radius * cos(radians(degrees)), y + radius * sin(radians(degrees))


def _arc(x: float, y: float, radius: float, start: float = 0, end: float = 360) -> Ring:
    return [_at(radius, start + (end - start) * n / 48, x, y) for n in range(49)]


def _curve(point: Callable[[float], tuple[float, float]]) -> Ring:
    return [point(2 * pi * n / 240) for n in range(240)]


def _polar(radius: Callable[[float], float]) -> Ring:
    return _curve(lambda t: (radius(t) * sin(t), -radius(t) * cos(t)))


def _regular(sides: int) -> Ring:
    return [_at(1, 360 * n / sides - 90) for n in range(sides)]


def _path(text: str) -> Ring:
    return [(float(x), float(y)) for x, y in (pair.split(",") for pair in text.split())]


def _mirrored(right_half: Ring) -> Ring:
    return [*right_half, *((-x, y) for x, y in reversed(right_half))]


def _heart(t: float) -> tuple[float, float]:
    return 16 * sin(t) ** 3, 5 * cos(2 * t) + 2 * cos(3 * t) + cos(4 * t) - 13 * cos(t)


GALLERIES: dict[str, list[Figure]] = {
    "Sky": [
        Figure("star", "Five points, as a child would draw it.", star(0.42)),
        Figure("moon", "A crescent, four days old.", _arc(0, 0, 10, 50, 310) + _arc(5, 0, 7.8, 280, 80)),
        Figure("sun", "Sixteen rays at noon.", [_at(7 if n % 2 else 10, 11.25 * n) for n in range(32)]),
        Figure(
            "cloud",
            "Fair weather, flat underneath.",
            _arc(-6, 2, 3, 90, 270) + _arc(-1, -1, 5, 180, 350) + _arc(6, 1.5, 3.5, 240, 450),
        ),
        Figure("lightning", "It strikes once.", _path("4,0 9,0 6,6 10,6 1,17 4,9 0,9")),
        Figure("raindrop", "Round below, pointed above.", [(0, -10), *_arc(0, 0, 5, -30, 210)]),
    ],
    "Garden": [
        Figure("flower", "Eight petals.", _polar(lambda t: 5 + 5 * abs(cos(4 * t)) ** 0.6), (_arc(0, 0, 2),)),
        Figure("fir", "Green all winter.", _mirrored(_path("0,0 4,5 2,5 6,10 3,10 8,16 1,16 1,19"))),
        Figure("leaf", "Two arcs that meet.", _arc(0, 0, 10, 0, 90) + _arc(10, 10, 10, 180, 270)),
        Figure("mushroom", "Best left alone.", _arc(0, 0, 8, 180, 360) + _path("2,0 3,8 -3,8 -2,0")),
        Figure(
            "fish",
            "It lives in the pond.",
            _arc(0, 5, 9, 214, 319) + _path("11,4 11,-4") + _arc(0, -5, 9, 41, 146),
        ),
        Figure(
            "butterfly", "At rest, wings open.", _mirrored(_path("0,-2 4,-7 9,-8 9,-3 5,0 7,4 5,7 2,6 0,3"))
        ),
    ],
    "Home": [
        Figure(
            "house",
            "One door, one chimney.",
            _path("0,0 4,3.5 4,1 6,1 6,5 9,8 7,8 7,16 2,16 2,10 -2,10 -2,16 -7,16 -7,8 -9,8"),
        ),
        Figure(
            "key",
            "It fits the front door.",
            _arc(0, 0, 4, 15, 345) + _path("16,-1 16,4 14,4 14,1 12,1 12,3 10,3 10,1"),
            (_arc(-1, 0, 1.5),),
        ),
        Figure("bottle", "Empty, and kept for flowers.", _mirrored(_path("1,0 1,5 3,8 3,19"))),
        Figure("goblet", "For special days.", _mirrored(_arc(0, 0, 5, 0, 82) + _path("0.7,11 4,12 4,13"))),
        Figure(
            "bell", "Dinner is ready.", _mirrored(_arc(0, 0, 4, 270, 360) + _path("4.5,5 7,8 1.5,8 1,10"))
        ),
        Figure("shirt", "Short sleeves.", _mirrored(_path("0,2 2,1.5 3,0 6,0.5 10,5 7,7.5 5,5.5 5,16"))),
    ],
    "Signs": [
        Figure("heart", "No words needed.", _curve(_heart)),
        Figure("arrow", "This way.", _path("0,3 9,3 9,0 16,5 9,10 9,7 0,7")),
        Figure("cross", "First aid.", _mirrored(_path("2,0 2,4 6,4 6,8 2,8 2,12"))),
        Figure("tick", "All done.", _path("0,7 2,5 5,8 13,0 15,2 5,12")),
        Figure("flag", "The finish.", _path("0,0 13,0 10,4 13,8 1.5,8 1.5,17 0,17")),
        Figure("crown", "Three peaks.", _mirrored(_path("0,0 3.5,6 8,2 6,12"))),
    ],
    "Geometry": [
        Figure("triangle", "The fewest sides.", _regular(3)),
        Figure("hexagon", "The bees' choice.", _regular(6)),
        Figure("ring", "A circle, less a circle.", _arc(0, 0, 10), (_arc(0, 0, 6),)),
        Figure("kite", "Two pairs of equal sides.", _path("0,0 5,5 0,16 -5,5")),
        Figure("ellipse", "A circle seen from aside.", _curve(lambda t: (2 * cos(t), sin(t)))),
        Figure(
            "gear", "Twelve teeth.", _polar(lambda t: 9 + max(-1, min(1, 3 * cos(12 * t)))), (_arc(0, 0, 3),)
        ),
    ],
}
