"""Deciding when an answer that would take something away is believed.

It is believed when all of these hold:
- the URL's previous answer was such an answer too;
- other URLs of its host, the witnesses, have been asked since the first one;
- the host is not ailing, or has been for longer than `give_up_hours`.

Revisits may be weeks apart, so without witnesses a site that is down would lose its pages one by one.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

from shapecrawl_indexer.frontier import host_health
from shapecrawl_indexer.frontier.crawl_db import CrawlDb
from shapecrawl_indexer.recrawl.policy import LONGEST_DOUBT
from shapecrawl_indexer.urls.losses import Loss, Result, is_held, whole
from shapecrawl_indexer.urls.signatures import is_signed
from shapecrawl_runtime.service.crawl_configs import CrawlConfigs
from shapecrawl_runtime.settings import Settings
from shapecrawl_runtime.telemetry import metrics
from shapecrawl_schemas.urls import UrlStatus
from shapecrawl_store.interface import AtMost, In, NotIn
from shapecrawl_store.tables import URLS, Answer, UrlRow, url_id
from shapecrawl_web.image_urls import is_inline

_WITNESSES, _WITNESSES_OF_ANOTHER_KIND = 6, 2


class Doubts:
    def __init__(self, crawl_db: CrawlDb, crawls: CrawlConfigs, settings: Settings) -> None:
        self._crawl_db = crawl_db
        self._crawls = crawls
        self._settings = settings
        self._patience = settings.give_up_hours * 3600

    def hear(self, row: UrlRow, result: Result, loss: Loss | None, now: float) -> None:
        """Count the answer toward its host's health."""
        answer = _answer(row, result, loss, now)
        if answer is None or is_inline(row.url):
            return
        repeated = bool(row.missing or row.reason or row.failures)
        hosts = self._crawl_db.hosts
        host = host_health.with_answer(
            hosts[row.host], answer, repeated=repeated, forget_before=now - 2 * self._patience
        )
        if answer.loss and host.ailing_since and not self._is_given_up(row, now):
            before, host = host, host_health.backed_off(host, now, self._settings.retry_delay)
            metrics.BACKOFFS.labels(host_health.AILING).inc(host is not before)
        hosts.set(host)

    async def believes(self, row: UrlRow, answering: Collection[str], now: float) -> bool:
        """Whether the row's latest loss is confirmed. `answering` are the rows whose visits close with it."""
        if not row.missing:
            return False
        if self._is_given_up(row, now):
            return True
        if host_health.ails(self._crawl_db.hosts[row.host], row.kind):
            return False
        return not await self._unheard_witnesses(row, answering)

    async def may_have_expired(self, row: UrlRow) -> bool:
        """Whether a signed image URL has yet to be tried as its page writes it since its first bad answer."""
        if row.kind != "image" or not row.page or not is_held(row):
            return False
        if row.outdated_task:
            return True
        if not row.signed_at and not is_signed(row.url):
            return False
        key = url_id(row.crawl, row.page)
        page = (await self._crawl_db.store.get(URLS, [key])).get(key)
        if page is None or page.queue in ("outside", "aside"):
            return False
        return not row.missing or max(row.signed_at, page.visited_at or 0) <= row.missing_since

    def hasten(self, rows: Sequence[UrlRow]) -> None:
        """What an ailing host failed to give is asked for again soon. The rows are still to be written."""
        for row in rows:
            if is_held(row) and row.reason and self._crawl_db.hosts[row.host].ailing_since:
                row.due = min(row.due, self._soonest(row, LONGEST_DOUBT))

    async def call_witnesses(self, doubted: Sequence[UrlRow], now: float) -> None:
        by_age = sorted(doubted, key=lambda row: row.missing_since)
        for row in {(row.crawl, row.host, row.kind): row for row in by_age}.values():
            resting = [one for one in await self._unheard_witnesses(row, ()) if one.queue == "resting"]
            await self._crawl_db.change(
                [(one, replace(one, due=min(one.due, max(now, self._soonest(one))))) for one in resting]
            )

    def _soonest(self, row: UrlRow, wait: float = 0) -> float:
        return (row.visited_at or 0) + max(wait, self._crawls.current(row.crawl).settings.min_revisit)

    def _is_given_up(self, row: UrlRow, now: float) -> bool:
        since = self._crawl_db.hosts[row.host].ailing_since
        return since > 0 and now - since >= self._patience

    async def _unheard_witnesses(self, row: UrlRow, answering: Collection[str]) -> list[UrlRow]:
        kind = "image" if row.kind == "image" else "page"
        answers = self._crawl_db.hosts[row.host].answers
        heard = [one for one in answers if one.at >= row.missing_since and one.url_id != row.id]
        wanted = _WITNESSES - sum(one.kind == kind for one in heard)
        where = {
            "crawl": row.crawl,
            "queue": In(["resting", "revisits", "leased", "retry"]),
            "host": row.host,
            "state": "fetched",
            "missing": False,
            "visited_at": AtMost(row.missing_since),
            "id": NotIn([row.id, *answering, *(one.url_id for one in heard)]),
        }
        witnesses = await self._crawl_db.store.find(URLS, {**where, "kind": kind}, limit=wanted)
        if len(witnesses) < wanted and all(one.loss for one in heard):
            others = {**where, "kind": "page" if kind == "image" else "image"}
            limit = _WITNESSES_OF_ANOTHER_KIND - sum(one.kind != kind for one in heard)
            witnesses += await self._crawl_db.store.find(URLS, others, limit=limit)
        return witnesses


def _answer(row: UrlRow, result: Result, loss: Loss | None, now: float) -> Answer | None:
    if not is_held(row):
        return None
    if loss:
        return Answer(row.id, row.kind, now, loss.lost, loss.instead)
    if not isinstance(result, UrlStatus) or result.outcome in ("unchanged", "redirected"):
        return Answer(row.id, row.kind, now)
    if result.outcome == "failed" and result.reason != "robots_unavailable":
        return Answer(row.id, row.kind, now, whole(row))
    return None
