"""Painting outlines."""

from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageDraw

from shapecrawl.sample_site.figures import Ring, star

_OVERSAMPLING = 3


def silhouette(outline: Ring, holes: Sequence[Ring], side: int, margin: float = 0.12) -> Image.Image:
    """A square mask with the outline in its middle."""
    xs, ys = zip(*outline, strict=True)
    large = side * _OVERSAMPLING
    scale = large * (1 - 2 * margin) / max(max(xs) - min(xs), max(ys) - min(ys))
    left, top = ((large - (max(values) + min(values)) * scale) / 2 for values in (xs, ys))
    mask = Image.new("L", (large, large))
    for ring, shade in ((outline, 255), *((hole, 0) for hole in holes)):
        ImageDraw.Draw(mask).polygon([(left + x * scale, top + y * scale) for x, y in ring], fill=shade)
    return mask.reduce(_OVERSAMPLING)


def paint(mask: Image.Image, colour: str, background: str | None) -> Image.Image:
    picture = Image.new("RGB", mask.size, colour)
    if background is None:
        picture.putalpha(mask)
        return picture
    return Image.composite(picture, Image.new("RGB", mask.size, background), mask)


def star_query(path: Path) -> None:
    """A star that is not on the site: plumper, turned, larger, light on dark, and a JPEG."""
    mask = silhouette(star(0.46), (), 320).rotate(23, Image.Resampling.BICUBIC)
    paint(mask, "#f4f1de", "#22304a").save(path, "JPEG", quality=85)
