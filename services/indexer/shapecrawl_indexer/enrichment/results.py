"""Storing what jobs found.

A result counts only while its job's row is there, and is written only into an image's row that exists. So a
repeat changes nothing, and a result that comes after its image was removed leaves nothing behind.
"""

from collections.abc import Sequence

from shapecrawl_indexer.content.marks import Marks
from shapecrawl_indexer.watches import news
from shapecrawl_runtime.telemetry.logs import log
from shapecrawl_schemas.jobs import Enrichment
from shapecrawl_store.interface import Change, Store, Where
from shapecrawl_store.tables import IMAGES, JOBS, ImageRow, job_id
from shapecrawl_store.tables.jobs import SUBJECT_OF
from shapecrawl_store.tables.sight import UNJUDGED_IMAGES


async def apply_enrichments(store: Store, results: Sequence[Enrichment]) -> None:
    for result in results:
        row_id = job_id(result.sha256, result.job, result.version)
        its_job = {"id": row_id, "asked_at": result.asked_at}
        if not await store.count(JOBS, its_job):
            continue
        if result.aims:
            await store.update(JOBS, [Change(row_id, {"aims": result.aims})])
            continue
        image = (await store.get(IMAGES, [result.sha256])).get(result.sha256)
        fields = _fields(result, image) if image else {}
        if result.embedding:
            unjudged = await store.count(UNJUDGED_IMAGES, {"sha256": result.sha256}, by=["id"])
            changes = [
                Change(key, {"embedding": result.embedding}, {"sha256": result.sha256}) for (key,) in unjudged
            ]
            await store.update(UNJUDGED_IMAGES, changes)
        if (image and not fields) or (
            not image and not result.embedding and await _is_awaited(store, its_job, result)
        ):
            problem = result.problem[:1000] or "the result is empty"
            log.warning("job failed", job=result.job, image=result.sha256, detail=problem[:200])
            failed = {"state": "failed", "problem": problem}
            await store.update(JOBS, [Change(row_id, failed, {"asked_at": result.asked_at})])
            continue
        if image:
            await store.update(IMAGES, [Change(image.id, fields)])
            await Marks(store).dirty([image.id], announced=False)
            await news.wake(store, [image.id])
        await store.delete(JOBS, its_job)
        await news.wake(store, [result.sha256])  # Another indexer may have parked it again meanwhile.
        if result.job == "subject":
            # A better level may have been asked for while this one was out, and found its place taken.
            await Marks(store).dirty([result.sha256], announced=False)


async def _is_awaited(store: Store, its_job: Where, result: Enrichment) -> bool:
    """Whether a crawl waits for it, as its subject or to judge an image."""
    jobs = await store.find(JOBS, its_job, limit=1)
    of_subject = any(job.request.startswith(SUBJECT_OF) for job in jobs)
    return of_subject or bool(await store.count(UNJUDGED_IMAGES, {"sha256": result.sha256}))


def _fields(result: Enrichment, image: ImageRow) -> dict[str, object]:
    """Empty if the job failed."""
    if result.problem:
        return {}
    if result.job == "embedding":
        return {"embedding": result.embedding} if result.embedding else {}
    if result.job == "detectors":
        return _findings(result, image)
    shapes = {} if result.shapes is None else {"shapes": result.shapes}
    if result.job == "outlines":
        return {**shapes, "outlines": result.version, "subject": ""}
    # What a reprocessing chose stands, or the image would at once get the level that its crawl had asked for.
    asked_for_better = image.outlines == "best" and image.subject != "best"
    return {**shapes, "subject": result.version, "outlines": "best" if asked_for_better else result.version}


def _findings(result: Enrichment, image: ImageRow) -> dict[str, object]:
    """Those of other detectors stay."""
    found, ran = result.findings, result.version.split()
    if found is None:
        return {}
    others = [one for one in image.objects if one.detector not in ran]
    fields: dict[str, object] = {
        "objects": others + found.objects,
        "detectors": sorted({*image.detectors, *ran}),
    }
    if found.face_detector:
        fields |= {"faces": found.faces, "face_detector": found.face_detector}
    if result.thumbnail:
        fields |= {"thumbnail": result.thumbnail, "blurred": True, "preview": b""}
    return fields
