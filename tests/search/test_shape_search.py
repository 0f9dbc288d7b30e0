import cv2
import numpy as np
import pytest

from shapecrawl_schemas.images import Descriptor, Shape
from shapecrawl_search.index.vector_segments import Neighbour
from shapecrawl_search.model.query import Example
from shapecrawl_search.retrieval.diffusion import distances_between, reordered
from shapecrawl_search.retrieval.shapes import MATCHER_NAMES, find_parts, find_shapes
from shapecrawl_vision.base.polygons import resample
from shapecrawl_vision.shape_descriptors.vectors import shape_vector
from tests.support.polygons import KEY, around, blobs, moved


def shape(polygon, confidence=1.0, rgb=None):
    return Shape(polygon=polygon.tolist(), confidence=confidence, vector=shape_vector(polygon, rgb))


class Collection:
    def __init__(self, others=40, **images):
        self.shapes = {f"blob{n}": [shape(blob)] for n, blob in enumerate(blobs(others))} | images
        self.patterns = {}
        self.loaded = 0

    def nearest(self, vector, top, space="shape"):
        if space == "pattern":
            return [Neighbour(name, 0, float(np.dot(vector, each))) for name, each in self.patterns.items()]
        found = [
            Neighbour(name, number, float(np.dot(vector, each.vector.values)))
            for name, shapes in self.shapes.items()
            for number, each in enumerate(shapes)
        ]
        return sorted(found, key=lambda each: -each.score)[:top]

    async def images(self, hashes):
        self.loaded += len(hashes)
        looks = {
            name: {"pattern": Descriptor(version=1, values=each)} for name, each in self.patterns.items()
        }
        return {name: Example(self.shapes[name], looks.get(name, {})) for name in hashes if name != "gone"}


@pytest.mark.parametrize("matcher", MATCHER_NAMES)
async def test_each_stored_image_comes_once_by_its_best_shape(matcher):
    key = [shape(KEY * np.float32([1, 1.4])), shape(moved(KEY, mirror=True))]
    hits = await find_shapes(shape(KEY), Collection(key=key, gone=[shape(KEY)]), 5, matcher=matcher)
    assert hits[0][:2] == ("key", 1)
    assert len({hit.sha256 for hit in hits}) == len(hits) <= 5
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)


@pytest.mark.parametrize(
    "find",
    [
        lambda query, source: find_shapes(query, source, 40),
        lambda query, source: find_shapes(query, source, 40, neighbours=False),
        lambda query, source: find_parts(query.polygon[:-3], False, source, 40),
    ],
    ids=["default", "no neighbours", "part"],
)
async def test_a_score_depends_on_the_query_and_that_image_alone(find):
    query, *others = map(shape, blobs(301))
    images = {f"pair{n}": others[2 * n : 2 * n + 2] for n in range(150)}
    hits = await find(query, Collection(0, **images))
    assert len(hits) == 40
    for hit in hits:
        [alone] = await find(query, Collection(0, **{hit.sha256: images[hit.sha256]}))
        assert (alone.shape, alone.score) == (hit.shape, pytest.approx(hit.score, abs=1e-3))


async def test_a_doubtful_copy_is_behind_a_sure_one_and_ahead_of_a_crowd_of_likes():
    crowd = {f"like{n}": [shape(KEY * np.float32([1, 1.3 + n / 100]))] for n in range(25)}
    source = Collection(**crowd, doubtful=[shape(KEY, 0.2)], sure=[shape(KEY)])
    assert [hit.sha256 for hit in await find_shapes(shape(KEY), source, 2)] == ["sure", "doubtful"]


def test_diffusion_follows_a_chain_past_a_nearer_stranger():
    chain = [(step / 20, 0) for step in range(40)]
    strangers = np.random.default_rng(0).normal((0, 1.2), 0.03, (25, 2))
    between = distances_between(np.vstack((chain, strangers)))
    direct = between[0, 1:]
    after = reordered(direct, between)
    assert direct[29] > direct[39:].max()
    assert after[29] < after[39:].min()
    assert (after[:5] == direct[:5]).all()
    assert after[5:].min() > direct[4]


async def test_cards_are_told_apart_by_what_is_on_them():
    card = np.float32([(20, 20), (220, 20), (220, 160), (20, 160)])
    blank, disc, bars = np.full((3, 180, 240, 3), 255, np.uint8)
    cv2.circle(disc, (120, 90), 40, (200, 0, 0), -1)
    bars[:, 60:100] = bars[:, 140:180] = 0
    faces = {"blank": blank, "disc": disc, "bars": bars}
    source = Collection(**{name: [shape(card, rgb=rgb)] for name, rgb in faces.items()})
    for name, rgb in faces.items():
        hits = await find_shapes(shape(card, rgb=255 - rgb), source, 3)
        assert hits[0].sha256 == name
        assert hits[0].score > hits[1].score
    sketched = await find_shapes(shape(card), source, 3, sketch=True)
    assert [hit.score for hit in sketched] == pytest.approx([1, 1, 1], abs=0.01)


@pytest.mark.parametrize("seed", range(5))
async def test_a_shaky_star_finds_the_star(seed):
    random = np.random.default_rng(seed)
    stars = {f"star{tips}": [shape(around([100, 40] * tips))] for tips in (4, 5, 6)}
    drawn = resample(around([100, 45] * 5) + random.normal(0, 7, (10, 2)), 80) + random.normal(
        0, 1.2, (80, 2)
    )
    hits = await find_shapes(shape(np.float32(drawn)), Collection(**stars), 3, sketch=True)
    assert hits[0].sha256 == "star5"


async def test_a_query_loads_a_bounded_number_of_shapes():
    source = Collection(700)
    assert await find_shapes(shape(blobs(1)[0]), source, 10)
    assert source.loaded <= 562


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize(
    ("points", "closed", "pixels"),
    [
        (KEY[3:12], False, 20),
        (np.float32([*KEY[5:], KEY[0]]), True, 20),
        (np.float32([*KEY[3:12], (55, 100), (55, 5)]), None, 30),
    ],
    ids=["open", "cut at its longest side", "cut at a shorter side, and placed by half of it"],
)
async def test_a_part_is_placed_on_its_whole(points, closed, pixels, mirror):
    whole = moved(KEY, mirror)
    best, *_ = await find_parts(points, closed, Collection(key=[shape(whole)]), 5)
    assert best.sha256 == "key"
    assert best.sections.share > 0.75
    assert np.abs(cv2.transform(KEY[None], np.array(best.sections.transform))[0] - whole).max() < pixels
    for ours, theirs in zip(best.sections.query, best.sections.found, strict=True):
        assert np.abs(moved(np.array(ours), mirror) - theirs).max() < pixels + 5


async def test_an_empty_collection_has_no_hits():
    assert await find_shapes(shape(KEY), Collection(0), 5) == []
    assert await find_parts(KEY, None, Collection(0), 5) == []


async def test_bad_queries_name_their_cause():
    with pytest.raises(ValueError, match="no matcher 'best'"):
        await find_shapes(shape(KEY), Collection(0), 5, matcher="best")
    with pytest.raises(ValueError, match="not all the same"):
        await find_parts([(1, 1)] * 3, False, Collection(0), 5)
