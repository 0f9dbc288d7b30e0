import math

import pytest

from shapecrawl_schemas.images import Descriptor, Shape
from shapecrawl_search.neighbours import Neighbour
from shapecrawl_search.query import Example
from shapecrawl_search.shape_search import ShapeHit
from shapecrawl_search.turned_copies import with_turned_copies


def shape(method):
    return Shape(polygon=[(0, 0), (9, 0), (0, 9)], confidence=1, method=method)


class OneTwin:
    def __init__(self, distance):
        self.likeness = 1 - math.pow(distance, 2) / 2

    def nearest(self, vector, top, space):
        return [Neighbour("twin", 0, self.likeness)]

    async def shapes(self, of):
        return [shape("plain")]


@pytest.mark.parametrize(
    ("method", "distance", "order"),
    [
        ("plain", 0.05, ["twin", "best", "next"]),
        ("plain", 0.2, ["best", "twin", "next"]),
        ("plain", 0.4, ["best", "next"]),
        ("grabcut", 0.05, ["best", "next"]),
    ],
)
async def test_only_a_sure_pattern_goes_ahead_of_the_best_outline(method, distance, order):
    example = Example([shape(method)], {"pattern": Descriptor(version=1, values=[1])})
    hits = [ShapeHit("best", 0, 0.3), ShapeHit("next", 0, 0.2)]
    assert [hit.sha256 for hit in await with_turned_copies(hits, example, OneTwin(distance))] == order
