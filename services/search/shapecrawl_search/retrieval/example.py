"""Images, sketches and polygons as the examples that a query holds."""

from collections.abc import Sequence

import numpy as np

from shapecrawl_schemas.crawls import Outlines
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_schemas.images import Point, Shape
from shapecrawl_search.model.query import MOST_POINTS, Example
from shapecrawl_store.tables import ImageRow
from shapecrawl_vision.extraction import Extraction, extract
from shapecrawl_vision.files.decoding import Picture, decode
from shapecrawl_vision.files.thumbnails import PREVIEW_SIDE, thumbnail
from shapecrawl_vision.shape_descriptors.vectors import shape_vector
from shapecrawl_vision.sketches import Strokes, draw, silhouette

_FARTHEST = 1e12
_SIDE = 512


def example_of(image: Extraction | ImageRow) -> Example:
    embedding = image.embedding if isinstance(image, ImageRow) else None
    return Example(
        image.shapes, image.descriptors, picture=image.preview or image.thumbnail, embedding=embedding
    )


def example_in(data: bytes, outlines: Outlines = "fine") -> Example:
    """An image file. Raises `ImageError`."""
    return example_of(extract(data, outlines, preview=True))


def drawing_in(data: bytes, _outlines: Outlines = "fine") -> Example:
    """A drawing in an image file. Raises `ImageError`."""
    return _drawing(decode(data))


def drawing_of(strokes: Strokes) -> Example:
    return _drawing(draw(strokes))


def _drawing(picture: Picture) -> Example:
    return Example(silhouette(picture), sketch=True, picture=thumbnail(picture, side=PREVIEW_SIDE))


def sketch_of(points: Sequence[Point], *, closed: bool | None = None) -> Example:
    """A drawn line, in any units. Unless told, it is closed if it ends where it began."""
    if not 3 <= len(points) <= MOST_POINTS:
        raise ShapecrawlError(f"An outline takes 3 to {MOST_POINTS:,} points, and this has {len(points):,}.")
    line = np.array(points, dtype=np.float64)
    if not (np.abs(line) < _FARTHEST).all():
        raise ShapecrawlError(f"An outline's coordinates must be numbers below {_FARTHEST:g}.")
    spread = np.linalg.svd(line - line.mean(axis=0), compute_uv=False)
    if spread[1] <= spread[0] * 1e-4 or spread[0] < 1 / _FARTHEST:
        raise ShapecrawlError("The outline's points lie on one straight line, which has no shape.")
    extent = np.ptp(line, axis=0).max()
    # Matching works in single precision, which would blur a small outline far away, as on a map.
    if not 1e-3 <= extent <= 1e6 or np.abs(line).max() > 1e3 * extent:
        line = (line - line.min(axis=0)) * (_SIDE / extent)
    if closed is None and (line[0] == line[-1]).all():
        closed = True
    polygon = line.astype(np.float32)
    shape = Shape(polygon=polygon.tolist(), confidence=1, method="sketch", vector=shape_vector(polygon))
    return Example([shape], sketch=True, closed=closed)
