"""An empty result names its cause."""

import json
from dataclasses import fields

import pytest

from shapecrawl.modes.readers import open_searcher
from shapecrawl_runtime.settings import Settings
from shapecrawl_search.model.query import Example, Filters, Query
from shapecrawl_search.retrieval import no_results
from shapecrawl_search.retrieval.no_results import why_nothing
from tests.support.deployment import Deployment
from tests.support.pictures import blob_png


@pytest.fixture(scope="module")
def collection(tmp_path_factory):
    folder = tmp_path_factory.mktemp("empty")
    for seed, name in enumerate(["claw hammer", "old hammer", "gamer", "red fox", "молоток", "café"]):
        (folder / f"{name}.png").write_bytes(blob_png(seed))
    with Deployment(folder) as deployment:
        deployment.run("add", *folder.glob("*.png"))
        yield deployment


async def cause_of(collection, query):
    async with open_searcher(Settings(**collection.settings)) as searcher:
        assert await searcher.search(query) == []
        return await why_nothing(searcher, query)


@pytest.mark.parametrize(
    ("text", "told", "suggestion"),
    [
        ("claw Hamer", "the word “hamer”.", "claw hammer"),
        ('"red fxo" NOT zebra', "the word “fxo”.", '"red fox" NOT zebra'),
        ("hemmor OR малоток", "“hemmor” or “малоток”", "hammer OR молоток"),
        ("submarine", "the word “submarine”.", None),
        ("red hammer", "“red hammer” as a whole", None),
        ("https://example.org/hamer.png", "as a whole", None),
    ],
)
async def test_the_word_is_named_and_respelled(collection, text, told, suggestion):
    cause = await cause_of(collection, Query(text=text))
    assert told in cause.message
    assert (cause.fields, cause.suggestion) == (("text",), suggestion)


async def test_only_the_filter_that_leaves_nothing_is_blamed(collection):
    cause = await cause_of(collection, Query(text="hammer", filters=Filters(format="gif", min_size=1)))
    assert (cause.message, cause.fields) == ("No image has the format gif.", ("format",))
    cause = await cause_of(collection, Query(filters=Filters(max_faces=0)))
    assert "nobody has looked" in cause.message


async def test_an_example_without_an_outline_is_blamed(collection):
    assert "in the example" in (await cause_of(collection, Query(example=Example()))).message


def test_every_filter_can_be_named():
    assert set(no_results._FILTERS) == {field.name for field in fields(Filters)}


def test_the_command_says_it_too(collection):
    done = collection.run("search", "--text", "hamer", "--json")
    assert "No image has the word “hamer”." in done.stderr and "Did you mean: hammer" in done.stderr
    assert json.loads(done.stdout)["why_empty"]["suggestion"] == "hammer"
