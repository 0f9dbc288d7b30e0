"""A picture's looks."""

import cv2

from shapecrawl_schemas.images import Descriptor
from shapecrawl_vision.arrays import Pixels
from shapecrawl_vision.decoding import Picture
from shapecrawl_vision.look import LOOKS, colour, hashing, texture

_NEARLY_WHITE = 235


def describe(picture: Picture) -> dict[str, Descriptor]:
    """One for each of `LOOKS`."""
    _, width, height = picture.info
    steps = texture.SIDE / texture.STEP / max(width, height)
    size = texture.STEP * max(1, round(width * steps)), texture.STEP * max(1, round(height * steps))
    square = _resized(picture.rgb, (texture.SIDE, texture.SIDE))
    alpha = None if picture.alpha is None else _resized(picture.alpha, (texture.SIDE, texture.SIDE))
    grey = cv2.cvtColor(square, cv2.COLOR_RGB2GRAY)
    if alpha is not None and grey.min() > _NEARLY_WHITE:
        # A white drawing shows only in its alpha.
        grey = alpha
    small = colour.SIDE, colour.SIDE
    vectors = {
        "colour": colour.colour(_resized(square, small), None if alpha is None else _resized(alpha, small)),
        "texture": texture.texture(_resized(grey, size)),
        "copy": hashing.dct_hash(_resized(grey, (hashing.SIDE, hashing.SIDE)), width / height),
    }
    return {
        name: Descriptor(version=LOOKS[name].version, values=vector.astype(float).round(4).tolist())
        for name, vector in vectors.items()
    }


def _resized(pixels: Pixels, size: tuple[int, int]) -> Pixels:
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
