"""The watcher's CPU for a new image, with 100 watches and with 1,000."""

import argparse
import asyncio
import hashlib
import random
import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.support.product import public_data
from shapecrawl_runtime.settings import Settings
from shapecrawl_search.model.query import Query
from shapecrawl_search.retrieval.example import example_in
from shapecrawl_search.watches.making import make_watch
from shapecrawl_search.watches.matching import Matcher
from shapecrawl_store import tables
from shapecrawl_store.factory import open_store
from shapecrawl_store.interface import Store
from shapecrawl_store.tables.watches import WATCHES, NewsRow, WatchRow

IMAGES, ROUNDS = 100, 3


async def store_as_new(store: Store, file: Path) -> NewsRow:
    data = file.read_bytes()
    traced, sha256 = example_in(data, "fast"), hashlib.sha256(data).hexdigest()
    url, page, host = f"https://example.org/{file.name}", f"https://example.org/{file.stem}", "example.org"
    seen = tables.Appearances([url], [page], ["c"], [host], words={"alt": f"A picture of {file.stem}"})
    image = tables.ImageRow(sha256, "png", 99, 99, len(data), list(traced.shapes), dict(traced.descriptors))
    await store.put(tables.IMAGES, [image])
    await store.put(tables.LISTINGS, [tables.ListingRow(sha256, 0, True, seen)])
    await store.put(tables.RESOLUTIONS, [tables.ResolutionRow(url, "c", url, host, sha256, since=2)])
    await store.put(tables.SIGHTINGS, [tables.SightingRow(page, "c", page, host, url, url, since=2)])
    return NewsRow(url, 0, url, "", 2, 2)


async def cost(matcher: Matcher, news: list[NewsRow], batch: int) -> tuple[float, int]:
    """Milliseconds for an image, and the matches."""
    began, matches = time.process_time(), 0
    for start in range(0, len(news), batch):
        async for report in matcher.reports(news[start : start + batch]):
            matches += len(report.finds)
    return 1000 * (time.process_time() - began) / len(news), matches


async def measure(folder: Path) -> None:
    settings = Settings(data=folder, models="off")
    store = await open_store(settings, write=True)
    files, chance = sorted(public_data("mpeg7").glob("*.png")), random.Random(0)
    # New images are of other classes than the watched ones, as most of a crawl is not what is watched for.
    new, watched = chance.sample(files[:400], IMAGES), chance.sample(files[400:], 500)
    began = time.process_time()
    news = [await store_as_new(store, file) for file in new]
    print(f"tracing and storing an image: {1000 * (time.process_time() - began) / IMAGES:.1f} ms")
    queries = []
    for number, file in enumerate(watched):
        queries += [Query(example=example_in(file.read_bytes(), "fast")), Query(text=f"brand{number} logo")]
    rows = [
        WatchRow(str(n), 1, True, make_watch(query, settings), 1, tag=1) for n, query in enumerate(queries)
    ]
    print("watches  batch  ms an image  matches", flush=True)
    for count in (100, 1000):
        await store.put(WATCHES, rows[:count])
        matcher = Matcher(store)
        await cost(matcher, news[:1], 1)  # Loads the watches.
        for batch in (1, IMAGES):
            costs = [await cost(matcher, news, batch) for _ in range(ROUNDS)]
            print(f"{count:7}  {batch:5}  {statistics.median(ms for ms, _ in costs):11.2f}  {costs[0][1]:7}")
    await store.close()


def main() -> None:
    argparse.ArgumentParser(prog="python -m benchmarks watches", description=__doc__).parse_args()
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(measure(Path(folder)))
