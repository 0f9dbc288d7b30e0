"""Search by what pictures show, with the real model."""

import json
import math
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from benchmarks.search.meaning import doodles
from shapecrawl.modes.readers import open_searcher
from shapecrawl_models.embedding import load_embedder, vector_of
from shapecrawl_models.hub import fetch
from shapecrawl_models.vocabulary import NOUNS, SHIPPED_MODEL, nouns_for, phrase, vocabulary_of
from shapecrawl_runtime.errors import Unavailable
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_search.index.text_syntax import is_plain
from shapecrawl_search.model.query import Filters, Query
from shapecrawl_search.retrieval import preparation
from shapecrawl_search.retrieval.by_meaning import score_described
from shapecrawl_search.retrieval.example import drawing_of, example_in, sketch_of
from shapecrawl_search.retrieval.no_results import why_nothing
from shapecrawl_vision.sketches import draw
from tests.support.deployment import Deployment
from tests.support.serving import answer, serving

FILES = {
    "1.jpg": "beagle",
    "2.jpg": "golden_retriever",
    "3.jpg": "acoustic_guitar",
    "4.jpg": "pizza",
    "dog.jpg": "teapot",
}


def photograph(test_data, name):
    return next((test_data / "photos").glob(f"n????????_{name}.jpg"))


@pytest.fixture(scope="module")
def collection(tmp_path_factory, test_data, models):
    """Five photographs with embeddings, of which one is misnamed, and a sixth without."""
    folder = tmp_path_factory.mktemp("meaning")
    for name, shown in (FILES | {"late-dog.jpg": "castle"}).items():
        shutil.copy(photograph(test_data, shown), folder / name)
    with Deployment(folder, models) as deployment:
        deployment.run("add", "--outlines", "fast", *(folder / name for name in FILES))
        with Deployment(folder) as without:
            without.run("add", "--outlines", "fast", folder / "late-dog.jpg")
        yield deployment


@pytest.fixture
async def searcher(collection):
    async with open_searcher(Settings(**collection.settings)) as searcher:
        yield searcher


async def found(searcher, **asked):
    results = await searcher.search(searcher.prepared(Query(**asked)).query)
    return [result.listed.appearances.urls[0].rpartition("/")[2] for result in results]


@pytest.mark.parametrize("text", ["dog", "a dog and a cat", "black-and-tan hound", "St. Bernard", "犬"])
def test_words_alone_may_describe_a_picture(text):
    assert is_plain(text)


@pytest.mark.parametrize(
    "text", ["", "?", "a OR b", "dog -cat", '"red fox"', "(dog)", "IMG_1", "fox.png", "https://example.org/"]
)
def test_operators_phrases_and_names_do_not(text):
    assert not is_plain(text)


async def test_text_finds_what_has_the_words_and_what_shows_them(searcher):
    assert sorted(await found(searcher, text="dog")) == ["1.jpg", "2.jpg", "dog.jpg", "late-dog.jpg"]
    assert sorted(await found(searcher, text="dog", by="meaning")) == ["1.jpg", "2.jpg"]
    for exact in ({"text": "dog", "by": "words"}, {"text": '"dog"'}, {"text": "dog NOT pizza"}):
        assert sorted(await found(searcher, **exact)) == ["dog.jpg", "late-dog.jpg"]
    assert await found(searcher, text="submarine") == []
    assert await found(searcher, text="dog", filters=Filters(format="png")) == []
    [notice] = searcher.prepared(Query(text="dog")).notices
    assert notice.startswith("1 image has no embedding")


async def test_what_goes_by_words_alone_says_so(searcher, collection):
    assert "Only plain words" in (await why_nothing(searcher, Query(text="wolf OR fox"))).message
    assert "Only plain words" not in (await why_nothing(searcher, Query(text="wolf", by="words"))).message
    assert "Add --top" in collection.run("export", "images", "--text", "dog").stderr


async def test_weak_fits_are_found_only_beside_a_clear_one(searcher):
    query = preparation.prepare(Query(text="dog", by="meaning"), SHIPPED_MODEL)
    best, second = (query.meaning.cosine(one.listed.image.embedding) for one in await searcher.search(query))
    assert best > second

    async def count(score_of_best):
        """On a scale where both dogs score over a half."""
        half = second - 0.001
        steepness = math.log(score_of_best / (1 - score_of_best)) / (best - half)
        meaning = replace(query.meaning, half=half, steepness=steepness)
        return len(await searcher.search(replace(query, meaning=meaning)))

    assert (await count(0.51), await count(0.9)) == (0, 2)


async def test_a_score_follows_from_the_query_and_the_image_alone(searcher):
    query = preparation.prepare(Query(text="dog", by="meaning"), SHIPPED_MODEL)
    results = await searcher.search(query)
    assert results
    assert [one.score for one in results] == [
        score_described(query.meaning, one.listed.image) for one in results
    ]


async def test_an_image_finds_its_kind(searcher, test_data):
    example = example_in(photograph(test_data, "electric_guitar").read_bytes(), "fast")
    assert (await found(searcher, example=example, by="meaning"))[0] == "3.jpg"
    assert searcher.prepared(Query(example=example)).query.ranked_by == ["shape"]


async def test_what_meaning_cannot_answer_is_refused(searcher):
    triangle = sketch_of([(0, 0), (10, 0), (5, 8)])
    assert searcher.prepared(Query(example=triangle)).query.meaning is None
    for query, cause in (
        (Query(example=triangle, by="meaning"), "a drawing or a whole image"),
        (Query(text="dog OR cat", by="meaning"), "plain words"),
        (Query(example=triangle, by="words"), "takes no example"),
    ):
        with pytest.raises(ShapecrawlError, match=cause):
            searcher.prepared(query)


async def test_a_model_that_cannot_be_loaded_is_reported(searcher, tmp_path, monkeypatch):
    monkeypatch.setattr(preparation, "load_embedder", lambda _: load_embedder(str(tmp_path)))
    monkeypatch.setattr(preparation, "_failures", {})
    query, [notice], failed = searcher.prepared(Query(text="dog"))
    assert failed
    assert "no model.safetensors" in notice
    [shared] = searcher.prepared(Query(text="dog"), by_owner=False).notices
    assert str(tmp_path) in notice and str(tmp_path) not in shared and "could not be loaded" in shared
    assert len(await searcher.search(query)) == 2
    with pytest.raises(Unavailable, match=r"no model\.safetensors"):
        searcher.prepared(Query(text="dog", by="meaning"))


async def test_the_shipped_nouns_are_the_models_own_under_any_name(searcher):
    shipped = vocabulary_of(SHIPPED_MODEL)
    [last] = load_embedder(SHIPPED_MODEL).embed_texts([phrase(NOUNS[-1])])
    assert shipped.nouns[-1] @ last > 0.95
    assert np.array_equal(vocabulary_of(str(fetch(SHIPPED_MODEL))).mean_sketch, shipped.mean_sketch)
    [pizza] = await searcher.search(Query(text="4", by="words"))
    assert nouns_for(vector_of(pizza.listed.image.embedding))[0][0] == "pizza"


async def test_most_doodles_of_a_guitar_find_it_and_are_named(searcher):
    drawings = [drawing_of(strokes) for strokes in doodles("queries")["guitar"][:3]]
    assert [(await found(searcher, example=drawing))[0] for drawing in drawings].count("3.jpg") >= 2
    assert searcher.prepared(Query(example=drawings[0], by="shape")).query.meaning is None


def test_the_command_and_the_api_say_what_a_drawing_was_taken_for(collection, tmp_path):
    strokes = doodles("queries")["guitar"][0]
    Image.fromarray(draw(strokes).rgb).save(tmp_path / "drawn.png")
    png = (tmp_path / "drawn.png").read_bytes()
    [line] = collection.lines("search", "--json", "--sketch", tmp_path / "drawn.png")
    assert line["ranked_by"] == ["meaning", "shape"]
    assert "guitar" in line["taken_for"]
    # A server would give the sixth photograph its embedding.
    shutil.copytree(collection.folder / "data", tmp_path / "data")
    with Deployment(tmp_path, {"SHAPECRAWL_MODELS": "on"}) as served, serving(served) as api:
        for response in (
            api.post("search", json={"strokes": strokes}),
            api.get("search", params={"strokes": "|".join(map(json.dumps, strokes))}),
            api.post("search/image?sketch=true", content=png),
        ):
            assert "guitar" in answer(response)["taken_for"]
            assert answer(response)["results"][0]["sha256"] == line["results"][0]["sha256"]
        dogs = [hit["sha256"] for hit in answer(api.get("search?text=dog&by=meaning"))["results"]]
        alike = answer(api.get("search", params={"like": dogs[0], "by": "meaning"}))["results"]
        assert [hit["sha256"] for hit in alike[:2]] == dogs
