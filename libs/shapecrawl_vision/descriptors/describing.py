"""The descriptors of a whole picture."""

from collections.abc import Callable, Collection, Iterator

import cv2

from shapecrawl_schemas.images import Descriptor
from shapecrawl_vision.base.arrays import Floats, Pixels
from shapecrawl_vision.descriptors import DESCRIPTORS, colour, hashing, pattern, texture
from shapecrawl_vision.files.decoding import Picture

_NEARLY_WHITE = 0.03


def describe(picture: Picture, names: Collection[str] = DESCRIPTORS) -> dict[str, Descriptor]:
    return dict(each_descriptor(picture, names))


def each_descriptor(picture: Picture, names: Collection[str]) -> Iterator[tuple[str, Descriptor]]:
    _, width, height = picture.info
    steps = texture.SIDE / texture.STEP / max(width, height)
    size = texture.STEP * max(1, round(width * steps)), texture.STEP * max(1, round(height * steps))
    square = _square(picture.rgb, width, height)
    grey = cv2.cvtColor(square, cv2.COLOR_RGB2GRAY)
    edged = picture.rgb
    if picture.alpha is not None and 255 - cv2.mean(grey)[0] < _NEARLY_WHITE * cv2.mean(picture.alpha)[0]:
        # A white drawing shows only in its alpha.
        grey = _square(picture.alpha, width, height)
        edged = cv2.cvtColor(picture.alpha, cv2.COLOR_GRAY2RGB)
    vector_of: dict[str, Callable[[], Floats]] = {
        "colour": lambda: colour.colour(_resized(square, (colour.SIDE, colour.SIDE))),
        "texture": lambda: texture.texture(_resized(grey, size)),
        "copy": lambda: hashing.dct_hash(_resized(grey, (hashing.SIDE, hashing.SIDE)), width / height),
        "pattern": lambda: pattern.pattern(edged),
    }
    for name in names:
        values = vector_of[name]().astype(float).round(4).tolist()
        yield name, Descriptor(version=DESCRIPTORS[name].version, values=values)


def _resized(pixels: Pixels, size: tuple[int, int]) -> Pixels:
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)


def _square(pixels: Pixels, width: int, height: int) -> Pixels:
    """Shrinking by a whole factor left a last row and column that are only partly image.

    Counted as whole, they would shift each size of one picture by a different amount.
    """
    side, factor = texture.SIDE, round(max(width, height) / max(pixels.shape))
    if factor < 2 or min(pixels.shape[:2]) < 2:
        return _resized(pixels, (side, side))
    across, down = side / min(width / factor, pixels.shape[1]), side / min(height / factor, pixels.shape[0])
    return cv2.resize(pixels, None, fx=across, fy=down, interpolation=cv2.INTER_AREA)[:side, :side]
