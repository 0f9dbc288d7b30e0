"""/api/v1/images"""

import asyncio
from typing import Annotated, Any

from fastapi import Path, Response
from pydantic import BaseModel, Field

from shapecrawl_search.api.context import IsOwner, Served
from shapecrawl_search.api.errors import Refusal
from shapecrawl_search.api.middleware import PREFIX
from shapecrawl_search.api.models import MOST_SHOWN, Card
from shapecrawl_search.api.routing import After, CrawlFilter, Limit, cursor_in, cursor_text, router_for
from shapecrawl_search.model.catalogue import ListedImage, look_up, newest_images
from shapecrawl_search.model.file_names import attachment, file_name
from shapecrawl_search.model.query import Filters, Query
from shapecrawl_search.retrieval.clusters import like_groups
from shapecrawl_search.retrieval.example import example_of
from shapecrawl_search.retrieval.searcher import Searcher
from shapecrawl_store.interface import Store
from shapecrawl_vision.base.errors import ImageError
from shapecrawl_vision.descriptors.copies import are_copies
from shapecrawl_vision.metadata import without_metadata

router = router_for("images")

Hash = Annotated[str, Path(pattern=r"^[0-9a-f]{64}$")]

_GROUPED = 1000
_MEMBERS_SHOWN = 8
_MOST_COPIES = 50
_INERT = {
    "Content-Security-Policy": "sandbox; default-src 'none'",
    "Cache-Control": "private, max-age=3600",
    "Vary": "Authorization, Cookie",
}


class Images(BaseModel):
    results: list[Card]
    next: str | None
    total: int = Field(description="How many of them a search can find.")


class Image(Card):
    size: int = Field(description="Of the file, in bytes.")
    crawls: list[str]
    words: dict[str, str]
    copies: list[Card]
    original: str | None
    blurred: bool = Field(description="Faces are blurred in the thumbnail, though not in the original.")


class Keyword(BaseModel):
    word: str
    images: int


class Keywords(BaseModel):
    keywords: list[Keyword]


class Group(BaseModel):
    images: int
    members: list[Card] = Field(description="The most typical few.")


class Groups(BaseModel):
    groups: list[Group]


def _file(media_type: str) -> dict[str, Any]:
    return {"response_class": Response, "responses": {200: {"content": {media_type: {}}}}}


@router.get("")
async def list_images(
    backend: Served, owner: IsOwner, crawl: CrawlFilter = None, after: After = None, limit: Limit = 24
) -> Images:
    """The newest first."""
    limited = backend.caller.crawls is not None

    async def read(searcher: Searcher) -> Images:
        images, further = await newest_images(searcher.store, crawl, cursor_in(after), limit, by_url=limited)
        total = searcher.indexes.words.count(Filters(crawl=crawl or None))
        return Images(results=[Card.of(one, owner) for one in images], next=cursor_text(further), total=total)

    return await backend.searching(read)


@router.get("/keywords")
async def list_keywords(backend: Served, crawl: CrawlFilter = None, limit: Limit = 40) -> Keywords:
    """The commonest words."""

    async def read(searcher: Searcher) -> Keywords:
        common = searcher.indexes.words.common_keywords(limit, Filters(crawl=crawl or None))
        return Keywords(keywords=[Keyword(word=word, images=images) for word, images in common])

    return await backend.cache.get(("keywords", crawl, limit), lambda: backend.searching(read))


@router.get("/groups")
async def list_groups(
    backend: Served, owner: IsOwner, crawl: CrawlFilter = None, limit: Limit = 12
) -> Groups:
    """Groups of like images among the newest 1,000 images, the largest first."""

    async def read(store: Store) -> Groups:
        images, _ = await newest_images(
            store, crawl, None, _GROUPED, by_url=backend.caller.crawls is not None
        )
        return Groups(
            groups=[
                Group(images=len(group), members=[Card.of(one, owner) for one in group[:_MEMBERS_SHOWN]])
                for group in like_groups(images, backend.indexes.model)[:limit]
            ]
        )

    return await backend.cache.get(("groups", owner, crawl, limit), lambda: backend.report_executor.run(read))


@router.get("/{sha256}")
async def get_image(sha256: Hash, backend: Served, owner: IsOwner) -> Image:
    async def read(searcher: Searcher) -> Image:
        listed = await listed_or_missing(searcher.store, sha256)
        image, seen = listed.image, listed.appearances
        query = Query(example=example_of(image), by="copy", top=_MOST_COPIES)
        near = (
            [result.listed for result in await searcher.search(query)] if "copy" in image.descriptors else []
        )
        copies = [one for one in near if are_copies(image.descriptors, one.image.descriptors)]
        return Image.of(
            listed,
            owner,
            size=image.size,
            blurred=image.blurred,
            crawls=seen.crawls[:MOST_SHOWN],
            words=seen.words,
            copies=[Card.of(one, owner) for one in copies if one.image.id != sha256],
            original=f"{PREFIX}/images/{sha256}/original"
            if await searcher.store.blobs.exists([sha256])
            else None,
        )

    return await backend.searching(read)


@router.get("/{sha256}/thumbnail", **_file("image/jpeg"))
async def get_thumbnail(sha256: Hash, backend: Served) -> Response:
    return Response(
        (await listed_or_missing(backend.store, sha256)).image.thumbnail, 200, _INERT, "image/jpeg"
    )


@router.get("/{sha256}/original", **_file("*/*"))
async def get_original(sha256: Hash, backend: Served, owner: IsOwner) -> Response:
    """The file as it was fetched, typed by its content. It is a download, and can run nothing.

    With the read-only token it comes without its metadata, such as where a photograph was taken.
    """
    listed = await listed_or_missing(backend.store, sha256)
    kind = listed.image.format
    data = await backend.store.blobs.get(sha256)
    if data is None:
        raise Refusal(404, "Only this image's thumbnail was kept.")
    if not owner:
        try:
            data = await asyncio.to_thread(without_metadata, data)
        except ImageError as error:
            raise Refusal(403, f"This token gets files only without their metadata, but {error}.") from None
    # A browser must not keep the owner's copy for whoever signs in next.
    headers = {
        **_INERT,
        "Cache-Control": "no-store",
        "Content-Disposition": attachment(file_name(listed)),
    }
    # As an image, an SVG could still be opened from a copy of ours, such as a blob, with our origin.
    return Response(data, 200, headers, "application/octet-stream" if kind == "svg" else f"image/{kind}")


async def listed_or_missing(store: Store, sha256: str) -> ListedImage:
    listed = (await look_up(store, [sha256])).get(sha256)
    if listed:
        return listed
    raise Refusal(
        404, "There is no such image. It may have been removed, or have left with its crawl or its host."
    )
