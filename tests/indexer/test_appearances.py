"""Summing up sightings, however they fall into the store's answers."""

import pytest

from shapecrawl_indexer.content import appearances
from tests.indexer.played_web import Page, Picture
from tests.indexer.test_keeping import A, crawled
from tests.indexer.workbench import sha


@pytest.mark.parametrize(("values", "rows"), [(2, 3), (100, 4), (100, 150)])
async def test_each_image_has_all_its_pages_and_urls(indexer, monkeypatch, values, rows):
    pages = [f"{A}{number}" for number in range(7)]
    # The nth picture is on the first n + 1 pages, under two URLs.
    answers = {A: Page(links=tuple(pages))}
    for number, page in enumerate(pages):
        answers[page] = Page(images=tuple(f"{one}.png?{number % 2}" for one in pages[number:]))
        answers |= {f"{page}.png?{copy}": Picture(page) for copy in (0, 1)}
    await crawled(indexer, answers)
    monkeypatch.setattr(appearances, "_VALUES_PER_QUERY", values)
    monkeypatch.setattr(appearances, "_ROWS_PER_QUERY", rows)

    found = (await appearances.survey(indexer.store, [sha(page) for page in pages])).appearances

    for number, page in enumerate(pages):
        assert found[sha(page)].pages == pages[: number + 1]
        assert found[sha(page)].urls == [f"{page}.png?{copy}" for copy in (0, 1)][: number + 1]
