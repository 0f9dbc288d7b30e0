import math

import numpy as np
import pytest

from shapecrawl_schemas.images import Descriptor, Shape
from shapecrawl_search.retrieval.shapes import find_shapes
from shapecrawl_search.retrieval.turned_copies import likely_twins, pattern_of
from tests.search.test_shape_search import Collection, shape
from tests.support.polygons import KEY, blobs


def pattern(distance):
    """So far from `pattern(0)`."""
    angle = 2 * math.asin(distance / 2)
    return [math.cos(angle), math.sin(angle)]


@pytest.mark.parametrize(
    ("distances", "place"),
    [({"other": 0.02}, 0), ({"other": 0.25, "like0": 0.6}, 4), ({"other": 0.25, "like0": 0.26}, None)],
    ids=["the same pattern", "a pattern that stands out", "a pattern that is one of several"],
)
async def test_a_pattern_needs_further_reason_to_pass_better_outlines(distances, place):
    likes = {f"like{n}": [shape(KEY * np.float32([1, 1.3 + n / 50]))] for n in range(8)}
    source = Collection(0, **likes, other=[shape(blobs(1)[0])])
    source.patterns = {name: pattern(distance) for name, distance in distances.items()}
    hits = await find_shapes(shape(KEY), source, 5, pattern=pattern(0))
    assert {hit.sha256: number for number, hit in enumerate(hits)}.get("other") == place
    standings = [hit.score + hit.lift for hit in hits]
    assert standings == sorted(standings, reverse=True)
    if place == 4:
        assert hits[4].score < 0.3 < hits[3].score


def test_the_nearest_patterns_count_where_both_outlines_are_unsure():
    distances = {"a": 0.25, "b": 0.28, "c": 0.29}
    assert likely_twins(distances, dict.fromkeys(distances, 0.5)) == ["a", "b"]
    assert likely_twins(distances, dict.fromkeys(distances, 0.9)) == []
    assert likely_twins({"a": 0.4, "b": 0.9}, dict.fromkeys("ab", 0.5)) == []


@pytest.mark.parametrize(
    ("method", "version", "expected"), [("plain", 1, [1]), ("grabcut", 1, None), ("plain", 0, None)]
)
def test_only_a_drawing_s_current_pattern_counts(method, version, expected):
    outline = Shape(polygon=[(0, 0), (9, 0), (0, 9)], confidence=1, method=method)
    assert pattern_of([outline], {"pattern": Descriptor(version=version, values=[1])}) == expected
