"""What an image lacks. No I/O.

Jobs for the models are planned even while the models are off. So turning them on needs no look at the images.
"""

import hashlib
from collections.abc import Iterator, Sequence

from shapecrawl_runtime.bus.partitioning import slot_of
from shapecrawl_schemas.crawls import CrawlConfig, Reprocess
from shapecrawl_schemas.detections import ANY_FACE_DETECTOR
from shapecrawl_schemas.images import may_be_photograph
from shapecrawl_schemas.jobs import WORKER_OF, JobName
from shapecrawl_store.tables import ImageRow, JobRow, job_id

Need = tuple[JobName, str]


def job_row(sha256: str, need: Need, now: float, *, urgent: bool = False, request: str = "") -> JobRow:
    job, version = need
    row_id = job_id(sha256, job, version)
    return JobRow(row_id, sha256, slot_of(sha256), job, WORKER_OF[job], version, now, urgent, request)


def subject_key(config: CrawlConfig) -> str:
    """Stands in for an image's hash in the job that embeds this revision's subject."""
    return hashlib.sha256(f"{config.name} {config.revision}".encode()).hexdigest()


def of_listed(image: ImageRow) -> Iterator[Need]:
    """What every listed image gets unasked."""
    if image.embedding is None:
        yield "embedding", ""
    if _lacks_subject(image, image.outlines):
        yield "subject", image.outlines


def of_reprocessed(image: ImageRow, request: Reprocess, model: str | None) -> Iterator[Need]:
    """`model` is the one that makes embeddings, or None while the models are off."""
    if request.embeddings and (image.embedding is None or image.embedding.model != model):
        yield "embedding", ""
    if missing := missing_detectors(image, request.detectors):
        yield "detectors", " ".join(missing)
    level = request.outlines
    if level is None:
        if model and request.embeddings and _lacks_subject(image, image.outlines):
            yield "subject", image.outlines
    elif not may_be_photograph(image.shapes):
        return
    elif model and level != "fast":
        if image.subject != level:
            yield "subject", level
    elif image.subject or image.outlines != level:
        yield "outlines", level


def missing_detectors(image: ImageRow, wanted: Sequence[str]) -> list[str]:
    ran = {*image.detectors, image.face_detector, *(found.detector for found in image.objects)}
    if image.face_detector:
        ran.add(ANY_FACE_DETECTOR)
    return sorted(set(wanted) - ran)


def _lacks_subject(image: ImageRow, level: str) -> bool:
    """A better outline is never replaced by a worse one unasked."""
    return level != "fast" and image.subject not in (level, "best") and may_be_photograph(image.shapes)
