"""Writing down the jobs that images need. A job that is already there stays as it is, so a repeat is safe."""

import time
from collections.abc import Collection, Iterable, Sequence

from shapecrawl_indexer.enrichment import needs
from shapecrawl_runtime.bus.partitioning import Shard, slot_of
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.crawls import Command, Reprocess
from shapecrawl_store.interface import Above, Change, In, NotIn, Store
from shapecrawl_store.tables import (
    IMAGES,
    JOBS,
    LISTINGS,
    REPROCESSINGS,
    RESOLUTIONS,
    ImageRow,
    JobRow,
    ReprocessingRow,
)

_BATCH = 200
# An image that was stored earlier is only being listed again, as after a migration.
_NEW_SECONDS = 3600


async def plan_for_listed(store: Store, images: Iterable[ImageRow], settings: Settings) -> None:
    now = time.time()
    rows = [
        needs.job_row(
            image.id, need, now, urgent=settings.has_models and now - image.stored_at < _NEW_SECONDS
        )
        for image in images
        for need in needs.of_listed(image)
    ]
    # Embeddings first, since they make an image findable and outlines only improve it.
    for row in rows:
        row.asked_at += 0 if row.job == "embedding" else 0.001
    await store.insert(JOBS, rows)


async def plan_detectors(store: Store, hashes: Collection[str], detectors: Sequence[str]) -> None:
    """For the images of a crawl that now asks for these."""
    now, rows = time.time(), []
    for image in (await store.get(IMAGES, hashes)).values():
        if missing := needs.missing_detectors(image, detectors):
            rows.append(needs.job_row(image.id, ("detectors", " ".join(missing)), now, urgent=True))
    await store.insert(JOBS, rows)


async def note_reprocessing(store: Store, command: Command, request: Reprocess) -> None:
    row = ReprocessingRow(command.event_id(), slot_of(command.subject), request, command.at)
    await store.insert(REPROCESSINGS, [row])


async def advance_reprocessing(store: Store, shard: Shard, settings: Settings) -> bool:
    """One batch of the oldest request. Returns whether there was one."""
    found = await store.find(REPROCESSINGS, {"planned": False, "slot": shard}, order=["at"], limit=1)
    if not found:
        return False
    row, request = found[0], found[0].request
    if not settings.has_models and (request.embeddings or request.outlines == "best"):
        problem = "the indexer's models are off; see SHAPECRAWL_MODELS"
        await store.update(REPROCESSINGS, [Change(row.id, {"planned": True, "problem": problem})])
        return True
    hashes = await _next_hashes(store, request.crawl, row.after)
    listings = (await store.get(LISTINGS, hashes)).values()
    chosen = [
        one.id
        for one in listings
        if one.live and (not request.crawl or request.crawl in one.appearances.crawls)
    ]
    model, now = settings.embedding_model if settings.has_models else None, time.time()
    jobs = [
        needs.job_row(image.id, need, now, request=row.id)
        for image in (await store.get(IMAGES, chosen)).values()
        for need in needs.of_reprocessed(image, request, model)
    ]
    if request.outlines:
        await _drop_other_outlines(store, chosen, jobs)
    await _put_unless_under_way(store, jobs)
    progress = {
        "after": hashes[-1] if hashes else row.after,
        "images": row.images + len(chosen),
        "jobs": row.jobs + len(jobs),
        "planned": len(hashes) < _BATCH,
    }
    await store.update(REPROCESSINGS, [Change(row.id, progress, {"after": row.after})])
    return True


async def _next_hashes(store: Store, crawl: str | None, after: str) -> list[str]:
    """In their order. One that the crawl has under several URLs is repeated."""
    if not crawl:
        return [
            row.id for row in await store.find(LISTINGS, {"id": Above(after)}, order=["id"], limit=_BATCH)
        ]
    where = {"crawl": crawl, "sha256": Above(after)}
    return [row.sha256 for row in await store.find(RESOLUTIONS, where, order=["sha256"], limit=_BATCH)]


async def _drop_other_outlines(store: Store, hashes: Sequence[str], jobs: Sequence[JobRow]) -> None:
    """A job for another level would undo this one."""
    kept = NotIn([job.id for job in jobs])
    await store.delete(JOBS, {"sha256": In(hashes), "job": In(["subject", "outlines"]), "id": kept})


async def _put_unless_under_way(store: Store, jobs: Sequence[JobRow]) -> None:
    """One that failed is tried again, and one that is waiting or out is only counted for this request."""
    stored = await store.get(JOBS, [job.id for job in jobs])
    same = {
        job.id
        for job in jobs
        if job.id in stored and stored[job.id].state != "failed" and stored[job.id].version == job.version
    }
    await store.update(JOBS, [Change(job.id, {"request": job.request}) for job in jobs if job.id in same])
    await store.put(JOBS, [job for job in jobs if job.id not in same])
