"""A page's result as records that fit their topic.

Earlier parts hold links alone. The last closes the visit, and holds the content and all the images,
because the indexer replaces a page's images as a whole. A sitemap's images may be in any part.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate
from typing import TypeVar

from pydantic import TypeAdapter

from shapecrawl_schemas.pages import InlineFile, Link, PageImage, ParsedPage
from shapecrawl_schemas.records import Record, encode
from shapecrawl_schemas.topics import PAGES_PARSED
from shapecrawl_schemas.urls import Fetch
from shapecrawl_web.urls import host_of

Item = TypeVar("Item", bound=Link | PageImage)

_SERIALIZERS = {kind: TypeAdapter(kind).serializer for kind in (Link, PageImage)}
# The rest is for Kafka's framing and for the part's number.
MAX_RECORD_BYTES = PAGES_PARSED.max_record_bytes - 4096
# Lengths of an image's own words and of the text near it, from the mildest cut to the hardest.
_CUTS = ((500, 300), (300, 100), (200, 0), (100, 0), (50, 0), (20, 0), (0, 0))


def encode_in_parts(page: ParsedPage) -> tuple[list[Record], int]:
    """The records in order, and the number of images that had no room even without their words."""
    if page.kind == "sitemap":
        return _sitemap_parts(page), 0
    whole = _encode(page)
    if whole.size <= MAX_RECORD_BYTES:
        return [whole], 0
    last = page.model_copy(update={"links": [], "images": []})
    last.images = _fit_images(page.images, _room_in(last))
    overflow = len(page.links) - _how_many_fit(reversed(page.links), _room_in(last))
    last.links = page.links[overflow:]

    empty = ParsedPage(**page.reference(), fetch=page.fetch, last=False)
    parts = [
        empty.model_copy(update={"part": number, "links": links})
        for number, links in enumerate(_batches(page.links[:overflow], _room_in(empty)))
    ]
    last.part = len(parts)
    return [_encode(part) for part in (*parts, last)], len(page.images) - len(last.images)


def encode_files(page: ParsedPage, files: Mapping[str, bytes]) -> Iterator[Record]:
    """A record for each inline image. They go first, so that each file is there when its image is queued."""
    for url, body in files.items():
        file = InlineFile.model_construct(url=url, body=body)
        yield _encode(ParsedPage(**page.reference(), fetch=Fetch(at=page.fetch.at), last=False, file=file))


def _sitemap_parts(sitemap: ParsedPage) -> list[Record]:
    empty = sitemap.model_copy(update={"links": [], "images": [], "last": False})
    room = _room_in(empty)
    items: list[Link | PageImage] = [*sitemap.links, *sitemap.images]
    parts = []
    for batch in list(_batches(items, room)) or [[]]:
        links = [item for item in batch if isinstance(item, Link)]
        parts.append(empty.model_copy(update={"links": links, "images": batch[len(links) :]}))
    for number, part in enumerate(parts):
        part.part, part.last = number, part is parts[-1]
    return [_encode(part) for part in parts]


def _encode(page: ParsedPage) -> Record:
    return encode(PAGES_PARSED, host_of(page.url), page)


def _room_in(page: ParsedPage) -> int:
    return MAX_RECORD_BYTES - _encode(page).size


def _size(item: Link | PageImage) -> int:
    return len(_SERIALIZERS[type(item)].to_json(item, exclude_none=True)) + len(",")


def _how_many_fit(items: Iterable[Link | PageImage], room: int) -> int:
    return bisect_right(list(accumulate(map(_size, items))), room)


def _batches(items: list[Item], room: int) -> Iterator[list[Item]]:
    batch: list[Item] = []
    used = 0
    for item in items:
        size = _size(item)
        if batch and used + size > room:
            yield batch
            batch, used = [], 0
        batch.append(item)
        used += size
    if batch:
        yield batch


def _fit_images(images: list[PageImage], room: int) -> list[PageImage]:
    for own, nearby in _CUTS:
        images = [_cut(image, own, nearby) for image in images]
        fitting = _how_many_fit(images, room)
        if fitting == len(images):
            break
    return images[:fitting]


def _cut(image: PageImage, own: int, nearby: int) -> PageImage:
    # The image stands in the middle of its nearby text.
    start = max(0, len(image.nearby) - nearby) // 2
    words = {
        "alt": image.alt[:own],
        "caption": image.caption[:own],
        "title": image.title[:own],
        "nearby": image.nearby[start : start + nearby],
    }
    return image.model_copy(update=words)
