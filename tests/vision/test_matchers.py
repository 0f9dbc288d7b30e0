import numpy as np
import pytest

from shapecrawl_vision.matchers import MATCHERS
from shapecrawl_vision.matchers.interface import outlines
from tests.support.polygons import KEY, blobs, moved


@pytest.mark.parametrize("name", MATCHERS)
@pytest.mark.parametrize("mirror", [False, True])
def test_a_moved_copy_comes_first_and_passes(name, mirror):
    matcher = MATCHERS[name]
    prepared = outlines([KEY, *blobs(30), np.roll(moved(KEY, mirror), 3, axis=0)])
    scores = matcher.scores(matcher.distances(prepared[0], prepared[1:]))
    assert scores.argmax() == 30
    assert scores[30] > 0.75
    assert 0 <= scores.min() < 0.5


@pytest.mark.parametrize("name", MATCHERS)
def test_slivers_and_convex_shapes_have_finite_distances(name):
    polygons = [[(0, 0), (500, 0), (500, 0.01)], [(0, 0), (1, 0), (2, 0)], [(0, 0), (9, 0), (9, 9), (0, 9)]]
    prepared = outlines([np.float32(polygon) for polygon in polygons])
    for query in prepared:
        assert np.isfinite(MATCHERS[name].distances(query, prepared)).all()
