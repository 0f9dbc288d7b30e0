"""What a crawl left in the store, without what depends on time or order."""

import asyncio
import hashlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from scripts.chaos.site import Site
from shapecrawl_control.progress import read_progress
from shapecrawl_models.embedding import vector_of
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.jobs import Embedding
from shapecrawl_search.model.catalogue import listed_images, sources_of
from shapecrawl_store.factory import open_store
from shapecrawl_store.interface import Store, scan
from shapecrawl_store.tables import JOBS, PAGES, URLS
from shapecrawl_store.tables.watches import MATCHES
from tests.support.deployment import Deployment

Outcome = dict[str, Any]


@dataclass
class Meaning:
    """An embedding. Its last digits depend on the batch that it was made in."""

    embedding: Embedding

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Meaning) or self.embedding.model != other.embedding.model:
            return False
        return bool(np.linalg.norm(vector_of(self.embedding) - vector_of(other.embedding)) < 0.05)


async def store_of(deployment: Deployment) -> Store:
    return await open_store(Settings(**{"kafka": None, "mongo": None} | deployment.settings), write=False)


async def outcome_of(deployment: Deployment) -> Outcome:
    store = await store_of(deployment)
    outcome: Outcome = {"counts": dict((await read_progress(store, "default")).counts)}
    async for urls in scan(store, URLS):
        outcome |= {
            f"URL {row.url}": (row.kind, row.state, row.reason, row.visits, row.changes, row.rendering)
            for row in urls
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
            if image.embedding:
                outcome[f"embedding {image.id}"] = Meaning(image.embedding)
    async for jobs in scan(store, JOBS):
        outcome |= {f"job {row.job} {row.sha256}": row.state for row in jobs}
    async for matches in scan(store, MATCHES):
        for row in matches:
            outcome.setdefault(f"match {row.sha256} {row.match.page}", []).append(row.match.url)
    await store.close()
    return outcome


def gaps(outcome: Outcome, site: Site) -> Iterator[str]:
    """By the site itself, since two crawls can agree on too little."""
    kinds = Counter(key.split()[0] for key in outcome)
    wanted = {"page": site.pages, "image": site.pictures}
    if site.optional_services:
        wanted |= {"embedding": site.pictures, "match": site.hosts, "job": 0}
    for kind, count in wanted.items():
        if kinds[kind] != count:
            yield f"there are {kinds[kind]:,} of the kind {kind}, and not {count:,}"
    for key, value in outcome.items():
        if key.startswith("image ") and not value[0]:
            yield f"{key} lacks its file"
        if key.startswith("match ") and len(value) > 1:
            yield f"{key} is stored {len(value)} times"


def differences(expected: Outcome, found: Outcome) -> Iterator[str]:
    for key in sorted(expected.keys() | found.keys()):
        if expected.get(key) != found.get(key):
            yield f"{key} is {found.get(key)!r:.300}, and undisturbed {expected.get(key)!r:.300}"
