"""Whether two images are one picture, framed a little differently.

The middle of one is looked for in the other, and they are laid over each other. All that they share must
then agree, in every spot: two pictures of one thing, or two icons of one set, differ somewhere.
"""

import math

import cv2
import numpy as np

from shapecrawl_vision.base.arrays import Floats, Pixels

# Each is the side of a square of the same area.
_SOUGHT_AT, _ALIGNED_AT, _COMPARED_AT = 40, 64, 96
_SHORTEST_SIDE = 16
_MARGIN = 0.13
_ZOOMS = 1.03 ** np.arange(-9, 10)
_LEAST_CONTRAST = 4
_LEAST_CORRELATION = 0.8
_UNTIL = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 20, 1e-4)
_MOST_DISTORTION = 0.025
_LEAST_SHARED = 0.6
# With more shared, nothing was cut off. `copies` judges that case, from finer detail than a thumbnail has.
_MOST_SHARED = 0.97
_SPOT = 5
_MOST_DIFFERENCE_IN_A_SPOT, _MOST_MEAN_DIFFERENCE = 16, 4


def are_crops(a: Pixels, b: Pixels) -> bool:
    """Of two RGB images, for which thumbnails are enough."""
    if min(*a.shape[:2], *b.shape[:2]) < _SHORTEST_SIDE:
        return False
    greys = [cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in (a, b)]
    rough = _sought(*greys)
    placing = None if rough is None else _aligned(greys[0], greys[1], rough)
    if placing is None:
        return False
    (across, shear), (other_shear, down) = _between(a, b, placing)[:2, :2]
    if max(abs(across - down), abs(shear), abs(other_shear)) > _MOST_DISTORTION * across:
        return False
    ours, theirs = _resized(a, _COMPARED_AT), _resized(b, _COMPARED_AT)
    warp, size = _between(ours, theirs, placing)[:2], ours.shape[1::-1]
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    shared = cv2.warpAffine(np.ones(theirs.shape[:2], np.float32), warp, size, flags=flags)
    if not _LEAST_SHARED <= shared.mean() * min(1, np.linalg.det(placing)) <= _MOST_SHARED:
        return False
    inside = cv2.erode(shared, np.ones((3, 3), np.uint8), borderValue=0) > 0.99
    laid_over = cv2.warpAffine(theirs, warp, size, flags=flags)
    difference = np.abs(cv2.GaussianBlur((ours - laid_over) * inside[..., None], (0, 0), 1.5)).max(axis=2)
    return bool(
        difference[inside].mean() <= _MOST_MEAN_DIFFERENCE
        and cv2.blur(difference, (_SPOT, _SPOT)).max() <= _MOST_DIFFERENCE_IN_A_SPOT
    )


def _sought(a: Pixels, b: Pixels) -> Floats | None:
    """A placing: the affine map from `a` to `b`, with each taken as the unit square."""
    ours, best, placing = _resized(a, _SOUGHT_AT), _LEAST_CORRELATION, None
    top, left = (math.ceil(_MARGIN * side) for side in ours.shape)
    middle = ours[top:-top, left:-left]
    if middle.std() < _LEAST_CONTRAST:
        return None
    for zoom in _ZOOMS:
        theirs = _resized(b, _SOUGHT_AT * zoom)
        if np.greater_equal(theirs.shape, middle.shape).all():
            _, correlation, _, (x, y) = cv2.minMaxLoc(cv2.matchTemplate(theirs, middle, cv2.TM_CCOEFF_NORMED))
            if correlation > best:
                shift = np.array([(1, 0, x - left), (0, 1, y - top), (0, 0, 1)])
                best, placing = correlation, _placing(ours, theirs, shift)
    return placing


def _aligned(a: Pixels, b: Pixels, placing: Floats) -> Floats | None:
    """The placing to a fraction of a pixel."""
    ours, theirs = _resized(a, _ALIGNED_AT), _resized(b, _ALIGNED_AT)
    warp = _between(ours, theirs, placing)[:2].astype(np.float32)
    try:
        found = cv2.findTransformECC(ours, theirs, warp, cv2.MOTION_AFFINE, _UNTIL)[1]
    except cv2.error:  # It does not converge on different pictures.
        return None
    return _placing(ours, theirs, np.vstack([found, (0, 0, 1)]))


def _resized(image: Pixels, side: float) -> Floats:
    height, width = image.shape[:2]
    zoom = side / math.sqrt(width * height)
    size = round(width * zoom), round(height * zoom)
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA).astype(np.float32)


def _between(a: Pixels, b: Pixels, placing: Floats) -> Floats:
    """The placing as a map from the pixels of one to those of the other."""
    return np.asarray(_to_pixels(b) @ placing @ np.linalg.inv(_to_pixels(a)))


def _placing(a: Pixels, b: Pixels, between: Floats) -> Floats:
    return np.asarray(np.linalg.inv(_to_pixels(b)) @ between @ _to_pixels(a))


def _to_pixels(image: Pixels) -> Floats:
    return np.array([(image.shape[1], 0, -0.5), (0, image.shape[0], -0.5), (0, 0, 1)])
