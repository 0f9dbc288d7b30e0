import asyncio
import threading
from types import SimpleNamespace

import pytest

from shapecrawl_control.progress import MOST_POINTS
from shapecrawl_indexer.jobs.record_history import surplus
from shapecrawl_runtime.errors import Unavailable
from shapecrawl_runtime.settings import Settings
from shapecrawl_search.api.executors import MOST_WAITING, open_executor
from shapecrawl_search.model.query import Query
from shapecrawl_search.retrieval.feedback import Marks
from shapecrawl_search.retrieval.paging import page_of
from shapecrawl_search.retrieval.results import Result
from shapecrawl_store.factory import open_store
from shapecrawl_store.tables import HistoryRow


def test_a_long_history_stays_short_and_keeps_the_curve_of_its_pass():
    points = []
    for step in range(3000):
        at = step if step < 200 else 300 * step
        points.append(HistoryRow(str(step), "crawl", at, fetched=5 * min(step, 200), images=0))
        dropped = {point.id for point in surplus(points)}
        points = [point for point in points if point.id not in dropped]
        assert len(points) <= MOST_POINTS
    assert (points[0].id, points[-1].id) == ("0", "2999")
    assert sum(point.at < 200 for point in points) >= 50
    assert sum(point.at > 300 * 1500 for point in points) >= 40


async def test_stuck_searches_leave_the_loop_free_and_too_many_are_refused(tmp_path):
    settings, go_on = Settings(data=tmp_path), threading.Event()
    await (await open_store(settings, write=True)).close()

    async def stuck(_store):
        return go_on.wait(30)

    async with open_executor(settings, 2) as executor:
        waiting = [asyncio.create_task(executor.run(stuck)) for _ in range(MOST_WAITING)]
        await asyncio.sleep(0)  # Each task runs up to its first wait, and has then taken its place.
        with pytest.raises(Unavailable, match="Too many"):
            await executor.run(stuck)
        go_on.set()
        assert all(await asyncio.gather(*waiting))
        assert await executor.run(stuck)


async def test_no_page_repeats_an_image_though_a_deeper_search_has_another_order():
    async def search(query):
        order = reversed(range(min(query.top, 300)))
        return [Result(SimpleNamespace(image=SimpleNamespace(id=number)), 1) for number in order]

    seen, offset = [], 0
    while offset is not None:
        page, offset, *_ = await page_of(SimpleNamespace(search=search), Query(), Marks(), offset, 24)
        seen += [result.listed.image.id for result in page]
    assert sorted(seen) == list(range(300))


async def test_a_bad_mark_does_not_end_the_results_early():
    images = [SimpleNamespace(id=number, shapes=[], descriptors={}, embedding=None) for number in range(300)]

    async def search(query):
        return [Result(SimpleNamespace(image=image), 1) for image in images[: query.top]]

    searcher = SimpleNamespace(search=search, indexes=SimpleNamespace(model=""))
    query, marks = Query(fold_copies=False), Marks(bad=images[:1])
    assert not (await page_of(searcher, query, marks, 0, 24)).total_is_exact
    last = await page_of(searcher, query, marks, 288, 24)
    assert (last.total, last.total_is_exact) == (299, True)
