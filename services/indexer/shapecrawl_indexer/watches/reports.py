"""Storing what watchers report. A match's id follows from its watch, image and page, so it has one row."""

import time
from collections.abc import Mapping, Sequence

from shapecrawl_control.watches import unfinished_among
from shapecrawl_indexer.watches.news import wake
from shapecrawl_runtime.bus.partitioning import slot_of
from shapecrawl_runtime.telemetry.logs import log
from shapecrawl_schemas.watches import Call, Find, WatchReport
from shapecrawl_store.interface import AtMost, Change, In, Store
from shapecrawl_store.removals import removed_among
from shapecrawl_store.tables import LISTINGS, SIGHTINGS
from shapecrawl_store.tables.watches import MATCHES, NEWS, WATCHES, MatchRow
from shapecrawl_web.urls import host_of

GIVE_UP_SECONDS = 3 * 86_400
_LONGEST_HOLD, _LONGEST_RETRY = 600, 3600
# Parked news is woken by its image's results. This is only a safety net.
_PARKED_SECONDS = 86_400


async def apply_reports(store: Store, reports: Sequence[WatchReport]) -> None:
    for report in reports:
        if report.finds:
            await _keep(store, report.finds)
        # After the matches, so that a crash has the news looked at again.
        if report.settled:
            await store.delete(NEWS, {"id": In(report.settled)})
        if report.parked:
            await _park(store, report.parked)
        for call in report.calls:
            await _note(store, call)


async def _keep(store: Store, finds: Sequence[Find]) -> None:
    rows = await _still_true(store, finds)
    known = await store.count(MATCHES, {"id": In(rows.keys())}, by=["id"])
    new = {row.id: row for row in rows.values() if (row.id,) not in known}
    await store.insert(MATCHES, list(new.values()))
    # Another indexer may have removed the image, the page or the watch, and swept just before the insert.
    if outdated := new.keys() - (await _still_true(store, finds)).keys():
        await store.delete(MATCHES, {"id": In(outdated)})


async def _still_true(store: Store, finds: Sequence[Find]) -> dict[str, MatchRow]:
    watches = await store.get(WATCHES, {find.match.watch for find in finds})
    hashes = {find.match.sha256 for find in finds}
    listed = await store.count(LISTINGS, {"id": In(hashes), "live": True}, by=["id"])
    removed = await removed_among(store, hashes)
    shown = await store.count(SIGHTINGS, {"id": In({find.sighting for find in finds})}, by=["id"])
    rows: dict[str, MatchRow] = {}
    for find in finds:
        match, row = find.match, watches.get(find.match.watch)
        if not row or not row.watch or row.since != find.watched_since:
            continue
        if (match.sha256,) not in listed or match.sha256 in removed:
            continue
        if find.sighting and (find.sighting,) not in shown:
            continue
        hosts = host_of(match.page) if match.page else "", host_of(match.url) if match.crawl else ""
        rows[match.id] = MatchRow(
            match.id,
            row.id,
            match.sha256,
            slot_of(match.sha256),
            match.crawl or "",
            *hosts,
            match,
            match.at,
            find.shape,
            delivery="pending" if row.watch.webhook else "none",
            due=match.at,
        )
    return rows


async def _park(store: Store, parked: Mapping[str, str]) -> None:
    due, hashes = time.time() + _PARKED_SECONDS, set(parked.values())
    await store.update(NEWS, [Change(news, {"parked": image, "due": due}) for news, image in parked.items()])
    # Their results may have come since the watcher looked.
    await wake(store, hashes - await unfinished_among(store, hashes))


async def _note(store: Store, call: Call) -> None:
    row = (await store.get(MATCHES, [call.match])).get(call.match)
    watch = (await store.get(WATCHES, [row.watch])).get(row.watch) if row else None
    if not row or not watch or row.delivery != "pending" or row.attempts >= call.attempt:
        return
    now, same = time.time(), {"since": watch.since}
    if not call.problem:
        if watch.failures:
            await store.update(WATCHES, [Change(watch.id, {"failures": 0, "problem": ""}, same)])
        await store.update(MATCHES, [Change(row.id, {"delivery": "delivered", "attempts": call.attempt})])
        return
    # The whole webhook rests, and this match rests longer, so one that it always refuses blocks no other.
    hold = min(2 ** min(watch.failures, 20), _LONGEST_HOLD)
    failing = {"failures": watch.failures + 1, "held_until": now + hold, "problem": call.problem[:500]}
    await store.update(WATCHES, [Change(watch.id, failing, same)])
    retry = {"attempts": call.attempt, "due": now + min(2 ** min(call.attempt, 20), _LONGEST_RETRY)}
    await store.update(MATCHES, [Change(row.id, retry)])
    too_old = {"delivery": "pending", "watch": watch.id, "at": AtMost(now - GIVE_UP_SECONDS)}
    while stale := await store.find(MATCHES, too_old, limit=1000):
        await store.update(MATCHES, [Change(one.id, {"delivery": "failed"}) for one in stale])
        log.warning("webhook calls given up", watch=watch.id, matches=len(stale))
