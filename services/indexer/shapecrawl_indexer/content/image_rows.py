"""Storing what was made of an image. Its content has one row, whichever crawls meet it."""

import time
from collections.abc import Sequence

from shapecrawl_schemas.images import ExtractedShapes
from shapecrawl_schemas.jobs import Embedding
from shapecrawl_store.interface import Change, In, Store
from shapecrawl_store.tables import IMAGES, ImageRow

_TRACED = ("format", "width", "height", "licence", "descriptors")
_EXAMINED = ("faces", "face_detector", "thumbnail", "blurred")


class JudgedImage(ExtractedShapes):
    """A result that was held back until its picture had been judged, and is to be kept."""

    embedding: Embedding | None = None
    score: float | None = None


async def put_image_rows(store: Store, images: Sequence[ExtractedShapes]) -> None:
    """A crawl that does not look for faces must not erase another's, so a row that is there is amended."""
    now = time.time()
    known = await store.count(IMAGES, {"id": In({image.sha256 for image in images})}, by=["id"])
    await store.update(IMAGES, [_amendment(image, now) for image in images if (image.sha256,) in known])
    await store.update(
        IMAGES, [one for image in images if (image.sha256,) in known for one in _outlines(image)]
    )
    # All of them, as one may have been discarded meanwhile.
    await store.insert(IMAGES, [_row(image, now) for image in images])
    # Another indexer's row may have come first.
    contested = [one for one in images if (one.face_detector or one.objects) and (one.sha256,) not in known]
    await store.update(IMAGES, [_amendment(image, now) for image in contested])


def _row(image: ExtractedShapes, now: float) -> ImageRow:
    made = {name: getattr(image, name) for name in (*_TRACED, *_EXAMINED, "objects", "shapes", "preview")}
    made |= {"outlines": image.outline_level, "detectors": image.detectors or []}
    made["embedding"] = image.embedding if isinstance(image, JudgedImage) else None
    return ImageRow(image.sha256, size=image.fetch.size, stored_at=now, first_seen=now, **made)


def _amendment(image: ExtractedShapes, now: float) -> Change:
    names = [*_TRACED, *(_EXAMINED if image.face_detector else ()), *(["objects"] if image.objects else [])]
    names += ["preview"] if image.preview else []
    return Change(image.sha256, {"stored_at": now} | {name: getattr(image, name) for name in names})


def _outlines(image: ExtractedShapes) -> list[Change]:
    """The models' outlines are not replaced by quick ones, though a better level may be asked for."""
    level = {"outlines": image.outline_level}
    changes = [Change(image.sha256, {"shapes": image.shapes, **level}, {"subject": ""})]
    return [*changes, Change(image.sha256, level)] if image.outline_level == "best" else changes
