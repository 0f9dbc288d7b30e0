import time
from collections import Counter

import pytest

from shapecrawl.options.units import parse_seconds, parse_size
from shapecrawl_control.limits import limit_reached
from shapecrawl_control.progress import has_work
from shapecrawl_control.requests import CrawlChange
from shapecrawl_schemas.crawls import CrawlConfig, CrawlSettings
from shapecrawl_schemas.errors import ShapecrawlError
from tests.indexer.workbench import fetch, image, page, status

A = "http://a.test"


async def test_images_stop_at_the_limit_even_if_links_turn_out_to_be_images(indexer):
    await indexer.configure(max_images=3)
    await indexer.seed(A + "/")
    links, images = [f"{A}/link{n}" for n in range(9)], [f"http://b.test/{n}.png" for n in range(2)]
    await indexer.send(page(await indexer.task(), links, images))
    first, *others = (await indexer.tasks(3)).values()
    await indexer.send(status(first, "gone"), *(image(task, task.url) for task in others))
    last = await indexer.task()
    await indexer.send(image(last, last.url))
    await indexer.tasks(0)
    assert (await indexer.progress()).images == 3
    assert not await has_work(indexer.store, "default", time.time(), 60)


async def test_bytes_are_counted_across_a_restart_and_passed_by_one_body(indexer):
    await indexer.configure(max_bytes=2500)
    await indexer.seed(*(f"{A}/{n}" for n in range(9)))
    for _ in range(3):
        await indexer.send(page(await indexer.task(), fetch=fetch(size=1000)))
    await indexer.stop()
    await indexer.start()
    await indexer.tasks(0)
    assert (await indexer.progress()).bytes == 3000


def test_time_counts_from_the_last_start_and_only_while_urls_wait():
    waiting, config = Counter({"page:queued": 1}), CrawlConfig(name="a")

    def change(now, **fields):
        return CrawlChange(name="a", **fields).made_to(config, now)

    config = change(100, state="running", settings=CrawlSettings(max_time=60))
    config = change(150, amendments={"delay": 3})
    assert [limit_reached(config, waiting, now) for now in (159, 160)] == [None, "max_time"]
    assert limit_reached(config, Counter({"page:fetched": 1}), 999) is None
    for fields in ({"state": "running"}, {"amendments": {"max_time": 30}}):
        assert limit_reached(change(500, **fields), waiting, 529) is None
        assert limit_reached(change(500, **fields), waiting, 560) == "max_time"


def test_sizes_and_times_are_read_as_typed():
    sizes = {"900": 900, "500k": 500_000, "1.5 GB": 1_500_000_000, "2mb": 2_000_000, "1TiB": 2**40}
    assert {typed: parse_size(typed) for typed in sizes} == sizes
    times = {"90": 90, "90s": 90, "10m": 600, " 2H ": 7200, "1h 30min": 5400, ".5 days": 43_200}
    assert {typed: parse_seconds(typed) for typed in times} == times
    refused = {
        parse_size: ("8Mbit", "2Gb", "1MB/s", "1,5M", ""),
        parse_seconds: ("1:30", "1h30", "5ms", "-1", ""),
    }
    for parse, texts in refused.items():
        for typed in texts:
            with pytest.raises(ShapecrawlError):
                parse(typed)
