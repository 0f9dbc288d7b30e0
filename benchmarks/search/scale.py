"""Build time, memory, recall and query time at 10,000, 100,000 and 1,000,000 generated shapes.

Computing a million vectors takes about 25 minutes, so only `COMPUTED` come straight from the product's
`shape_vector`. Each further shape reuses one of those polygons, with its outline's vector moved up to
half-way to that of one of its 100 nearest, and the interior of another. Queries are new polygons.
The rows go straight into an embedded store; a new process then builds the indexes and queries them.
"""

import asyncio
import contextlib
import hashlib
import multiprocessing
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import faiss
import numpy as np

from benchmarks.support.product import searching
from scripts.fit_projection import decoration, silhouette
from shapecrawl_schemas.images import Descriptor, Shape
from shapecrawl_search.model.query import Example, Query
from shapecrawl_store.backends.sqlite import SqliteStore
from shapecrawl_store.tables import IMAGES, LISTINGS, Appearances, ImageRow, ListingRow
from shapecrawl_vision.shape_descriptors.vectors import OUTLINE_DIMENSIONS, VERSION, shape_vector

SIZES = (10_000, 100_000, 1_000_000)
COMPUTED = 20_000
SHAPES_AN_IMAGE = 8
QUERIES = 100
WHOLE_QUERIES = 21
TOP = 100


def generated(random, count):
    shapes = []
    for _ in range(count):
        polygon = silhouette(random)
        vector = shape_vector(polygon, decoration(random, polygon))
        shapes.append(Shape(polygon=polygon.round(1).tolist(), confidence=1, vector=vector))
    return shapes


def multiplied(random, shapes, count):
    """`count` vectors, of which number n belongs to the polygon of shape n modulo `len(shapes)`."""
    real = np.array([shape.vector.values for shape in shapes], np.float32)
    outlines = unit(real[:, :OUTLINE_DIMENSIONS])
    near = faiss.knn(outlines, outlines, 101, faiss.METRIC_INNER_PRODUCT)[1][:, 1:]
    rounds = [real]
    while len(rounds) * len(real) < count:
        others = outlines[near[np.arange(len(real)), random.integers(100, size=len(real))]]
        moved = unit(outlines + random.uniform(0, 0.5, (len(real), 1)) * (others - outlines))
        donors = random.permutation(real)
        donors[:, :OUTLINE_DIMENSIONS] = moved * lengths(donors[:, :OUTLINE_DIMENSIONS])
        rounds.append(donors)
    return np.concatenate(rounds)[:count]


def lengths(vectors):
    return np.linalg.norm(vectors, axis=1, keepdims=True)


def unit(vectors):
    return vectors / lengths(vectors)


def hash_of(image):
    return hashlib.sha256(str(image).encode()).hexdigest()


async def fill(data, shapes, vectors):
    """Stores the shapes, stamped 200 images at a time as an indexer does."""
    store = await SqliteStore.open(data, write=True)
    for start in range(0, len(vectors), 200 * SHAPES_AN_IMAGE):
        values = vectors[start : start + 200 * SHAPES_AN_IMAGE].astype(float).round(4).tolist()
        made = [
            shapes[number % len(shapes)].model_copy(
                update={"vector": Descriptor(version=VERSION, values=row)}
            )
            for number, row in enumerate(values, start)
        ]
        images = [
            ImageRow(
                hash_of((start + at) // SHAPES_AN_IMAGE), "png", 256, 256, 1, made[at : at + SHAPES_AN_IMAGE]
            )
            for at in range(0, len(made), SHAPES_AN_IMAGE)
        ]
        now, seen = time.time(), Appearances(words={"alt": "a generated shape"})
        await store.put(IMAGES, images)
        await store.put(LISTINGS, [ListingRow(image.id, 0, True, seen, now) for image in images])
    await store.close()


def full_scan(vectors, query):
    scores = (vectors @ query).reshape(-1, SHAPES_AN_IMAGE).max(axis=1)
    return {hash_of(image) for image in np.argpartition(-scores, TOP)[:TOP]}


def timed(action, *arguments):
    start = time.perf_counter()
    return action(*arguments), time.perf_counter() - start


def peak_megabytes():
    """Linux only. `getrusage` would report the parent's peak if that is higher."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1000


async def measure(data, queries, vectors):
    start, cpu = time.perf_counter(), time.process_time()
    async with searching(data) as searcher:
        figures = {"build s": time.perf_counter() - start, "build CPU s": time.process_time() - cpu}
        start = time.perf_counter()
        await searcher.indexes.catch_up()
        figures["idle catch-up ms"] = 1000 * (time.perf_counter() - start)
    start = time.perf_counter()
    async with searching(data) as searcher:
        figures["reopen ms"] = 1000 * (time.perf_counter() - start)
        indexes = searcher.indexes
        found, seconds = zip(
            *(timed(indexes.nearest, "shape", vector, TOP) for vector in vectors), strict=True
        )
        figures["index ms"] = 1000 * statistics.median(seconds)
        for shape in queries[:3]:  # So that the peak of memory covers whole queries.
            await searcher.search(Query(example=Example([shape])))
    return figures | {"peak MB": peak_megabytes()}, [{hit.sha256 for hit in hits} for hits in found]


async def query_times(folders, queries):
    """Each query goes to all sizes in turn, so that whatever else the machine does slows them alike."""
    walls, cpus = np.zeros((2, len(queries), len(folders)))
    async with contextlib.AsyncExitStack() as held:
        searchers = [await held.enter_async_context(searching(folder)) for folder in folders]
        for number, shape in enumerate(queries):
            for size, searcher in enumerate(searchers):
                start, cpu = time.perf_counter(), time.process_time()
                results = await searcher.search(Query(example=Example([shape])))
                walls[number, size], cpus[number, size] = (
                    time.perf_counter() - start,
                    time.process_time() - cpu,
                )
                assert len(results) == Query().top
    return [
        {"query ms": 1000 * wall, "query CPU ms": 1000 * cpu}
        for wall, cpu in zip(np.median(walls, axis=0), np.median(cpus, axis=0), strict=True)
    ]


def timed_queries(*arguments):
    return asyncio.run(query_times(*arguments))


def in_new_process(job, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(job, *arguments).result()


def measured(*arguments):
    return asyncio.run(measure(*arguments))


def main(sizes=SIZES, computed=COMPUTED):
    random = np.random.default_rng(0)
    shapes, queries = generated(random, computed), generated(random, QUERIES)
    everything = multiplied(random, shapes, max(sizes))
    of_images = np.array([shape.vector.values for shape in queries], np.float32)
    of_sketches = unit(of_images * (np.arange(of_images.shape[1]) < OUTLINE_DIMENSIONS))
    asked = np.concatenate([of_images, of_sketches])
    with tempfile.TemporaryDirectory(prefix="shapecrawl-benchmark-") as root:
        rows, folders = [], [Path(root, str(size)) for size in sizes]
        for size, data in zip(sizes, folders, strict=True):
            asyncio.run(fill(data, shapes, everything[:size]))
            row, found = in_new_process(measured, data, queries, asked)
            exact, seconds = zip(
                *(timed(full_scan, everything[:size], vector) for vector in asked), strict=True
            )
            recalls = [len(ours & true) / TOP for ours, true in zip(found, exact, strict=True)]
            row["full scan ms"] = 1000 * statistics.median(seconds)
            row["recall"], row["sketch recall"] = np.mean(recalls[:QUERIES]), np.mean(recalls[QUERIES:])
            rows.append(row)
        times = in_new_process(timed_queries, folders, queries[:WHOLE_QUERIES])
    for size, row, timing in zip(sizes, rows, times, strict=True):
        row |= timing
        print(f"{size:,} shapes", flush=True)
        for name, value in row.items():
            print(f"  {name:<18}{value:>10.{3 if 'recall' in name else 1}f}", flush=True)
    slowdown = rows[-1]["query ms"] / rows[0]["query ms"]
    print(f"A query takes {slowdown:.2f} times as long at the largest size as at the smallest.")
    recall = min(min(row["recall"], row["sketch recall"]) for row in rows)
    if recall < 0.95 or rows[-1]["peak MB"] >= 2000 or slowdown > 3:
        raise SystemExit("Missed a target: recall of 0.95, under 2 GB, or at most 3 times as long.")
