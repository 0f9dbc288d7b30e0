"""Holding a fetched image back until its embedding has come, and then keeping or dropping it.

Until its verdict an image has neither a resolution nor a row of its own, so nothing can list it, and each
crawl judges for itself. A verdict is a result like any other: the one that was held back, or `filtered`.
"""

import math
import time
from collections.abc import Awaitable, Callable, Sequence

from shapecrawl_indexer.content.image_rows import JudgedImage
from shapecrawl_indexer.enrichment.needs import job_row
from shapecrawl_indexer.focused.scorer import LinkScorer
from shapecrawl_indexer.frontier.crawl_db import CrawlDb
from shapecrawl_indexer.sight.rules import Eye, Eyes
from shapecrawl_indexer.sight.sampling import Sampler
from shapecrawl_indexer.urls import transitions
from shapecrawl_indexer.urls.transitions import Result
from shapecrawl_runtime.cache import BoundedCache
from shapecrawl_schemas.crawls import CrawlConfig
from shapecrawl_schemas.images import ExtractedShapes
from shapecrawl_schemas.jobs import Embedding
from shapecrawl_schemas.pages import JUDGING_FAILED, OFF_TOPIC, UNJUDGED
from shapecrawl_schemas.sight import LEAST_SCORE
from shapecrawl_schemas.urls import UrlStatus
from shapecrawl_store.interface import Change, In
from shapecrawl_store.tables import IMAGES, JOBS, URLS, UrlRow, job_id, url_id
from shapecrawl_store.tables.sight import UNJUDGED_IMAGES, UnjudgedRow

_BATCH = 50
_REMEMBERED = 2000


class Judge:
    def __init__(self, crawl_db: CrawlDb, scorer_of: Callable[[CrawlConfig], Awaitable[LinkScorer]]) -> None:
        self.eyes = Eyes()
        self.sampler = Sampler(crawl_db)
        self._crawl_db = crawl_db
        self._store = crawl_db.store
        self._scorer_of = scorer_of
        # A dropped picture leaves no row, and a site's logo may come under many URLs.
        self._embeddings: BoundedCache[str, Embedding] = BoundedCache(_REMEMBERED)

    def must_hold(self, config: CrawlConfig, row: UrlRow, result: ExtractedShapes) -> bool:
        if isinstance(result, JudgedImage):
            return False
        # While a new subject is being embedded, what was fetched for the old one waits for it.
        between = config.sight is not None and not config.sees and bool(row.judged_for)
        return between or self.eyes.of(config).must_see(row)

    async def hold(self, images: Sequence[tuple[UrlRow, ExtractedShapes]]) -> None:
        if not images:
            return
        now, pairs = time.time(), [(row, transitions.unjudged(row)) for row, _ in images]
        held = [
            UnjudgedRow(
                row.id,
                row.crawl,
                row.host,
                row.slot,
                image.sha256,
                image.model_copy(update={"visit": row.visit + 1}),
                now,
            )
            for row, image in images
        ]
        await self._store.put(UNJUDGED_IMAGES, held)
        await self._crawl_db.change(pairs)

    async def advance(
        self, config: CrawlConfig, apply: Callable[[Sequence[Result]], Awaitable[None]]
    ) -> bool:
        """One batch of the crawl's images that wait for no job. Returns whether there was one."""
        store, eye = self._store, self.eyes.of(config)
        waiting = await store.count(
            UNJUDGED_IMAGES, {"crawl": config.name, "slot": self._crawl_db.shard}, by=["id", "sha256"]
        )
        if not waiting:
            return False
        # Before the rows are read, since a job goes only after its result is in them.
        jobs = await store.get(JOBS, {job_id(sha256, "embedding", "") for _, sha256 in waiting})
        busy = {job.sha256 for job in jobs.values() if job.state != "failed" and job.urgent}
        failed = {job.sha256: job for job in jobs.values() if job.state == "failed"}
        held = await store.get(
            UNJUDGED_IMAGES, [key for key, sha256 in waiting if sha256 not in busy][:_BATCH]
        )
        if not held:
            return False
        rows = await store.get(URLS, held.keys())
        stored = await store.get(IMAGES, {one.sha256 for one in held.values()})
        results: list[Result] = []
        verdicts: list[tuple[UrlRow, bool]] = []
        for one in list(held.values()):
            row, image = rows.get(one.id), stored.get(one.sha256)
            if row is None or (row.visit, row.reason) != (one.result.visit, UNJUDGED):
                continue
            embedding = one.embedding or self._known(eye, one.sha256, image.embedding if image else None)
            if not eye.must_see(row):
                results.append(JudgedImage(**dict(one.result), embedding=embedding))
            elif embedding and (score := eye.score(embedding)) is not None:
                self._embeddings.put(one.sha256, embedding)
                results.append(_verdict(one.result, embedding, score))
                verdicts.append((row, score >= LEAST_SCORE))
            elif embedding:
                problem = f"it was embedded by {embedding.model}, and the subject by {eye.model}"
                results.append(_left_out(one.result, JUDGING_FAILED, problem))
            elif one.sha256 in failed and failed[one.sha256].asked_at >= one.at:
                problem = f"it could not be judged by sight: {failed[one.sha256].problem}"
                results.append(_left_out(one.result, JUDGING_FAILED, problem))
            else:
                await self._ask_for_embedding(held.pop(one.id))
        await self._learn(config, eye, verdicts)
        await apply(results)
        await store.delete(UNJUDGED_IMAGES, {"id": In(held.keys())})
        await self._forget_failures(failed.keys() & {one.sha256 for one in held.values()} - stored.keys())
        return True

    async def _forget_failures(self, hashes: set[str]) -> None:
        """Their URLs' rows tell of them now."""
        if hashes:
            await self._store.delete(JOBS, {"sha256": In(hashes), "state": "failed"})

    def _known(self, eye: Eye, sha256: str, stored: Embedding | None) -> Embedding | None:
        return next(
            (one for one in (stored, self._embeddings.get(sha256)) if one and one.model == eye.model), None
        )

    async def _ask_for_embedding(self, one: UnjudgedRow) -> None:
        """A stored image may have such a job already, which then goes first, or is tried again."""
        job = job_row(one.sha256, ("embedding", ""), max(time.time(), one.at), urgent=True)
        await self._store.delete(JOBS, {"id": job.id, "state": "failed"})
        await self._store.insert(JOBS, [job])
        await self._store.update(JOBS, [Change(job.id, {"urgent": True})])

    async def _learn(self, config: CrawlConfig, eye: Eye, verdicts: Sequence[tuple[UrlRow, bool]]) -> None:
        if not verdicts:
            return
        await self.sampler.note(eye, verdicts)
        scorer = await self._scorer_of(config)
        pages = await self._store.get(URLS, {url_id(row.crawl, row.page or "") for row, _ in verdicts})
        for row, wanted in verdicts:
            if page := pages.get(url_id(row.crawl, row.page or "")):
                scorer.judged(page, wanted=wanted)


def _verdict(result: ExtractedShapes, embedding: Embedding, score: float) -> Result:
    if score >= LEAST_SCORE:
        return JudgedImage(**dict(result), embedding=embedding, score=score)
    shown = math.floor(score * 100) / 100  # Not rounded up to the score that would have kept it.
    detail = f"by sight it scores {shown:.2f} for the crawl's subject, and {LEAST_SCORE} is needed"
    return _left_out(result, OFF_TOPIC, detail)


def _left_out(result: ExtractedShapes, reason: str, detail: str) -> UrlStatus:
    fetch = result.fetch
    return UrlStatus(
        **result.reference(), outcome="filtered", reason=reason, detail=detail, at=fetch.at, fetch=fetch
    )
