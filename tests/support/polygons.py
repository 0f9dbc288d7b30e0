"""Outlines to match."""

import numpy as np

KEY = np.float32(
    [
        *[(0, 30), (25, 0), (70, 8), (85, 40), (220, 40), (235, 60), (215, 105)],
        *[(195, 68), (170, 68), (160, 92), (140, 68), (85, 68), (60, 115), (10, 90)],
    ]
)


def around(radii):
    points = np.asarray(radii) * np.exp(2j * np.pi * np.arange(len(radii)) / len(radii))
    return np.float32(np.column_stack((points.real, points.imag)) + 200)


def blobs(count):
    random = np.random.default_rng(0)
    return [around(random.uniform(40, 100, random.integers(4, 14))) for _ in range(count)]


def moved(points, mirror=False):
    points = (points[:, 0] + (-1j if mirror else 1j) * points[:, 1]) * 1.7 * np.exp(0.9j) + 400 + 300j
    return np.float32(np.column_stack((points.real, points.imag)))
