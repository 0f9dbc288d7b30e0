"""/api/v1/reviews"""

import time

from fastapi import Response
from pydantic import BaseModel, Field

from shapecrawl_schemas.crawls import Command
from shapecrawl_schemas.detections import MOST_DETECTIONS, Box, Review
from shapecrawl_search.api.context import IsOwner, Served
from shapecrawl_search.api.errors import Refusal, invalid
from shapecrawl_search.api.models import Card
from shapecrawl_search.api.routes.images import Hash, listed_or_missing
from shapecrawl_search.api.routing import MAY_WAIT, Asked, CrawlFilter, Limit, router_for, still_waiting
from shapecrawl_search.model.catalogue import look_up
from shapecrawl_search.retrieval import face_review
from shapecrawl_search.retrieval.searcher import Searcher
from shapecrawl_store.tables import REVIEWS

router = router_for("reviews")


class Verdict(Asked):
    wrong: list[Box] = Field(default=[], max_length=MOST_DETECTIONS)
    """The boxes of those finds that are no faces. The others count as right."""
    missed: list[Box] = Field(default=[], max_length=MOST_DETECTIONS)


class SampledImage(Card):
    review: Review | None


class Sample(BaseModel):
    images: list[SampledImage]


@router.get("")
async def get_accuracy(backend: Served, crawl: CrawlFilter = None) -> face_review.Accuracy:
    """Precision and recall of the face detector, by the reviews so far."""
    return await backend.searching(lambda it: face_review.measure(it.store, it.indexes.words, crawl or None))


@router.get("/sample")
async def get_sample(
    backend: Served, owner: IsOwner, crawl: CrawlFilter = None, limit: Limit = 100
) -> Sample:
    """Images with and without finds, in turn. A larger sample begins with the smaller one."""

    async def read(searcher: Searcher) -> Sample:
        hashes = face_review.sample(searcher.indexes.words, crawl or None, limit)
        listed, rows = await look_up(searcher.store, hashes), await searcher.store.get(REVIEWS, hashes)
        current = {
            sha256: row.review
            for sha256, row in rows.items()
            if sha256 in listed and face_review.applies(row.review, listed[sha256].image)
        }
        return Sample(
            images=[
                SampledImage.of(listed[at], owner, review=current.get(at)) for at in hashes if at in listed
            ]
        )

    return await backend.searching(read)


@router.put("/{sha256}", status_code=204, responses=MAY_WAIT)
async def review_image(sha256: Hash, verdict: Verdict, backend: Served) -> Response:
    """It replaces the image's earlier review."""
    image = (await listed_or_missing(backend.store, sha256)).image
    if not image.face_detector:
        raise Refusal(409, "No detector has looked for faces in this image.")
    found = [face.box for face in image.faces]
    if not set(verdict.wrong) <= set(found):
        raise invalid({"wrong": "Each must be the box of one of the image's faces."})
    if any(x + width > image.width or y + height > image.height for x, y, width, height in verdict.missed):
        raise invalid({"missed": f"Each must lie within the image's {image.width} x {image.height} pixels."})
    review = Review(
        detector=image.face_detector,
        right=[box for box in found if box not in verdict.wrong],
        wrong=[box for box in found if box in verdict.wrong],
        missed=verdict.missed,
    )
    applied = await backend.apply(Command(action="review", subject=sha256, at=time.time(), review=review))
    return Response(status_code=204) if applied else still_waiting()


@router.delete("/{sha256}", status_code=204, responses=MAY_WAIT)
async def withdraw_review(sha256: Hash, backend: Served) -> Response:
    """The image then counts as not reviewed."""
    await listed_or_missing(backend.store, sha256)
    applied = await backend.apply(Command(action="review", subject=sha256, at=time.time(), withdraw=True))
    return Response(status_code=204) if applied else still_waiting()
