import time

from shapecrawl_schemas import topics
from shapecrawl_schemas.crawls import ALL_CRAWLS, Command
from shapecrawl_schemas.pages import Link, PageImage
from shapecrawl_schemas.records import encode
from shapecrawl_store.tables import IMAGES, PAGES, SIGHTINGS
from tests.indexer.test_service import A, started
from tests.indexer.workbench import fetch, image, page, sha, status


def command(action, host="a.example", **fields):
    return encode(topics.INDEX_COMMANDS, host, Command(action=action, subject=host, at=time.time(), **fields))


async def test_an_opt_out_is_counted_and_holds_until_another_page_names_the_url(indexer):
    result = page(await started(indexer), [A + "open"])
    result.links.append(Link(A + "shy", refusal="nofollow"))
    result.images.append(PageImage(url=A + "shy.png", refusal="noimageindex"))
    await indexer.send(result)
    task = await indexer.task()
    counts = (await indexer.progress()).counts
    assert counts["page:skipped:nofollow"] == counts["image:skipped:noimageindex"] == 1
    assert await indexer.store.count(SIGHTINGS, {}) == {}
    await indexer.send(page(task, [A + "shy"], refusal="noindex"))
    assert (await indexer.task()).url == A + "shy"
    assert (await indexer.row(A + "open")).reason == "noindex"


async def test_patterns_bound_a_crawl_and_may_change(indexer):
    task = await started(indexer, include=["/docs/"], exclude=["*.gif$", "/old/"])
    await indexer.send(page(task, [A + "docs/1", A + "docs/old/2", A + "blog"], [A + "a.png", A + "b.gif"]))
    assert set(await indexer.tasks(2)) == {A + "docs/1", A + "a.png"}
    await indexer.configure(exclude=["*.gif$"])
    assert set(await indexer.tasks(2)) == {A + "docs/old/2", A + "blog"}


async def test_sitemaps_are_found_from_a_seed_and_their_images_are_sighted(indexer):
    task = await started(indexer, sitemaps=True)
    assert task.ask_sitemaps
    await indexer.send(page(task, fetch=fetch(sitemaps=["http://cdn.example/map.xml"])))
    tasks = await indexer.tasks(2)
    sitemap = page(tasks["http://cdn.example/map.xml"], [A + "orphan", "http://b.example/"], kind="sitemap")
    sitemap.images.append(PageImage(url=A + "i.png", page=A + "orphan"))
    await indexer.send(sitemap, page(tasks[A + "sitemap.xml"], [A + "from-an-error-page"]))
    tasks = await indexer.tasks(2)
    assert set(tasks) == {A + "orphan", A + "i.png"}
    await indexer.send(image(tasks[A + "i.png"], "i"))
    assert (await indexer.listed())[sha("i")].pages == [A + "orphan"]
    assert (await indexer.progress()).errors == 0


async def test_two_urls_that_redirect_to_each_other_are_a_counted_loop(indexer):
    await indexer.send(status(await started(indexer), "redirected", location=A + "b"))
    await indexer.send(status(await indexer.task(), "redirected", location=A))
    assert (await indexer.progress()).counts["page:failed:redirect_loop"] == 1


async def test_duplicates_are_recognised_but_not_pages_with_other_images(indexer):
    names = ("same", "near", "far", "other-image", "alias")
    original = {"text": "Words", "simhash": "0123456789abcdef"}
    await indexer.send(page(await started(indexer), [A + name for name in names], **original))
    tasks = await indexer.tasks(5)
    await indexer.send(
        page(tasks[A + "same"], **original),
        page(tasks[A + "near"], text="Words, again", simhash="1123556789abcdee"),
        page(tasks[A + "far"], text="Others", simhash="0123ffffffffffff"),
        page(tasks[A + "other-image"], images=[A + "i.png"], **original),
        page(tasks[A + "alias"], canonical=A + "far"),
    )
    assert [(await indexer.row(A + name)).duplicate_of for name in names] == [A, A, None, None, A + "far"]


async def test_everything_can_be_paused_and_a_host_slowed(indexer):
    await indexer.configure(ALL_CRAWLS, state="paused")
    await indexer.configure()
    await indexer.seed(A)
    await indexer.publish(command("slow", delay=7))
    await indexer.tasks(0)
    await indexer.configure(ALL_CRAWLS)
    assert (await indexer.task()).delay == 7


async def test_a_purge_removes_what_only_that_host_gave_and_a_replay_brings_nothing_back(indexer):
    other = "http://b.example/"
    await indexer.configure()
    await indexer.seed(A, other)
    tasks = await indexer.tasks(2)
    pages = (
        page(tasks[A], images=[A + "own.png", A + "both.png"]),
        page(tasks[other], images=[other + "both.png"]),
    )
    await indexer.send(*pages)
    images = [image(task, url.rpartition("/")[2]) for url, task in (await indexer.tasks(3)).items()]
    await indexer.send(*images)
    await indexer.store.blobs.put({sha("own.png"): b"own.png"})
    assert len(await indexer.listed()) == 2

    await indexer.publish(command("purge"))
    await indexer.publish(command("unblock"))
    await indexer.seed(A)
    await indexer.send(*pages, *images)

    assert {key: seen.urls for key, seen in (await indexer.listed()).items()} == {
        sha("both.png"): [other + "both.png"]
    }
    assert await indexer.store.count(IMAGES, {}) == await indexer.store.count(PAGES, {}) == {(): 1}
    assert await indexer.store.blobs.get(sha("own.png")) is None
    progress = await indexer.progress()
    assert (progress.fetched, progress.images, progress.queued) == (1, 1, 1)
