"""Which images a person means by a hash, a URL or a path.

A name is tried as a path, then as a hash, then as a URL. It stands for images that are stored or were
removed, and one that stands for none is an error.
"""

import asyncio
import contextlib
import hashlib
import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from urllib.parse import unquote_to_bytes, urlsplit

from shapecrawl.base import terminal
from shapecrawl_control.crawls import stored_crawls
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_store.interface import Above, In, StartsWith, Store, scan
from shapecrawl_store.removals import removed_among
from shapecrawl_store.tables import IMAGES, REMOVALS, RESOLUTIONS, URLS, UrlRow, url_id
from shapecrawl_web.image_urls import typed_url
from shapecrawl_web.urls import BadUrl

SHORTEST_PREFIX = 6

_HASH = re.compile(rf"(?:sha256:)?([0-9a-f]{{{SHORTEST_PREFIX},64}})")
_WEB = re.compile(r"\W*https?://", re.IGNORECASE)
_MOST_FAULTS = 10


async def images_named(store: Store, names: Sequence[str], *, undo: bool) -> set[str]:
    hashes: set[str] = set()
    faults = []
    for name in names:
        try:
            hashes |= await _images_of(store, name, undo)
        except ShapecrawlError as error:
            faults.append(terminal.harmless(str(error)))
    if len(faults) > _MOST_FAULTS:
        faults[_MOST_FAULTS:] = [f"And {len(faults) - _MOST_FAULTS:,} more like these."]
    if faults:
        raise ShapecrawlError("\n".join([*faults, "Nothing was changed."]))
    return hashes


async def _images_of(store: Store, name: str, undo: bool) -> set[str]:
    # As a path, an empty name would be the current folder.
    if not name.strip():
        raise ShapecrawlError("A name is empty. Give an image's SHA-256, its URL or a path.")
    if _WEB.match(name):
        hashes = await _at_url(store, name)
        if hashes:
            return hashes
        raise ShapecrawlError(f"No image is stored from {name}. `shapecrawl why URL` tells what is known.")
    path = _path_of(name)
    hashes = await _at_path(store, path, undo)
    if hashes:
        return hashes
    if os.path.exists(path):
        raise ShapecrawlError(f"No image {'was removed' if undo else 'is stored'} from {path}.")
    prefix = _HASH.fullmatch(name.strip().lower())
    if prefix:
        return {await _with_prefix(store, prefix[1])}
    with contextlib.suppress(BadUrl):
        hashes = await _at_url(store, name)
        if hashes:
            return hashes
    raise ShapecrawlError(
        f"No image matches {name}. Give at least {SHORTEST_PREFIX} digits of its SHA-256, its URL, "
        "or a file or folder that was added."
    )


async def _with_prefix(store: Store, prefix: str) -> str:
    after = {"id": prefix if len(prefix) == 64 else Above(prefix)}
    stored = await store.find(IMAGES, after, order=["id"], limit=2)
    removed = await store.find(REMOVALS, {**after, "lifted": False}, order=["id"], limit=2)
    hashes = sorted({row.id for row in (*stored, *removed) if row.id.startswith(prefix)})
    if not hashes:
        raise ShapecrawlError(f"No image has a SHA-256 that starts with {prefix}.")
    if len(hashes) > 1:
        raise ShapecrawlError(f"Both {hashes[0]} and {hashes[1]} start with {prefix}. Give more digits.")
    return hashes[0]


async def _at_url(store: Store, typed: str) -> set[str]:
    url = typed_url(typed)
    # Without a scheme, either one is meant.
    urls = [url] if "://" in typed else [f"{scheme}:{url.partition(':')[2]}" for scheme in ("http", "https")]
    ends = [await _end_of(store, crawl, url) for crawl in await stored_crawls(store) for url in urls]
    rows = [row for row in ends if row]
    hashes = {row.sha256 for row in (await store.get(RESOLUTIONS, [row.id for row in rows])).values()}
    hashes |= {row.content_hash or "" for row in rows if row.reason == "removed"}
    known = await _known_among(store, hashes)
    if not known and any(row.kind != "image" and row.fetched for row in rows):
        raise ShapecrawlError(
            f"{rows[0].url} is a page, not an image. Give the URL or SHA-256 of an image on it; "
            "`shapecrawl host purge` removes a whole site."
        )
    return known


async def _end_of(store: Store, crawl: str, url: str) -> UrlRow | None:
    """The row where the URL's redirects end."""
    row, passed = None, set()
    while url not in passed:
        passed.add(url)
        key = url_id(crawl, url)
        row = (await store.get(URLS, [key])).get(key) or row
        if row and row.state == "redirected" and row.location:
            url = row.location
    return row


def _path_of(name: str) -> Path:
    if name.lower().startswith("file:/"):
        name = os.fsdecode(unquote_to_bytes(urlsplit(name).path))
    return Path(os.path.abspath(os.path.expanduser(name)))


async def _at_path(store: Store, path: Path, undo: bool) -> set[str]:
    """What was added from there. Failing that, or to undo, what is there now."""
    urls = {path.as_uri(), Path(os.path.realpath(path)).as_uri()}
    rows = list((await store.get(RESOLUTIONS, [url_id("", url) for url in urls])).values())
    is_file = os.path.isfile(path)
    if not rows and not is_file:
        below = StartsWith([url.removesuffix("/") + "/" for url in urls])
        rows = [row async for batch in scan(store, RESOLUTIONS, {"crawl": "", "url": below}) for row in batch]
    hashes = {row.sha256 for row in rows if row.sha256}
    if is_file and (undo or not hashes):
        hashes |= await asyncio.to_thread(_hashes_of, [path])
    elif undo or not hashes:
        # Only among the removed: a folder that was never added must not take crawled images with it.
        files = [Path(folder, name) for folder, _, names in os.walk(path) for name in names]
        hashes |= await removed_among(store, await asyncio.to_thread(_hashes_of, files))
    return await _known_among(store, hashes)


def _hashes_of(files: Sequence[Path]) -> set[str]:
    hashes = set()
    for path in filter(os.path.isfile, files):
        try:
            with path.open("rb") as file:
                hashes.add(hashlib.file_digest(file, "sha256").hexdigest())
        except OSError as error:
            terminal.warn(f"Cannot read {path}: {error.strerror}.")
    return hashes


async def _known_among(store: Store, hashes: Collection[str]) -> set[str]:
    stored = {sha256 for (sha256,) in await store.count(IMAGES, {"id": In(hashes)}, by=["id"])}
    return stored | await removed_among(store, hashes)
