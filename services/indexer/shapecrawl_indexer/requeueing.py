"""Queueing a known URL once more, after its record became a dead letter.

The row keeps its kind, depth and origin, and a URL without a row is ignored, so no crawl grows by it.
A command names the visit that it is to start, so a second copy finds that visit under way or past.
"""

from collections.abc import Sequence
from dataclasses import replace

from shapecrawl_indexer.guide import Guide
from shapecrawl_indexer.owner import Desk
from shapecrawl_indexer.visits import waiting_queue
from shapecrawl_runtime.crawls import Crawls
from shapecrawl_schemas.crawls import Command
from shapecrawl_store.tables import URLS, UrlRow, url_id


async def requeue(commands: Sequence[Command], desk: Desk, crawls: Crawls) -> None:
    asked = {
        (url_id(visit.crawl, visit.url), visit.number, command.subject)
        for command in commands
        if (visit := command.visit) and visit.crawl not in crawls.deleted
    }
    if not asked:
        return
    rows = await desk.ledger.store.get(URLS, {row_id for row_id, _, _ in asked})
    await desk.ledger.change(
        [
            (row, _queued(row, await desk.admission.guide(crawls.current(row.crawl))))
            for row in rows.values()
            if (row.id, row.visit, row.host) in asked and row.queue in ("resting", "revisits", "retry")
        ]
    )


def _queued(row: UrlRow, guide: Guide) -> UrlRow:
    # Without validators, or the fetcher would only answer that nothing has changed.
    new = replace(row, etag=None, last_modified=None, body_hash=None, priority=0)
    if row.state in ("failed", "queued"):
        new = replace(new, state="queued", reason="", detail="")
        new = guide.ranked(new) if guide.steers else new
    else:
        # What is held stays meanwhile, and the visit does not wait for the budget of revisits.
        new.ahead = True
    return replace(new, queue=waiting_queue(new))
