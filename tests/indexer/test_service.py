import asyncio
import time

import pytest

from shapecrawl_control.completion import wait_for_pass
from shapecrawl_control.progress import held_hosts
from shapecrawl_schemas import topics
from shapecrawl_schemas.crawls import Command
from shapecrawl_schemas.records import decode, encode
from shapecrawl_schemas.urls import UrlEvent
from tests.indexer.workbench import fetch, image, page, sha, status

A = "http://a.example/"


async def started(indexer, **settings):
    await indexer.configure(**settings)
    await indexer.seed(A)
    return await indexer.task()


async def test_a_result_is_applied_once_however_often_it_comes(indexer):
    task = await started(indexer)
    result = page(task, [A, A + "1"], [A + "i.png"])
    await indexer.send(result, result)
    await indexer.send(result, page(task, [A + "late"]))
    assert set(await indexer.tasks(2)) == {A + "1", A + "i.png"}
    row = await indexer.row(A)
    assert (row.state, row.visit, row.visits) == ("fetched", 1, 1)
    assert row.due > time.time()
    progress = await indexer.progress()
    assert (progress.fetched, progress.queued) == (1, 2)


async def test_only_the_last_part_closes_a_visit(indexer):
    task = await started(indexer)
    await indexer.send(page(task, [A + "1"], last=False))
    assert (await indexer.row(A)).state == "queued"
    await indexer.send(page(task, [A + "2"], part=1))
    assert set(await indexer.tasks(2)) == {A + "1", A + "2"}


async def test_skipped_links_are_let_in_when_the_bounds_widen(indexer):
    task = await started(indexer, max_depth=0)
    await indexer.send(page(task, [A + "deep", "http://b.a.example/"], ["http://cdn.example/i.png"]))
    assert set(await indexer.tasks(1)) == {"http://cdn.example/i.png"}
    counts = (await indexer.progress()).counts
    assert counts["page:skipped:too_deep"] == counts["page:skipped:outside_scope"] == 1
    await indexer.configure(scope="domain")
    assert set(await indexer.tasks(2)) == {A + "deep", "http://b.a.example/"}


async def test_a_seeds_redirect_extends_the_scope_and_a_loop_ends(indexer):
    task = await started(indexer)
    await indexer.send(status(task, "redirected", location="http://www.a.example/"))
    await indexer.send(page(await indexer.task(), ["http://www.a.example/1"]))
    task = await indexer.task()
    await indexer.send(status(task, "redirected", location=task.url + "?utm_source=x"))
    task = await indexer.task()
    assert task.url == "http://www.a.example/1?utm_source=x"
    await indexer.send(status(task, "redirected", location=task.url))
    assert (await indexer.row(task.url)).reason == "redirect_loop"


async def test_max_pages_is_exact_and_failures_do_not_use_it_up(indexer):
    task = await started(indexer, max_pages=2)
    await indexer.send(page(task, [A + str(number) for number in range(9)]))
    await indexer.send(status(await indexer.task(), "gone", reason="not_found", fetch=fetch(404)))
    await indexer.send(page(await indexer.task(), images=[A + "i.png"]))
    assert (await indexer.task()).kind == "image"


async def test_retries_are_bounded_and_a_new_seed_tries_again(indexer):
    task = await started(indexer)
    for _ in range(2):
        await indexer.send(status(task, "failed", reason="connect", retry=True))
        task = await indexer.task()
    await indexer.send(status(task, "failed", reason="connect", retry=True))
    assert (await indexer.row(A)).state == "failed"
    await indexer.tasks(0)
    await indexer.seed(A)
    assert (await indexer.task()).visit == 3


async def test_a_host_that_asks_for_time_is_left_alone_also_after_a_restart(indexer):
    task = await started(indexer)
    later = time.time() + 3600
    await indexer.send(status(task, "failed", reason="throttled", retry=True, not_before=later))
    await indexer.stop()
    await indexer.start()
    await indexer.seed(A)
    await indexer.tasks(0)
    assert [(host.id, host.held_until) for host in await held_hosts(indexer.store, time.time())] == [
        ("a.example", later)
    ]
    await asyncio.wait_for(wait_for_pass(indexer.store, indexer.bus, indexer.settings, "default"), 10)


async def test_a_lost_task_is_issued_again_under_its_number(indexer):
    task = await started(indexer)
    await indexer.stop()
    indexer.settings.lease = 0.5
    await indexer.start()
    after_restart = await indexer.task()
    after_lease = await indexer.task()
    assert task.visit == after_restart.visit == after_lease.visit == 0


async def test_the_crawl_delay_travels_with_tasks_and_narrows_the_window(indexer):
    task = await started(indexer)
    await indexer.send(page(task, [A + str(number) for number in range(9)], fetch=fetch(crawl_delay=2)))
    assert {task.delay for task in (await indexer.tasks(2)).values()} == {2}


async def test_paused_crawls_and_blocked_hosts_get_no_tasks(indexer):
    def command(action):
        return encode(
            topics.INDEX_COMMANDS, "a.example", Command(action=action, subject="a.example", at=time.time())
        )

    await indexer.configure(state="paused")
    await indexer.seed(A)
    await indexer.publish(command("block"))
    await indexer.configure()
    await indexer.tasks(0)
    await indexer.publish(command("unblock"))
    assert (await indexer.task()).url == A


async def test_an_image_is_one_record_with_all_its_urls_and_pages(indexer):
    task = await started(indexer)
    await indexer.send(page(task, [A + "2"], [A + "old.png"]))
    tasks = await indexer.tasks(2)
    await indexer.send(
        page(tasks[A + "2"], [A + "download"], [A + "copy.png"]),
        status(tasks[A + "old.png"], "redirected", location=A + "new.png"),
    )
    await indexer.send(*(image(task, "logo") for task in (await indexer.tasks(3)).values()))
    listed = await indexer.listed()
    assert list(listed) == [sha("logo")]
    assert listed[sha("logo")].urls == [A + name for name in ("copy.png", "download", "new.png", "old.png")]
    assert listed[sha("logo")].pages == [A, A + "2"]
    last = decode(topics.IMAGES_INDEXED, (await indexer.published(topics.IMAGES_INDEXED))[-1])
    assert last.pages == [A, A + "2"]
    assert f"alt of {A}old.png" in last.text


async def test_an_added_file_that_changed_leaves_a_tombstone(indexer):
    file = UrlEvent(url="file:///pictures/a.png")
    first = image(file, "first")
    await indexer.send(first)
    assert list(await indexer.listed()) == [sha("first")]
    await indexer.send(image(file, "second"))
    await indexer.send(first)
    assert list(await indexer.listed()) == [sha("second")]
    latest = {record.key.decode(): record.value for record in await indexer.published(topics.IMAGES_INDEXED)}
    assert latest[sha("first")] is None


async def test_an_image_that_is_traced_again_is_announced_again(indexer):
    for width in (40, 41):
        await indexer.send(image(UrlEvent(url="file:///a.png"), "same").model_copy(update={"width": width}))
        await indexer.listed()
        assert (
            decode(topics.IMAGES_INDEXED, (await indexer.published(topics.IMAGES_INDEXED))[-1]).width == width
        )


async def test_a_record_that_makes_no_sense_is_a_dead_letter_and_spares_its_batch(indexer):
    task = await started(indexer)
    await indexer.send(
        status(UrlEvent(url="not a URL"), "discovered"), page(UrlEvent(url=A)), page(task, [A + "1", "junk"])
    )
    assert (await indexer.task()).url == A + "1"
    assert len(await indexer.published(topics.DEAD_LETTERS)) == 2


async def test_an_indexer_issues_nothing_while_the_group_does_not_vouch_for_it(indexer):
    task = await started(indexer)
    indexer.stage.vouched_for = False
    await indexer.tasks(0)
    await indexer.send(page(task, [A + "1"]))
    await indexer.tasks(0)
    indexer.stage.vouched_for = True
    assert (await indexer.task()).url == A + "1"


@pytest.mark.parametrize(("settings", "seconds"), [({}, 0.6), ({"topic": "cats", "focus": 100}, 0.25)])
async def test_results_gather_for_less_long_while_they_steer(indexer, settings, seconds):
    await indexer.configure(**settings)
    await indexer.seed(*(f"http://h{number}.test/" for number in range(80)))
    await indexer.tasks(80)
    await asyncio.sleep(0.1)
    await indexer.configure("another")  # A lone record after a pause, as when results come slowly.
    assert indexer.stage.linger() == seconds
