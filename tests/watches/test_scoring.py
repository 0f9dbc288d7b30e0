"""A watch must match what its search would find, with the same score."""

import asyncio
from dataclasses import replace

import numpy as np
import pytest

from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.jobs import Embedding
from shapecrawl_search.index.indexes import Indexes
from shapecrawl_search.model.catalogue import ListedImage
from shapecrawl_search.model.query import Filters, Meaning, Query
from shapecrawl_search.retrieval.example import example_in, sketch_of
from shapecrawl_search.retrieval.searcher import Searcher
from shapecrawl_search.watches.making import make_watch, query_in
from shapecrawl_search.watches.scoring import Scorer
from shapecrawl_search.watches.sieve import Sieve
from shapecrawl_store.factory import open_store
from shapecrawl_store.tables import IMAGES, LISTINGS, Appearances, ImageRow, ListingRow
from tests.support.pictures import blob_png, recoloured

WORDS = ["red fox", "the fox and the hen", "hens", "a red barn", ""]


@pytest.fixture(scope="module")
def images():
    files, listed = [blob_png(n) for n in range(24)] + [recoloured(blob_png(n)) for n in range(4)], []
    for n, file in enumerate(files):
        traced, angle = example_in(file), n / 9
        row = ImageRow(f"{n:064x}", "png", 64 + n, 99, 1, list(traced.shapes), dict(traced.descriptors))
        row.embedding = Embedding(model="m", vector=np.array([np.cos(angle), np.sin(angle)], "<f2").tobytes())
        words = {"alt": WORDS[n % 5], "nearby": WORDS[n % 3]}
        url, host = f"http://h{n % 2}.test/{n}.png", f"h{n % 2}.test"
        listed.append(ListedImage(row, Appearances([url], [f"{url}.html"], ["c"], [host], words=words)))
    return listed


def queries():
    logo = example_in(blob_png(1))
    drawn = sketch_of(logo.shapes[0].polygon, closed=True)
    meaning = Meaning("m", (0.6, 0.8), 0.8, 10)
    for least in (0.2, 0.45, 0.9):
        for query in [
            *(Query(example=logo, by=by) for by in ("auto", "part", "colour", "texture", "copy")),
            Query(example=logo, matcher="turning"),
            Query(example=drawn),
            Query(example=logo, text="fox"),
            Query(example=logo, text="NOT barn", filters=Filters(host="h1.test")),
            Query(text="fox", meaning=meaning),
            Query(text="fox", meaning=meaning, by="meaning"),
            Query(example=drawn, meaning=replace(meaning, centre=(0.1, 0.2))),
        ]:
            yield replace(query, min_score=least)
    for text in (
        "fox",
        "the",
        "the hen",
        '"red fox"',
        "barn OR NOT fox",
        "fox NOT red",
        "http://h1.test/3.png",
    ):
        yield Query(text=text)
    yield Query(filters=Filters(min_size=80, host="h0.test"))


async def test_watches_match_what_search_finds(images, tmp_path):
    settings = Settings(data=tmp_path, models="off")
    store = await open_store(settings, write=True)
    await store.put(IMAGES, [one.image for one in images])
    await store.put(LISTINGS, [ListingRow(one.image.id, 0, True, one.appearances, 1) for one in images])
    indexes = await Indexes.open(tmp_path / "indexes", store, "m")
    await indexes.catch_up()
    asked = {str(n): query for n, query in enumerate(queries())}
    watched = {name: query_in(make_watch(query, settings)) for name, query in asked.items()}
    matches = await asyncio.to_thread(Scorer(watched).matches, images)
    assert len({one.watch for one in matches}) > 0.8 * len(asked)
    for name, query in asked.items():
        whole = replace(query, top=100, fold_copies=False, neighbours=False)
        found = {one.listed.image.id: one.score for one in await Searcher(store, indexes).search(whole)}
        matched = {images[one.place].image.id: one.score for one in matches if one.watch == name}
        assert matched.keys() == found.keys(), query
        if query.example or query.meaning:
            assert matched == pytest.approx(found, abs=2e-3), query
    indexes.close()
    await store.close()


def test_by_default_only_the_likes_of_an_example_are_scored_at_all(images):
    query = query_in(make_watch(Query(example=example_in(blob_png(1))), Settings(models="off")))
    near = Sieve({"logo": query}).candidates([one.image for one in images])["logo"]
    assert {images[1].image.id, images[25].image.id} <= near and len(near) < len(images) / 4
