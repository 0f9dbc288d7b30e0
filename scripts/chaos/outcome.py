"""What a crawl left in the store, without what depends on time or order."""

import asyncio
import hashlib
from collections.abc import Iterator
from typing import Any

from shapecrawl_control.progress import read_progress
from shapecrawl_runtime.settings import Settings
from shapecrawl_search.model.catalogue import listed_images, sources_of
from shapecrawl_store.factory import open_store
from shapecrawl_store.interface import scan
from shapecrawl_store.tables import PAGES, URLS
from tests.support.deployment import Deployment

Outcome = dict[str, Any]


async def outcome_of(deployment: Deployment) -> Outcome:
    store = await open_store(Settings(**{"kafka": None, "mongo": None} | deployment.settings), write=False)
    outcome: Outcome = {"counts": dict((await read_progress(store, "default")).counts)}
    async for urls in scan(store, URLS):
        outcome |= {
            f"URL {row.url}": (row.kind, row.state, row.reason, row.visits, row.changes) for row in urls
        }
    async for pages in scan(store, PAGES):
        outcome |= {f"page {row.url}": (row.title, row.text, row.links, row.images) for row in pages}
    async for batch in listed_images(store):
        sources = await sources_of(store, [listed.image.id for listed in batch])
        files = await asyncio.gather(*(store.blobs.get(listed.image.id) for listed in batch))
        for listed, file in zip(batch, files, strict=True):
            image, seen = listed.image, listed.appearances
            has_original = hashlib.sha256(file or b"").hexdigest() == image.id
            # Not the vectors, whose last digit depends on where in memory they were summed.
            made = [shape.model_dump(exclude={"vector"}) for shape in image.shapes], image.thumbnail
            outcome[f"image {image.id}"] = has_original, made
            outcome[f"listing {image.id}"] = seen.urls, len(seen.pages)
            outcome[f"sightings {image.id}"] = len(sources[image.id].pages), sources[image.id]
    await store.close()
    return outcome


def differences(expected: Outcome, found: Outcome) -> Iterator[str]:
    for key in sorted(expected.keys() | found.keys()):
        if expected.get(key) != found.get(key):
            yield f"{key} is {found.get(key)!r:.300}, and undisturbed {expected.get(key)!r:.300}"
