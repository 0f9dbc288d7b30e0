"""A seeded sample of Open Clip Art, and the changed copies that the drawings benchmark makes of it."""

import hashlib
import io
import random
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from shapecrawl_vision.base.arrays import Mask
from shapecrawl_vision.base.errors import ImageError
from shapecrawl_vision.files.header import probe

LONGEST_SIDE = 400

Truth = Callable[[Image.Image], Mask]
"""A definition of which pixels belong to a drawing."""


def inked(drawing: Image.Image) -> Mask:
    """Over a tenth of the drawing's own greatest opacity, so that fading a drawing leaves its mask alone."""
    alpha = np.asarray(drawing.getchannel("A"))
    return np.asarray(alpha > alpha.max() / 10).view(np.uint8)


def half_opaque(drawing: Image.Image) -> Mask:
    """Exact at an opaque drawing's edge, but only specks of a translucent one, or nothing."""
    return (np.asarray(drawing.getchannel("A")) > 127).view(np.uint8)


def sample(
    folder: Path, seed: int, truth: Truth, wanted: Callable[[Path], bool] = lambda file: True
) -> Iterator[tuple[Path, Image.Image]]:
    """Distinct files in a random order, each as likely as any other, with no regard to how they trace.

    Passed over: links, repeats of the same bytes, files past the product's limits, and empty masks.
    """
    files = sorted(file for file in folder.rglob("*.png") if not file.is_symlink() and wanted(file))
    random.Random(seed).shuffle(files)
    seen = set()
    for file in files:
        data = file.read_bytes()
        if (digest := hashlib.sha256(data).digest()) in seen:
            continue
        seen.add(digest)
        try:
            probe(data)
        except ImageError:
            continue
        drawing = Image.open(io.BytesIO(data)).convert("RGBA")
        drawing.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
        if truth(drawing).any():
            yield file, drawing


def solidity(mask: Mask) -> float:
    """Of the largest piece's outer outline."""
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    largest = max(contours, key=cv2.contourArea)
    return cv2.contourArea(largest) / max(cv2.contourArea(cv2.convexHull(largest)), 1)


def flattened(drawing: Image.Image, chance: random.Random, *, gradient: bool) -> tuple[bytes, Image.Image]:
    """A JPEG of the drawing on any colour, with a margin of a tenth, and the drawing with that margin."""
    margin = 4 + max(drawing.size) // 10
    layer = ImageOps.expand(drawing, margin)
    start = np.array([chance.randrange(256) for _ in range(3)])
    end = (start + [chance.randint(-70, 70) for _ in range(3)]).clip(0, 255) if gradient else start
    column = np.linspace(start, end, layer.height).astype(np.uint8)[:, None]
    canvas = Image.fromarray(column.repeat(layer.width, axis=1))
    canvas.paste(layer, mask=layer)
    file = io.BytesIO()
    canvas.save(file, "JPEG", quality=85)
    return file.getvalue(), layer


def changed(drawing: Image.Image, chance: random.Random) -> Image.Image:
    """Mirrored, turned by any angle, resized by 0.6 to 1.4, and with its colour channels exchanged."""
    turned = ImageOps.mirror(drawing).rotate(chance.uniform(0, 360), Image.Resampling.BICUBIC, expand=True)
    zoom = chance.uniform(0.6, 1.4)
    red, green, blue, alpha = turned.resize([1 + int(side * zoom) for side in turned.size]).split()
    return Image.merge("RGBA", (green, blue, red, alpha))
