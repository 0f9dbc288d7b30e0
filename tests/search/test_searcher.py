import time

import numpy as np
import pytest

from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.crawls import CrawlConfig
from shapecrawl_schemas.images import Descriptor
from shapecrawl_search.index.indexes import Indexes
from shapecrawl_search.model.query import Example, Filters, Query
from shapecrawl_search.retrieval import filtered_knn
from shapecrawl_search.retrieval.searcher import Searcher
from shapecrawl_store.factory import open_store
from shapecrawl_store.tables import (
    CRAWLS,
    IMAGES,
    LISTINGS,
    PAGES,
    RESOLUTIONS,
    Appearances,
    CrawlRow,
    ImageRow,
    ListingRow,
    PageRow,
    ResolutionRow,
    url_id,
)
from shapecrawl_vision.descriptors import DESCRIPTORS


def looks(**angles):
    """Each look is turned so far from the example's."""
    turned = dict.fromkeys(DESCRIPTORS, 0) | angles
    return {
        name: Descriptor(
            version=version, values=[np.cos(turned[name]), np.sin(turned[name]), *[0] * (length - 2)]
        )
        for name, (version, length) in DESCRIPTORS.items()
    }


EXAMPLE = Example(descriptors=looks())


@pytest.fixture
async def searcher(tmp_path):
    store = await open_store(Settings(data=tmp_path / "data"), write=True)
    yield Searcher(store, await Indexes.open(tmp_path / "indexes", store))
    await store.close()


async def put(searcher, numbers, descriptors, **seen):
    hashes = [f"{number:064}" for number in numbers]
    await searcher.store.put(
        IMAGES, [ImageRow(one, "png", 9, 9, 1, descriptors=descriptors) for one in hashes]
    )
    await searcher.store.put(
        LISTINGS, [ListingRow(one, 0, True, Appearances(**seen), time.time()) for one in hashes]
    )
    await searcher.indexes.catch_up()


async def scores(searcher, **query):
    results = await searcher.search(Query(**query, fold_copies=False))
    return {int(result.listed.image.id): result.score for result in results}


async def test_a_search_by_copy_lists_only_copies_even_behind_many_recoloured_versions(searcher):
    await put(searcher, range(50), looks(colour=1))
    await put(searcher, [50], looks(copy=0.5))
    assert await scores(searcher, example=EXAMPLE, by="copy") == {}
    await put(searcher, [51], looks(copy=0.05))
    assert (await scores(searcher, example=EXAMPLE, by="copy")).keys() == {51}


async def test_the_share_of_words_in_a_score_does_not_depend_on_other_images(searcher):
    query = {"example": EXAMPLE, "by": "colour", "text": "fox"}
    await put(searcher, [1], looks(), words={"nearby": "a fox in the snow"})
    alone = await scores(searcher, **query)
    await put(searcher, [2], looks(), words={"alt": "fox"})
    both = await scores(searcher, **query)
    assert both[2] > both[1] == alone[1]


async def test_a_filter_finds_its_images_however_many_others_are_nearer(searcher, monkeypatch):
    monkeypatch.setattr(filtered_knn, "MOST_LISTED", 2)
    monkeypatch.setattr(filtered_knn, "_MOST_EXAMINED", 10)
    await put(searcher, range(60), looks(), crawls=["near"])
    await put(searcher, range(60, 63), looks(colour=1), crawls=["far"])
    found = await scores(searcher, example=EXAMPLE, by="colour", filters=Filters(crawl="far"))
    assert found.keys() == {60, 61, 62}


async def test_an_address_finds_an_image_whose_listing_has_no_room_for_it(searcher):
    page, moved, url = (f"https://a.test/{name}" for name in ("page", "moved.png", "logo.png"))
    await put(searcher, [1, 2], looks(), urls=["https://a.test/first.png"])
    await searcher.store.put(CRAWLS, [CrawlRow("c", CrawlConfig(name="c"))])
    await searcher.store.put(PAGES, [PageRow(url_id("c", page), "c", page, "a.test", images=[moved])])
    redirect = ResolutionRow(url_id("c", moved), "c", moved, "a.test", via=url_id("c", url))
    await searcher.store.put(
        RESOLUTIONS, [redirect, ResolutionRow(url_id("c", url), "c", url, "a.test", f"{1:064}")]
    )
    for address in (page, moved, url):
        assert (await scores(searcher, text=address)).keys() == {1}
        assert (await scores(searcher, text=address, example=EXAMPLE, by="colour")).keys() == {1}
        assert (await scores(searcher, text=f"NOT {address}")).keys() == {2}
