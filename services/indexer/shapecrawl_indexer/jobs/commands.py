"""What operators ask about a host.

Keeping what reviewers say of the faces that were found.

Queueing a known URL once more, after its record became a dead letter.

The row keeps its kind, depth and origin, and a URL without a row is ignored, so no crawl grows by it.
A command names the visit that it is to start, so a second copy finds that visit under way or past.
"""

from collections.abc import Sequence
from dataclasses import replace

from shapecrawl_indexer.content.purge import purge_host
from shapecrawl_indexer.focused.scorer import LinkScorer
from shapecrawl_indexer.frontier import host_health
from shapecrawl_indexer.frontier.crawl_db import CrawlDb
from shapecrawl_indexer.partition_state import Components
from shapecrawl_indexer.urls.transitions import waiting_queue
from shapecrawl_runtime.service.crawl_configs import CrawlConfigs
from shapecrawl_schemas.crawls import Command
from shapecrawl_schemas.records import BadRecord
from shapecrawl_store.interface import Store
from shapecrawl_store.tables import IMAGES, REVIEWS, URLS, ReviewRow, UrlRow, url_id


async def obey(command: Command, crawl_db: CrawlDb) -> None:
    await crawl_db.hosts.load([command.subject])
    host = crawl_db.hosts[command.subject]
    if command.at <= host.commanded_at:
        return  # A replay.
    match command.action:
        case "block":
            host = replace(host, blocked=True)
        case "unblock":
            host = replace(host, blocked=False, failures=0, held_until=0, held_for="")
        case "slow":
            host = replace(host, least_delay=command.delay)
            crawl_db.hosts.forget_turn(host.id)
        case "purge":
            # The marker goes first, so that no file arrives behind the purge's back.
            host = replace(host, blocked=True, purged_at=command.at, answers=[], ailing_since=0)
            host = host_health.after_access(host, command.at)
            crawl_db.hosts.set(host)
            await crawl_db.save()
            await purge_host(crawl_db.store, host.id)
            crawl_db.outdated = True
    crawl_db.hosts.set(replace(host, commanded_at=command.at))


async def keep_review(store: Store, command: Command) -> None:
    """Unless it is a replay, or its image has left."""
    if command.review is None:
        raise BadRecord("the command holds no review")
    earlier = (await store.get(REVIEWS, [command.subject])).get(command.subject)
    if (not earlier or earlier.at < command.at) and await store.count(IMAGES, {"id": command.subject}):
        await store.put(REVIEWS, [ReviewRow(command.subject, command.review, command.at)])


async def requeue(commands: Sequence[Command], desk: Components, crawls: CrawlConfigs) -> None:
    asked = {
        (url_id(visit.crawl, visit.url), visit.number, command.subject)
        for command in commands
        if (visit := command.visit) and visit.crawl not in crawls.deleted
    }
    if not asked:
        return
    rows = await desk.crawl_db.store.get(URLS, {row_id for row_id, _, _ in asked})
    await desk.crawl_db.change(
        [
            (row, _queued(row, await desk.admission.scorer(crawls.current(row.crawl))))
            for row in rows.values()
            if (row.id, row.visit, row.host) in asked and row.queue in ("resting", "revisits", "retry")
        ]
    )


def _queued(row: UrlRow, scorer: LinkScorer) -> UrlRow:
    # Without validators, or the fetcher would only answer that nothing has changed.
    new = replace(row, etag=None, last_modified=None, body_hash=None, priority=0)
    if row.state in ("failed", "queued"):
        new = replace(new, state="queued", reason="", detail="")
        new = scorer.ranked(new) if scorer.steers else new
    else:
        # What is held stays meanwhile, and the visit does not wait for the budget of revisits.
        new.ahead = True
    return replace(new, queue=waiting_queue(new))
