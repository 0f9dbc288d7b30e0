"""Boxes, as left, top, width and height."""

from collections.abc import Sequence

from shapecrawl_schemas.detections import Box

_CROP_MARGIN = 0.2


def scaled(box: Sequence[float], size: Sequence[int], to: Sequence[int]) -> Box | None:
    """The same place in a picture of another size, cut to it. None if nothing is left."""
    (x, y, width, height), across, down = box, to[0] / size[0], to[1] / size[1]
    left, right = max(0, round(x * across)), min(to[0], round((x + width) * across))
    top, bottom = max(0, round(y * down)), min(to[1], round((y + height) * down))
    return (left, top, right - left, bottom - top) if right > left and bottom > top else None


def widened(box: Sequence[float], margin: float) -> tuple[float, float, float, float]:
    """On each side, by this share of its width or height."""
    x, y, width, height = box
    return x - margin * width, y - margin * height, width * (1 + 2 * margin), height * (1 + 2 * margin)


def crop_box(face: Box, size: Sequence[int], to: Sequence[int]) -> Box:
    """With the hair and the chin, which detectors leave out, in a picture of the size `to`."""
    whole = scaled(widened(face, _CROP_MARGIN), size, size) or face
    return scaled(whole, size, to) or (0, 0, 1, 1)
