"""Carrying out what operators send on `index.commands`.

A command may come twice. One about a host, an image or a review counts only if it is later than the last
that was applied. A requeue names the visit that it is to start, so a second copy finds that visit under way
or past. It ignores a URL without a row, so no crawl grows by a replay.
"""

from collections.abc import Sequence
from dataclasses import replace

from shapecrawl_indexer.content.purge import purge_host
from shapecrawl_indexer.content.removals import obey_removal
from shapecrawl_indexer.enrichment.planning import note_reprocessing
from shapecrawl_indexer.focused.scorer import LinkScorer
from shapecrawl_indexer.frontier import host_health, pace
from shapecrawl_indexer.frontier.crawl_db import CrawlDb
from shapecrawl_indexer.jobs.rank import note_request
from shapecrawl_indexer.partition_state import Components
from shapecrawl_indexer.urls import transitions
from shapecrawl_indexer.watches.changes import change_watch
from shapecrawl_runtime.service.crawl_configs import CrawlConfigs
from shapecrawl_schemas.access import Grant
from shapecrawl_schemas.base import DEFAULT_CRAWL
from shapecrawl_schemas.crawls import Command
from shapecrawl_schemas.records import BadRecord
from shapecrawl_store.interface import AtMost, Store
from shapecrawl_store.tables import IMAGES, REVIEWS, URLS, ReviewRow, UrlRow, url_id
from shapecrawl_store.tables.access import AUDIT, TOKENS, AuditRow, TokenRow


async def obey(command: Command, crawl_db: CrawlDb, crawls: CrawlConfigs) -> None:
    """Any command but one that requeues a URL, since those come in batches."""
    store = crawl_db.store
    if command.reprocess:
        await note_reprocessing(store, command, command.reprocess)
    elif command.action == "review" and command.withdraw:
        await store.delete(REVIEWS, {"id": command.subject, "at": AtMost(command.at)})
    elif command.deed and command.by:
        entry = AuditRow(command.subject, command.at, command.by, command.deed, command.deed.crawl)
        await store.insert(AUDIT, [entry])
    elif command.deed:
        raise BadRecord("an entry for the audit log needs `by`")
    elif command.token:
        await _change_token(store, command, command.token.grant)
    elif command.watch:
        await change_watch(store, command, command.watch.watch)
    elif command.action == "review":
        await _keep_review(store, command)
    elif command.image:
        await obey_removal(store, command, {*crawls.known, DEFAULT_CRAWL})
    elif command.action != "rank":
        await _obey_for_host(command, crawl_db)
    elif command.subject not in crawls.deleted:
        await note_request(store, command)


async def _change_token(store: Store, command: Command, grant: Grant | None) -> None:
    known = (await store.get(TOKENS, [command.subject])).get(command.subject)
    if not known or known.commanded_at < command.at:
        await store.put(TOKENS, [TokenRow(command.subject, command.at, grant.digest if grant else "", grant)])


async def _obey_for_host(command: Command, crawl_db: CrawlDb) -> None:
    await crawl_db.hosts.load([command.subject])
    host = crawl_db.hosts[command.subject]
    if command.at <= host.commanded_at:
        return  # A replay.
    match command.action:
        case "block":
            host = replace(host, blocked=True)
        case "unblock":
            host = pace.unblocked(host, command.at)
        case "slow" if command.at_once:
            host = replace(host, at_once=command.at_once)
            crawl_db.hosts.forget_turn(host.id)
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
            await crawl_db.forget_host(host.id)
    crawl_db.hosts.set(replace(host, commanded_at=command.at))


async def _keep_review(store: Store, command: Command) -> None:
    """Unless it is a replay, or its image has left."""
    if command.review is None:
        raise BadRecord("the command holds no review")
    earlier = (await store.get(REVIEWS, [command.subject])).get(command.subject)
    if (not earlier or earlier.at < command.at) and await store.count(IMAGES, {"id": command.subject}):
        await store.put(REVIEWS, [ReviewRow(command.subject, command.review, command.at)])


async def requeue(commands: Sequence[Command], parts: Components, crawls: CrawlConfigs) -> None:
    """Also takes seeds back."""
    store = parts.crawl_db.store
    if rows := await _rows_named([one for one in commands if one.withdraw], store, crawls):
        await parts.crawl_db.change([(row, transitions.unseeded(row)) for row in rows])
    if rows := await _rows_named([one for one in commands if not one.withdraw], store, crawls):
        await parts.crawl_db.change(
            [
                (row, _queued(row, await parts.admission.scorer(crawls.current(row.crawl))))
                for row in rows
                if row.queue in transitions.BETWEEN_VISITS
            ]
        )


async def _rows_named(commands: Sequence[Command], store: Store, crawls: CrawlConfigs) -> list[UrlRow]:
    """Those whose visit has not moved on."""
    asked = {
        (url_id(visit.crawl, visit.url), visit.number, command.subject)
        for command in commands
        if (visit := command.visit) and visit.crawl not in crawls.deleted
    }
    if not asked:
        return []
    rows = await store.get(URLS, {row_id for row_id, _, _ in asked})
    return [row for row in rows.values() if (row.id, row.visit, row.host) in asked]


def _queued(row: UrlRow, scorer: LinkScorer) -> UrlRow:
    if row.state not in ("failed", "queued"):
        return transitions.sent_ahead(row)
    row = transitions.queued_again(row)
    return scorer.ranked(row) if scorer.steers else row
