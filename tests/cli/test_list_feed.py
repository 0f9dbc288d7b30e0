"""An import keeps only so far ahead of its crawl."""

import asyncio

from shapecrawl.actions.lists import feed
from shapecrawl.inputs.lists.image_list import Choices, ImageList
from shapecrawl_control.progress import has_work
from shapecrawl_indexer.content.lists import put_list_rows
from shapecrawl_schemas.crawls import CrawlConfig, CrawlSettings
from shapecrawl_store.backends.sqlite import SqliteStore
from shapecrawl_store.tables import CRAWLS, TALLIES, URLS, CrawlRow, TallyRow, UrlRow


async def test_rows_wait_for_room_stop_at_a_limit_and_are_sent_once(tmp_path, monkeypatch):
    monkeypatch.setattr(feed, "_POLL_SECONDS", 0.01)
    (tmp_path / "list").write_text("".join(f"https://example.org/{n}.png\n" for n in range(2500)))
    lists, sent = [ImageList(tmp_path / "list", Choices())], []
    store = await SqliteStore.open(tmp_path / "data", write=True)

    async def count(**counts):
        await store.put(TALLIES, [TallyRow("t", "c", counts)])

    async def limit(most):
        await store.put(
            CRAWLS, [CrawlRow("c", CrawlConfig(name="c", settings=CrawlSettings(max_images=most)))]
        )

    async def apply(request):
        await put_list_rows(store, request.rows)
        await count(**{"image:queued": 0 if sent else feed.MOST_QUEUED})
        sent.extend(one.row.number for one in request.rows)

    async def reach_the_limit(*arguments):
        """Amid the feed's reads."""
        monkeypatch.setattr(feed, "has_work", has_work)
        await count(images_ever_fetched=5)
        return await has_work(*arguments)

    await limit(5)
    await store.put(URLS, [UrlRow("u", "c", "https://example.org/0.png", "example.org", 0, queue="images")])
    sending = asyncio.create_task(feed.ListFeed("c", lists, 60).send(store, apply))
    async with asyncio.timeout(60):
        while not sent:
            await asyncio.sleep(0.01)
        await asyncio.sleep(0.5)
        assert len(sent) == 1000 and not sending.done()
        monkeypatch.setattr(feed, "has_work", reach_the_limit)
        await sending
        assert len(sent) == 1000
        await limit(None)
        await feed.ListFeed("c", lists, 60).send(store, apply)
    assert sent == list(range(1, 2501))
    await store.close()
