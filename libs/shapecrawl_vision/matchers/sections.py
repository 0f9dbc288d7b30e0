"""Which stretches of two outlines match, in each one's own pixels."""

from dataclasses import dataclass

import numpy as np

from shapecrawl_schemas.images import Point
from shapecrawl_vision.base.arrays import Floats, Points
from shapecrawl_vision.base.polygons import as_complex, resample
from shapecrawl_vision.matchers.interface import POINTS
from shapecrawl_vision.matchers.parts import Fits, Part

_SHORTEST = 3


@dataclass(frozen=True)
class Sections:
    query: list[list[Point]]
    """Open lines along the query."""
    found: list[list[Point]]
    """The same lines, point for point, along the shape that was found."""
    transform: list[list[float]]
    """The 2 x 3 matrix that takes the query's (x, y, 1) onto the shape."""
    share: float
    """How much of the query's visible outline the sections cover."""


def sections(part: Part, fits: Fits, row: int, polygon: Points, outline: Floats) -> Sections:
    """`outline` is the polygon as it was fitted: centred and of unit radius."""
    pixels = as_complex(resample(polygon, 4 * POINTS))
    centre, radius = pixels.mean(), pixels.std()
    partners, samples = fits.partners[row], part.samples
    matched = np.flatnonzero(partners >= 0)
    runs = [
        run for run in np.split(matched, np.flatnonzero(np.diff(matched) > 1) + 1) if len(run) >= _SHORTEST
    ]
    along_x = fits.scale[row] * radius
    columns = np.array(
        [along_x, along_x * (-1j if fits.mirror[row] else 1j), fits.shift[row] * radius + centre]
    )
    return Sections(
        query=[_line(samples[run]) for run in runs],
        found=[_line(outline[partners[run]] * radius + centre) for run in runs],
        transform=[columns.real.tolist(), columns.imag.tolist()],
        share=sum(map(len, runs)) / len(samples),
    )


def _line(points: Floats) -> list[Point]:
    return [(round(point.real, 2), round(point.imag, 2)) for point in points.tolist()]
