"""Fit the shape vector's projection to generated shapes: `python scripts/fit_projection.py`.

No image or data set is read. After a refit, raise `shapecrawl_vision.shape_descriptors.vectors.VERSION`.
"""

from pathlib import Path

import cv2
import numpy as np

from shapecrawl_vision.base.polygons import simplify
from shapecrawl_vision.segmentation.regions import regions_of
from shapecrawl_vision.shape_descriptors import vectors
from shapecrawl_vision.shape_descriptors.features import interior_features, outline_features

SHAPES = 4000
SIDE = 256
BLOCK_WEIGHTS = (1, 0.7, 0.7)


def star(random, radius):
    """Points around the origin: a blob, a regular or a rough polygon, or a star."""
    kind = random.integers(4)
    count = (96, random.integers(3, 9), random.integers(4, 16), 2 * random.integers(3, 11))[kind]
    angles = np.arange(count) * 2 * np.pi / count
    radii = np.ones(count)
    if kind == 0:
        for harmonic in random.integers(2, 12, random.integers(0, 6)):
            radii *= 1 + random.uniform(0, 0.8) / harmonic * np.cos(harmonic * angles + random.uniform(0, 7))
    elif kind == 2:
        radii = random.uniform(0.3, 1, count)
    elif kind == 3:
        radii[::2] = random.uniform(0.25, 0.9)
    points = radii / radii.max() * radius * np.exp(1j * (angles + random.uniform(0, 7)))
    squash = 1 if random.random() < 0.4 else random.uniform(0.2, 1)
    points = (points.real + 1j * squash * points.imag) * np.exp(1j * random.uniform(0, 7))
    return np.column_stack((points.real, points.imag))


def silhouette(random):
    """A body with limbs, lumps and bites, now and then symmetric."""
    mask = np.zeros((SIDE, SIDE), np.uint8)
    body = star(random, random.uniform(30, 80)) + SIDE / 2
    cv2.fillPoly(mask, [body.astype(np.int32)], 1)
    for _ in range(random.integers(0, 7)):
        joint = body[random.integers(len(body))]
        if random.random() < 0.5:
            limb = joint + np.cumsum([(0, 0), *random.normal(0, 25, (2, 2))], axis=0)
            cv2.polylines(mask, [limb.astype(np.int32)], False, 1, int(random.integers(3, 20)))
        else:
            part = star(random, random.uniform(10, 45)) + joint
            cv2.fillPoly(mask, [part.astype(np.int32)], int(random.random() < 0.7))
    if random.random() < 0.3:
        mask |= mask[:, ::-1]
    regions = regions_of(mask)
    return simplify(regions[0].boundary, 0.9, 256) if regions else silhouette(random)


def decoration(random, polygon):
    """Patches and strokes of colour over the polygon."""
    rgb = np.full((SIDE, SIDE, 3), random.integers(0, 256, 3), np.uint8)
    centre, radius = polygon.mean(axis=0), np.ptp(polygon, axis=0).max() / 2
    for _ in range(random.integers(1, 10)):
        place = centre + random.normal(0, radius * random.choice([0.02, 0.4, 0.4]), 2)
        mark = (star(random, radius * random.uniform(0.1, 0.8)) + place).astype(np.int32)
        colour = random.integers(0, 256, 3).tolist()
        if random.random() < 0.6:
            cv2.fillPoly(rgb, [mark], colour)
        else:
            cv2.polylines(rgb, [mark], True, colour, int(random.integers(1, 5)))
    return rgb


def principal_axes(samples, count, whitening):
    """Scaled to a total variance of 1. Whitening, 0 to 1, keeps the first axes from drowning out the rest."""
    axes = np.linalg.svd(samples - samples.mean(axis=0), full_matrices=False)[2][:count].T
    axes /= (samples @ axes).std(axis=0) ** whitening
    return axes / np.sqrt((samples @ axes).var(axis=0).sum())


def fit(shapes=SHAPES):
    random = np.random.default_rng(0)
    polygons = [silhouette(random) for _ in range(shapes)]

    blocks = [np.array(block) for block in zip(*map(outline_features, polygons), strict=True)]
    scales = np.concatenate(
        [
            np.full(block.shape[1], weight / np.sqrt(block.var(axis=0).sum()))
            for block, weight in zip(blocks, BLOCK_WEIGHTS, strict=True)
        ]
    )
    outlines = np.hstack(blocks)
    outline = scales[:, None] * principal_axes(outlines * scales, vectors.OUTLINE_DIMENSIONS - 1, 0.3)

    interiors = np.array([interior_features(polygon, decoration(random, polygon)) for polygon in polygons])
    interior = principal_axes(interiors, vectors.DIMENSIONS - vectors.OUTLINE_DIMENSIONS, 0.5)
    return {"mean": outlines.mean(axis=0), "outline": outline, "interior": interior}


if __name__ == "__main__":
    target = Path(vectors.__file__).with_name(vectors.PROJECTION_FILE)
    np.savez_compressed(target, **{name: array.astype(np.float32) for name, array in fit().items()})
    print(f"wrote {target}")
