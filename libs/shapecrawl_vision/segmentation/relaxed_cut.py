"""GrabCut's energy, minimised in a fixed number of steps.

The energy is that of Rother, Kolmogorov and Blake: a Gaussian mixture of colours for each side, and a cost
for each piece of boundary that is lower at an edge. Labels may lie between 0 and 1, which makes the problem
convex, and Chambolle and Pock's primal-dual steps solve it. A step moves the boundary by about a pixel, so a
first round at half the size places it, and a second settles the band around it.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from shapecrawl_vision.base.arrays import Floats, Mask, Pixels
from shapecrawl_vision.base.numbers import mean, share

_COMPONENTS, _SAMPLES = 5, 500
_K_MEANS = (cv2.TERM_CRITERIA_MAX_ITER, 5, 0)
# Colours are scaled to lie around 0, where single precision holds their squares well.
_LEVELS_A_UNIT = 64
_NOISE = np.eye(3) / _LEVELS_A_UNIT**2
# The term that each cell of a 3 x 3 matrix of products is, and what each cell of a precision adds to a term.
_PRODUCTS = np.array([(3, 6, 7), (6, 4, 8), (7, 8, 5)])
_QUADRATIC = (_PRODUCTS.reshape(-1, 1) == np.arange(3, 9)) / -2
_SUREST = 20
_SMOOTHNESS = 30
_COARSE_STEPS, _FINE_STEPS = 60, 20
# Pixels by which the second round may pass the box around what the first one placed.
_BAND = 8
_STEP = 0.025
# The two step sizes may multiply to no more than an eighth, on a grid with four neighbours.
_DUAL_SHIFT = 3
# The steps work on 16-bit integers, which fit the processor's cache. A label, its pull and its four flows
# come to at most 1 + 9 * _SMOOTHNESS * _STEP, which is under 8.
_ONE = 2**12
_SUM = np.ones((1, 3), np.float32)


def relaxed_cut(rgb: Pixels, labels: Pixels) -> Mask:
    """At the size of `labels`, which are OpenCV's and must hold both sides. The mask is full-size."""
    pixels = cv2.resize(rgb, labels.shape[::-1], interpolation=cv2.INTER_AREA)
    inside: Floats = (labels & 1).astype(np.float32)
    coarse = labels[::2, ::2].copy()
    coarse[-1] = coarse[:, -1] = cv2.GC_BGD
    halved = cv2.resize(pixels, coarse.shape[::-1])
    placed = cv2.resize(
        _round(halved, coarse, (coarse & 1).astype(np.float32), _COARSE_STEPS), labels.shape[::-1]
    )
    # A thin subject may vanish at half the size.
    placed = placed if placed.max() > 0.5 else inside
    left, top, width, height = cv2.boundingRect((placed > 0.5).view(np.uint8))
    near = np.s_[max(top - _BAND, 0) : top + height + _BAND, max(left - _BAND, 0) : left + width + _BAND]
    settled = np.zeros_like(placed)
    settled[near] = _round(pixels, labels, placed, _FINE_STEPS, near)
    return (cv2.resize(settled, rgb.shape[1::-1]) > 0.5).view(np.uint8)


def _round(
    pixels: Pixels, labels: Pixels, inside: Floats, steps: int, part: tuple[slice, slice] = np.s_[:, :]
) -> Floats:
    """Learns both sides' colours from all the pixels, and cuts this part of them again."""
    chosen = inside.ravel() > 0.5
    if not 0 < share(chosen) < 1:
        return inside[part]
    sides = [_components(pixels, side) for side in (chosen, ~chosen)]
    pixels, labels = np.ascontiguousarray(pixels[part]), labels[part]
    odds = _log_odds(_terms(pixels), sides).clip(-_SUREST, _SUREST).reshape(labels.shape)
    # More than a pixel's four neighbours can outweigh.
    odds[labels == cv2.GC_BGD], odds[labels == cv2.GC_FGD] = -5 * _SMOOTHNESS, 5 * _SMOOTHNESS
    return _minimised(odds, _boundary_costs(pixels), inside[part], steps)


def _terms(pixels: Pixels) -> Floats:
    """The rows r, g, b, their squares, rg, rb, gb and 1. A Gaussian's logarithm is linear in these."""
    terms = np.ones((10, pixels.size // 3), np.float32)
    colours = terms[:3]
    colours[:] = pixels.reshape(-1, 3).T
    colours -= 128
    colours /= _LEVELS_A_UNIT
    np.square(colours, out=terms[3:6])
    np.multiply(colours[0], colours[1:], out=terms[6:8])
    np.multiply(colours[1], colours[2], out=terms[8])
    return terms


def _log_odds(terms: Floats, sides: list[Floats]) -> Floats:
    """For the first side: of each pixel's likeliest component in its mixture, against that in the other."""
    moments = np.concatenate(sides)
    weights = moments[:, -1]
    moments = moments / weights[:, None]
    means = moments[:, :3]
    covariances = moments[:, _PRODUCTS] - means[:, :, None] * means[:, None] + _NOISE
    precisions = np.linalg.inv(covariances)
    linear = (precisions * means[:, None]).sum(axis=2)
    constant = np.log(weights / np.sqrt(np.linalg.det(covariances))) - (linear * means).sum(axis=1) / 2
    factors = np.concatenate((linear, precisions.reshape(-1, 9).dot(_QUADRATIC), constant[:, None]), axis=1)
    # Two products, since the rounding of one larger product depends on the number of BLAS threads.
    split = len(sides[0])
    inside, outside = (side.astype(np.float32) @ terms for side in (factors[:split], factors[split:]))
    return np.asarray(inside.max(axis=0) - outside.max(axis=0))


def _components(pixels: Pixels, chosen: Floats) -> Floats:
    """For each cluster in a sample of the chosen pixels, the sums of its terms over the sample's size."""
    (places,) = chosen.nonzero()
    sample = _terms(pixels.reshape(-1, 3).take(places[:: 1 + len(places) // _SAMPLES], axis=0)).T
    clusters = np.zeros(len(sample), np.int32)
    if len(sample) > _COMPONENTS:
        cv2.setRNGSeed(1)  # One file must always give one outline.
        colours = sample[:, :3].copy()
        _, nearest, _ = cv2.kmeans(colours, _COMPONENTS, clusters, _K_MEANS, 1, cv2.KMEANS_PP_CENTERS)
        clusters[:] = nearest.ravel()
    (used,) = np.bincount(clusters).nonzero()
    return np.asarray(((clusters == used[:, None]) / len(sample)).dot(sample))


def _boundary_costs(pixels: Pixels) -> Floats:
    """Of a cut to the right of each pixel, and of one below it."""
    costs = np.zeros((2, *pixels.shape[:2]), np.float32)
    for cost, after, before in (
        (costs[0, :, :-1], pixels[:, 1:], pixels[:, :-1]),
        (costs[1, :-1], pixels[1:], pixels[:-1]),
    ):
        cost[:] = cv2.transform(np.square(cv2.absdiff(after, before), dtype=np.float32), _SUM)
    costs = _SMOOTHNESS * np.exp(costs * np.float32(-0.5 / (mean(costs) + 1e-6)))
    costs[0, :, -1] = costs[1, -1] = 0
    return np.asarray(costs)


def _minimised(odds: Floats, costs: Floats, start: Floats, steps: int) -> Floats:
    """On flattened rows, which is quicker. No flow passes a row's end, since a cut there costs nothing."""
    columns = odds.shape[1]
    pull, most = _fixed(_STEP * odds).ravel(), _fixed(_STEP * costs).reshape(2, -1)
    least, flows = -most, np.zeros_like(most)
    across, down = flows[0, :-1], flows[1, :-columns]
    inside = _fixed(start).ravel()
    # Arrays, since NumPy is several times slower to clip at a number.
    zeros, ones = np.zeros_like(inside), np.full_like(inside, _ONE)
    ahead = inside >> _DUAL_SHIFT
    for _ in range(steps):
        across += ahead[1:]
        across -= ahead[:-1]
        down += ahead[columns:]
        down -= ahead[:-columns]
        np.maximum(np.minimum(flows, most, out=flows), least, out=flows)
        moved = inside + pull
        moved += flows[0]
        moved += flows[1]
        moved[1:] -= across
        moved[columns:] -= down
        np.maximum(np.minimum(moved, ones, out=moved), zeros, out=moved)
        np.subtract(moved, inside, out=ahead)
        ahead += moved
        ahead >>= _DUAL_SHIFT
        inside = moved
    return inside.reshape(odds.shape) / np.float32(_ONE)


def _fixed(values: Floats) -> NDArray[np.int16]:
    return np.asarray(np.rint(values * _ONE), np.int16)
