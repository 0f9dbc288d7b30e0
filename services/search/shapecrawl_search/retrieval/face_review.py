"""The sample that a reviewer steps through, and what their marks say about the detector.

Faces may be rare, so half the sample is images with finds and half is images without. Each half then
counts by how many images it stands for.
"""

import itertools
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass

from shapecrawl_schemas.detections import Review
from shapecrawl_search.index.text_index import WordIndex
from shapecrawl_search.model.catalogue import ListedImage, look_up
from shapecrawl_search.model.query import Filters
from shapecrawl_store.interface import Store, scan
from shapecrawl_store.tables import REVIEWS, ImageRow, ReviewRow


@dataclass(frozen=True)
class Accuracy:
    examined: int
    """Images in which a detector has looked for faces."""
    reviewed: int
    right: int
    wrong: int
    missed: int
    precision: float | None
    recall: float | None
    """None until images of both kinds have been reviewed, if there are both."""


def sample(words: WordIndex, crawl: str | None, size: int) -> list[str]:
    halves = (words.sample(filters, size) for filters in _halves(crawl))
    return [sha256 for pair in itertools.zip_longest(*halves) for sha256 in pair if sha256][:size]


def applies(review: Review, image: ImageRow) -> bool:
    """Not once another detector's finds have replaced those that were judged."""
    judged = sorted([*review.right, *review.wrong])
    return review.detector == image.face_detector and judged == sorted(face.box for face in image.faces)


async def reviewed_images(store: Store, crawl: str | None) -> AsyncIterator[tuple[ListedImage, ReviewRow]]:
    async for rows in scan(store, REVIEWS, size=200):
        listed = await look_up(store, [row.id for row in rows])
        for row in rows:
            if row.id in listed and crawl in (None, *listed[row.id].appearances.crawls):
                yield listed[row.id], row


async def measure(store: Store, words: WordIndex, crawl: str | None) -> Accuracy:
    with_finds, without = map(words.count, _halves(crawl))
    found = reviewed_images(store, crawl)
    return accuracy(
        [row.review async for one, row in found if applies(row.review, one.image)], with_finds, without
    )


def accuracy(reviews: Sequence[Review], with_finds: int, without: int) -> Accuracy:
    right, wrong, missed = (
        sum(len(getattr(one, name)) for one in reviews) for name in ("right", "wrong", "missed")
    )
    images, seen = {True: with_finds, False: without}, Counter(map(_has_finds, reviews))
    found = faces = 0.0
    for review in reviews:
        weight = images[_has_finds(review)] / seen[_has_finds(review)]
        found += weight * len(review.right)
        faces += weight * (len(review.right) + len(review.missed))
    covered = all(seen[half] for half, count in images.items() if count)
    precision = right / (right + wrong) if right + wrong else None
    recall = found / faces if faces and covered else None
    return Accuracy(with_finds + without, len(reviews), right, wrong, missed, precision, recall)


def _has_finds(review: Review) -> bool:
    return bool(review.right or review.wrong)


def _halves(crawl: str | None) -> tuple[Filters, Filters]:
    return Filters(crawl=crawl, min_faces=1), Filters(crawl=crawl, max_faces=0)
