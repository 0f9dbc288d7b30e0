"""Traced images as an SVG overlay, as GeoJSON and in the polygon database text format (PDB)."""

import base64
import io
import itertools
import json
from collections.abc import Sequence
from pathlib import PurePath
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from shapecrawl_schemas.detections import Box
from shapecrawl_schemas.images import Point, Shape
from shapecrawl_vision.extraction import Extraction
from shapecrawl_vision.files.decoding import Picture, decode
from shapecrawl_vision.files.svg_source import NAMESPACE

_BOX_COLOUR = "#ffd400"
_MAIN_COLOUR = "#e6194b"
_OTHER_COLOUR = "#f58231"


class Traced(NamedTuple):
    name: str
    shapes: list[Shape]


def overlay_of(data: bytes, extraction: Extraction) -> str:
    boxes = [find.box for find in (*extraction.faces, *extraction.objects)]
    return overlay(decode(data), extraction.shapes, boxes)


def overlay(picture: Picture, shapes: Sequence[Shape], boxes: Sequence[Box] = ()) -> str:
    """The outlines over the pixels that were traced, upright and embedded, in full-size coordinates."""
    _, width, height = picture.info
    file = io.BytesIO()
    Image.fromarray(picture.rgb).save(file, "PNG")
    size = f'width="{width}" height="{height}"'
    source = "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()
    lines = [
        f'<svg xmlns="{NAMESPACE}" {size} viewBox="0 0 {width} {height}">',
        f'<image {size} preserveAspectRatio="none" href="{source}"/>',
    ]
    for index, shape in enumerate(shapes):
        colour = _OTHER_COLOUR if index else _MAIN_COLOUR
        rings = (" ".join(f"{x},{y}" for x, y in ring) for ring in (shape.polygon, *shape.holes))
        path = " ".join(f"M{ring}Z" for ring in rings)
        lines.append(
            f'<path d="{path}" fill="{colour}" fill-opacity="0.2" fill-rule="evenodd" stroke="{colour}" '
            f'stroke-width="{max(width, height) / 250:.3g}" stroke-linejoin="round">'
            f"<title>confidence {shape.confidence}</title></path>"
        )
    lines += [
        f'<rect x="{x}" y="{y}" width="{across}" height="{down}" fill="none" stroke="{_BOX_COLOUR}" '
        f'stroke-width="{max(width, height) / 250:.3g}"/>'
        for x, y, across, down in boxes
    ]
    return "\n".join([*lines, "</svg>\n"])


def geojson(images: Sequence[Traced]) -> str:
    features = [
        {
            "type": "Feature",
            "geometry": {
                "type": "Polygon",
                "coordinates": [_ring(shape.polygon, 1), *(_ring(hole, -1) for hole in shape.holes)],
            },
            "properties": {"file": name, "confidence": shape.confidence, "method": shape.method},
        }
        for name, shapes in images
        for shape in shapes
    ]
    return json.dumps({"type": "FeatureCollection", "features": features}) + "\n"


def pdb(images: Sequence[Traced]) -> str:
    """Outer outlines only. A category is a run of images from one folder; `end` is one past its last."""
    entries = [(name, shape.polygon) for name, shapes in images for shape in shapes]
    lines = ["PDB", "sampleSize 0", f"polSize {len(entries)}"]
    for _, polygon in entries:
        lines += [f"pSize {len(polygon)}", *(f"{index} {x} {y}" for index, (x, y) in enumerate(polygon))]
    categories, first = [], 0
    for folder, members in itertools.groupby(entries, lambda entry: PurePath(entry[0]).parent):
        end = first + len(list(members))
        categories.append(f"{'_'.join(folder.name.split()) or 'images'} {first} {end}")
        first = end
    lines += [f"catSize {len(categories)}", *categories, f"strSize {len(entries)}"]
    lines += [f"{index} {' '.join(name.splitlines())}" for index, (name, _) in enumerate(entries)]
    return "\n".join(lines) + "\n"


def _ring(points: list[Point], winding: int) -> list[Point]:
    """Closed, and with an area of the sign that RFC 7946 asks for."""
    ring = [*points, points[0]]
    return ring if cv2.contourArea(np.array(points, np.float32), oriented=True) * winding > 0 else ring[::-1]
