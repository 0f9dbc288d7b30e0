"""Memory, recall and query time of the space `meaning`, at 10,000 and 1,000,000 synthetic embeddings.

Embedding a million pictures would take days, so the vectors are generated, with the structure of real ones:
they lie in a narrow cone, in topics of very unequal size within broader themes, and their variance falls
from one direction to the next. A text query names a topic or a mix of two, and lies far off the cone.
They go through the product's segments as in a first catch-up, with no store and no word index.
"""

import statistics
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.search.scale import hash_of, in_new_process, peak_megabytes, unit
from shapecrawl_search.index import vector_segments
from shapecrawl_search.index.sync import SAVE_EVERY
from shapecrawl_search.index.vector_segments import Entry, Segment
from shapecrawl_search.index.vector_spaces import MEANING, SPACES

SIZES = (10_000, 1_000_000)
DIMENSIONS = 768
THEMES, TOPICS = 100, 5000
QUERIES = 100
TOPS = (10, 100)
KEY = f"{SPACES[MEANING].key('synthetic')}{DIMENSIONS}"
# The shares of a vector's squared length.
PICTURE = {"cone": 0.5, "theme": 0.1, "topic": 0.15, "own": 0.25}
TEXT = {"meaning": 0.04, "cone": 0.56, "own": 0.4}


class World:
    def __init__(self):
        random = np.random.default_rng(0)
        variances = 1 / (np.arange(DIMENSIONS) + 10)
        self.deviations = np.sqrt(variances / variances.sum()).astype(np.float32)
        self.cone, self.text_cone = unit(random.standard_normal((2, DIMENSIONS), np.float32))
        themes = self.varied(random, THEMES, "theme")
        self.topics = themes[random.integers(THEMES, size=TOPICS)] + self.varied(random, TOPICS, "topic")
        popularity = 1 / (np.arange(TOPICS) + 20)
        self.popularity = popularity / popularity.sum()

    def varied(self, random, count, part):
        return random.standard_normal((count, DIMENSIONS), np.float32) * (
            self.deviations * PICTURE[part] ** 0.5
        )

    def pictures(self, seed, count):
        random = np.random.default_rng(seed)
        vectors = self.varied(random, count, "own")
        vectors += self.topics[random.choice(TOPICS, count, p=self.popularity)]
        return unit(vectors + self.cone * PICTURE["cone"] ** 0.5)

    def texts(self, seed, count):
        random = np.random.default_rng(seed)
        first, second = self.topics[random.integers(TOPICS, size=(2, count))]
        second[::2] = 0
        own = unit(random.standard_normal((count, DIMENSIONS), np.float32))
        parts = {"meaning": unit(first + second), "cone": self.text_cone, "own": own}
        return unit(sum(parts[name] * share**0.5 for name, share in TEXT.items()))


def build(folder, size, queries):
    """Also finds each query's true neighbours, by an exact scan of the unrounded vectors."""
    world, segments, cpu = World(), [], 0
    scores, numbers = np.zeros((len(queries), 0), np.float32), np.zeros((len(queries), 0), int)
    for start in range(0, size, SAVE_EVERY):
        vectors = world.pictures([1, start], min(SAVE_EVERY, size - start))
        scores = np.hstack([scores, queries @ vectors.T])
        numbers = np.hstack([numbers, np.tile(start + np.arange(len(vectors)), (len(queries), 1))])
        best = np.argpartition(-scores, max(TOPS))[:, : max(TOPS)]
        scores, numbers = np.take_along_axis(scores, best, 1), np.take_along_axis(numbers, best, 1)
        entries = [Entry(hash_of(number), 1, {KEY: {0: one}}) for number, one in enumerate(vectors, start)]
        began = time.process_time()
        segments.append(vector_segments.write_segment(folder, entries))
        cpu += time.process_time() - began
    began = time.process_time()
    segment = vector_segments.merge(folder, segments)
    figures = {
        "build CPU s": cpu + time.process_time() - began,
        "build peak MB": peak_megabytes(),
        "files MB": sum(path.stat().st_size for path in segment.paths) / 1e6,
    }
    return segment.folder, np.take_along_axis(numbers, np.argsort(-scores), 1), figures


def ask(folders, truths, queries):
    """Each query goes to all sizes in turn, so that whatever else the machine does slows them alike."""
    stacks, rows = [[Segment(folder, [KEY])] for folder in folders], [{} for _ in folders]
    for stack, row in zip(stacks, rows, strict=True):
        row["first query CPU ms"] = timed(vector_segments.nearest, stack, KEY, queries[0], 1, None)[1]
    for top in TOPS:
        times, recalls = np.zeros((2, len(stacks), len(queries)))
        for number, query in enumerate(queries):
            for size, stack in enumerate(stacks):
                found, times[size, number] = timed(vector_segments.nearest, stack, KEY, query, top, None)
                true = set(map(hash_of, truths[size][number, :top]))
                recalls[size, number] = len(true & {hit.sha256 for hit in found}) / top
        for row, spent, recall in zip(rows, times, recalls, strict=True):
            row[f"top {top} CPU ms"] = np.median(spent)
            row[f"top {top} text recall"] = recall[:QUERIES].mean()
            row[f"top {top} image recall"] = recall[QUERIES:].mean()
    rows[-1]["search peak MB"] = peak_megabytes()
    plain = World().pictures(1, SIZES[0])
    scans = [timed(lambda query: np.argpartition(plain @ -query, 10), query)[1] for query in queries]
    return rows, statistics.median(scans)


def timed(action, *arguments):
    start = time.process_time()
    return action(*arguments), 1000 * (time.process_time() - start)


def make_queries():
    return np.concatenate([World().texts(2, QUERIES), World().pictures(3, QUERIES)])


def report(sizes, built, queries):
    folders, truths, builds = zip(*built, strict=True)
    rows, scan = in_new_process(ask, folders, truths, queries)
    for size, build_figures, row in zip(sizes, builds, rows, strict=True):
        print(f"{size:,} vectors")
        for name, value in (build_figures | row).items():
            print(f"  {name:<22}{value:>10.{3 if 'recall' in name else 1}f}")
    print(f"NumPy scans {SIZES[0]:,} unrounded vectors in {scan:.1f} ms.")
    slowdown = max(rows[-1][f"top {top} CPU ms"] / rows[0][f"top {top} CPU ms"] for top in TOPS)
    print(f"A query takes up to {slowdown:.2f} times as long at the largest size as at the smallest.")
    recall = min(value for row in rows for name, value in row.items() if "recall" in name)
    if recall < 0.95 or max(rows[-1]["search peak MB"], builds[-1]["build peak MB"]) >= 1500 or slowdown > 3:
        raise SystemExit("Missed a target: recall of 0.95, under 1.5 GB, or at most 3 times as long.")


def main(sizes=SIZES):
    queries = make_queries()
    with tempfile.TemporaryDirectory(prefix="shapecrawl-benchmark-") as root:
        report(sizes, [in_new_process(build, Path(root), size, queries) for size in sizes], queries)
