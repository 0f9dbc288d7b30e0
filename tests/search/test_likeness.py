"""What stored embeddings add to marks, groups, folding and COCO."""

import io
import json
import time

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

from shapecrawl_models.embedding import to_embedding
from shapecrawl_models.vocabulary import NOUNS, SHIPPED_MODEL, unit, vocabulary_of
from shapecrawl_runtime.workers.pool import WorkerPool
from shapecrawl_search.exports import FORMATS, Export, ExportRequest
from shapecrawl_search.index.indexes import Indexes
from shapecrawl_search.model.catalogue import look_up
from shapecrawl_search.model.query import Query
from shapecrawl_search.retrieval.clusters import like_groups
from shapecrawl_search.retrieval.example import example_of, sketch_of
from shapecrawl_search.retrieval.feedback import Marks, refined
from shapecrawl_search.retrieval.folding import picture_groups
from shapecrawl_search.retrieval.searcher import Searcher
from shapecrawl_store.backends.sqlite import SqliteStore
from shapecrawl_store.tables import IMAGES, LISTINGS, Appearances, ImageRow, ListingRow
from shapecrawl_vision.extraction import extract

SQUARE = [(40, 40), (160, 40), (160, 160), (40, 160)]
ARROW = [(20, 90), (130, 90), (130, 40), (190, 100), (130, 160), (130, 110), (20, 110)]


def row(number, picture, vector=None, model=SHIPPED_MODEL):
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=85)
    traced = extract(file.getvalue(), "fast")
    return ImageRow(
        f"{number:064}",
        "jpeg",
        *picture.size,
        1,
        traced.shapes,
        descriptors=traced.descriptors,
        thumbnail=traced.thumbnail,
        embedding=None if vector is None else to_embedding(model, unit(np.array(vector, float))),
    )


def figure(points, colour="black"):
    picture = Image.new("RGB", (200, 200), "white")
    ImageDraw.Draw(picture).polygon(points, colour)
    return picture


def scene(seed=0):
    colours = np.random.default_rng(seed).integers(256, size=(9, 12, 3), dtype=np.uint8)
    return Image.fromarray(colours).resize((400, 300), Image.Resampling.BICUBIC)


@pytest.fixture
async def searcher(tmp_path):
    store = await SqliteStore.open(tmp_path, write=True)
    yield Searcher(store, await Indexes.open(tmp_path / "indexes", store, SHIPPED_MODEL), models=True)
    await store.close()


async def put(searcher, images, words="thing"):
    seen = Appearances(words={"alt": words})
    await searcher.store.put(IMAGES, images)
    await searcher.store.put(LISTINGS, [ListingRow(one.id, 0, True, seen, time.time()) for one in images])
    await searcher.indexes.catch_up()


@pytest.fixture
async def things(searcher):
    """0, 1 and 2 are squares. 0 shows the same thing as 3, and 1 as 2. 5 has another model's embedding."""
    images = [
        row(0, figure(SQUARE), [1, 0.1, 0]),
        row(1, figure(SQUARE, "red"), [0, 1, 0]),
        row(2, figure(SQUARE, "blue"), [0, 1, 0.1]),
        row(3, figure(ARROW), [1, 0, 0.1]),
        row(4, figure(ARROW, "red")),
        row(5, figure(ARROW, "blue"), [1, 0.1, 0], "another"),
    ]
    await put(searcher, images)
    return images


async def test_marks_follow_what_images_show_unless_geometry_is_asked_for(searcher, things):
    async def order(marks, **query):
        return [int(one.listed.image.id) for one in await refined(searcher, Query(**query), marks)]

    square, marks = example_of(things[0]), Marks([things[0]], [things[1]])
    assert (await order(marks, example=square))[:2] == [0, 3]
    assert (await order(marks, example=square, by="shape"))[:2] == [0, 2]
    assert set((await order(marks, example=sketch_of(SQUARE, closed=True)))[:2]) == {0, 2}
    assert (await order(Marks(bad=[things[1]]), text="thing"))[-1] == 2
    assert set(await order(Marks(bad=[things[1]]), example=square)) <= set(
        await order(Marks(), example=square)
    )
    assert set((await order(Marks([things[4]])))[:3]) == {3, 4, 5}


async def test_one_bad_mark_does_not_put_an_unlike_image_before_others_of_its_kind(searcher):
    kind = [row(number, scene(number), [1, *(0.3 * np.eye(3)[number]), 0]) for number in range(3)]
    await put(searcher, [*kind, row(3, scene(3), [0.7, 0, 0, 0, 1])])
    query, _, _ = searcher.prepared(Query(example=example_of(kind[0]), by="meaning"))
    results = await refined(searcher, query, Marks(bad=[kind[0]]))
    assert [int(one.listed.image.id) for one in results] == [1, 2, 3]


async def test_images_are_grouped_by_meaning_and_those_without_by_shape(searcher, things):
    listed = list((await look_up(searcher.store, [one.id for one in things])).values())

    def groups(model):
        return sorted(sorted(int(one.image.id) for one in group) for group in like_groups(listed, model))

    assert groups(SHIPPED_MODEL) == [[0, 3], [1, 2], [4, 5]]
    assert groups("") == [[0, 1, 2], [3, 4, 5]]


def test_crops_are_folded_and_other_pictures_with_the_same_embedding_are_not():
    whole, marked = scene(), scene()
    ImageDraw.Draw(marked).ellipse((190, 140, 215, 165), "white", "black", 6)
    side, corner = (40, 0, 400, 300), (0, 0, 360, 270)
    crops = [whole.crop(side), whole.crop(corner).resize((240, 180)), whole.crop((40, 30, 360, 270))]
    others = [scene(1), marked.crop(side), ImageOps.mirror(whole), whole.crop((0, 0, 200, 150))]
    others += [whole.crop(side).convert("L"), whole.crop(side).resize((300, 300)), Image.new("RGB", (9, 400))]
    first = row(0, whole, [1, 0])
    for picture in crops + others:
        second, expected = row(1, picture, [1, 0.1]), [0, 0 if picture in crops else 1]
        assert picture_groups([first, second]) == picture_groups([second, first]) == expected
    assert picture_groups([first, row(1, crops[0], [1, 0], "another"), row(2, crops[0])]) == [0, 1, 1]
    assert picture_groups([first, row(1, crops[0], [1, 0]), row(2, crops[0])]) == [0, 0, 0]
    first.thumbnail = b"damaged"
    assert picture_groups([first, row(1, crops[0], [1, 0])]) == [0, 1]


async def test_coco_s_category_is_what_was_asked_for_or_else_the_model_s_noun(searcher, tmp_path):
    dog = vocabulary_of(SHIPPED_MODEL).nouns[NOUNS.index("dog")]
    await put(searcher, [row(0, figure(SQUARE), dog), row(1, figure(ARROW), dog, "another")], "red fox")
    pool = WorkerPool(1, 60, 2**31)

    async def categories(text, model):
        folder = tmp_path / str(time.time_ns())
        folder.mkdir()
        request = ExportRequest("images", text=text, images_as="thumbnail")
        await FORMATS["coco"].fill(Export(searcher.store, request, searcher.indexes, pool, model), folder)
        coco = json.loads((folder / "annotations.json").read_text())
        known = {one["id"]: (one["name"], one.get("source"), one.get("model")) for one in coco["categories"]}
        return {(*known[one["category_id"]], "category_probability" in one) for one in coco["annotations"]}

    unnamed, named = ("object", None, None, False), ("dog", "model-labelled", SHIPPED_MODEL, True)
    try:
        assert await categories("", SHIPPED_MODEL) == {named, unnamed}
        assert await categories("fox NOT wolf", SHIPPED_MODEL) == {named, unnamed}
        assert await categories('"red fox"', SHIPPED_MODEL) == {("red fox", "query", None, False)}
        assert await categories("", "") == {unnamed}
    finally:
        await pool.close()
