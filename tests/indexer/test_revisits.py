"""What revisits do to the store."""

import asyncio

import pytest

from shapecrawl_schemas import topics
from shapecrawl_schemas.pages import PageImage
from shapecrawl_schemas.records import decode
from tests.indexer.workbench import fetch, image, page, sha, status

HOME, ONE, TWO = "http://a.test/", "http://a.test/1.png", "http://a.test/2.png"
OFTEN = {"budget": 1e9, "min_revisit": 0.01}
VALIDATED = {"etag": '"1"', "last_modified": "then", "body_hash": "b"}


async def crawled(indexer):
    """A page and its image have been stored, and the tasks of their first revisits are out."""
    await indexer.configure()
    await indexer.seed(HOME)
    await indexer.send(page(await indexer.task(), images=[ONE], content_hash="1", fetch=fetch(**VALIDATED)))
    await indexer.send(image(await indexer.task(), "one"))
    assert list(await indexer.listed()) == [sha("one")]
    await indexer.tasks(0)
    await indexer.configure(**OFTEN)
    tasks = await indexer.tasks(2)
    return tasks[HOME], tasks[ONE]


async def answered(indexer, result):
    """The next task."""
    await indexer.send(result)
    return await indexer.task()


def unchanged(task):
    return status(task, "unchanged", fetch=fetch(304))


def missing(task, code):
    return status(task, "gone", reason="not_found" if code == 404 else "gone", fetch=fetch(code))


async def test_unchanged_visits_are_observations_and_take_in_nothing(indexer):
    task, _ = await crawled(indexer)
    assert (task.etag, task.last_modified, task.last_hash) == tuple(VALIDATED.values())
    task = await answered(indexer, status(task, "unchanged", fetch=fetch(304, max_age=60, **VALIDATED)))
    await answered(indexer, page(task, images=[ONE, "http://ads.test/9.png"], content_hash="1"))
    row = await indexer.row(HOME)
    assert (row.visits, row.changes, row.changes_every, len(row.history)) == (3, 0, 60, 1)
    assert row.history[0] < 0 < row.rate
    assert await indexer.row("http://ads.test/9.png") is None


async def test_a_changed_page_swaps_its_images_and_consumers_hear_of_it(indexer):
    task, witness = await crawled(indexer)
    await indexer.published(topics.IMAGES_INDEXED)
    await indexer.send(page(task, images=[TWO], content_hash="2"))
    tasks = await indexer.tasks(2)
    await indexer.send(image(tasks[TWO], "two"))
    assert set(await indexer.listed()) == {sha("one"), sha("two")}
    await indexer.send(unchanged(witness), page(tasks[HOME], images=[TWO], content_hash="2"))
    assert list(await indexer.listed()) == [sha("two")]
    told = {record.key.decode(): record.value for record in await indexer.published(topics.IMAGES_INDEXED)}
    assert told[sha("one")] is None and told[sha("two")]
    assert (await indexer.row(HOME)).changes == 1


@pytest.mark.parametrize("which", [0, 1], ids=["page", "image"])
async def test_a_second_404_or_a_410_removes_and_a_return_revives(indexer, which):
    tasks = await crawled(indexer)
    task, witness = tasks[which], tasks[1 - which]
    out = {witness.url: witness}

    async def answered(indexer, result):
        """The URL's next task. An image that is shown again gets one too, at a time of its own."""
        out.pop(result.url, None)
        await indexer.send(result)
        async with asyncio.timeout(20):
            while result.url not in out:
                records = await indexer.readers[topics.URLS_TODO].poll(9, 0.1)
                out.update({one.url: one for one in (decode(topics.URLS_TODO, record) for record in records)})
        return out[result.url]

    for codes in ([404, 404], [410]):
        for number, code in enumerate(codes):
            assert list(await indexer.listed()) == [sha("one")]
            if number:
                await answered(indexer, unchanged(witness))
            task = await answered(indexer, missing(task, code))
        assert await indexer.listed() == {} and (await indexer.row(task.url)).state == "gone"
        assert task.etag is None and task.last_hash is None
        back = image(task, "one") if which else page(task, images=[ONE], content_hash="1")
        task = await answered(indexer, back)
    assert list(await indexer.listed()) == [sha("one")]
    assert (await indexer.progress()).errors == 0


async def test_only_the_sites_own_word_removes(indexer):
    task, _ = await crawled(indexer)
    for _ in range(4):
        task = await answered(
            indexer, status(task, "failed", reason="server_error", retry=True, fetch=fetch(500))
        )
    task = await answered(indexer, status(task, "refused", reason="address"))
    task = await answered(indexer, missing(task, 404))
    task = await answered(indexer, status(task, "unchanged", fetch=fetch(304)))
    task = await answered(indexer, missing(task, 404))
    assert list(await indexer.listed()) == [sha("one")]
    assert (await indexer.row(HOME)).changes == 0
    await indexer.send(status(task, "refused", reason="robots"))
    assert await indexer.listed() == {}


async def test_an_image_that_a_sitemap_stops_naming_leaves(indexer):
    def listing(task, *urls):
        sitemap = page(task, kind="sitemap", content_hash=str(urls))
        return sitemap.model_copy(update={"images": [PageImage(url=url, page=HOME) for url in urls]})

    await indexer.configure()
    await indexer.seed(sitemap := "http://a.test/map.xml")
    await indexer.send(listing(await indexer.task(), ONE, TWO))
    await indexer.send(*(image(task, url) for url, task in (await indexer.tasks(2)).items()))
    await indexer.configure(**OFTEN)
    tasks = await indexer.tasks(3)
    again = await answered(indexer, listing(tasks[sitemap], TWO))
    assert len(await indexer.listed()) == 2
    await indexer.send(unchanged(tasks[ONE]), listing(again, TWO))
    assert list(await indexer.listed()) == [sha(TWO)]


async def test_what_is_excluded_later_is_kept_and_left_alone_until_it_is_let_in_again(indexer):
    _, task = await crawled(indexer)
    await indexer.configure(**OFTEN, exclude=[".png"])
    await indexer.send(status(task, "unchanged", fetch=fetch(304)))
    async with asyncio.timeout(20):
        while (await indexer.row(ONE)).queue != "aside":
            await indexer.tasks(0)
    assert list(await indexer.listed()) == [sha("one")]
    await indexer.configure(**OFTEN)
    assert (await indexer.task()).url == ONE
