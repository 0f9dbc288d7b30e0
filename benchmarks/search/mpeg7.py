"""MPEG-7 bullseye for every matcher, and part matching with a third of the outline hidden."""

import argparse
import asyncio
import io
import random
import statistics
import time
from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from benchmarks.support.product import added, files_of, public_data, searching
from shapecrawl_search.model.query import Example, Query
from shapecrawl_search.retrieval.example import example_of
from shapecrawl_search.retrieval.searcher import Searcher
from shapecrawl_search.retrieval.shapes import MATCHER_NAMES
from shapecrawl_vision.extraction import extract

CLASS_SIZE = 20
ROW = "{:<32} {:>7} {:>8} {:>9} {:>9}  {}"


def hidden(file: Path, chance: random.Random) -> bytes:
    """The image, painted black beyond a straight edge that hides a third of its outline's length."""
    pixels = np.array(Image.open(file).convert("L"))
    contours, _ = cv2.findContours((pixels > 127).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    outline = max(contours, key=cv2.contourArea)[:, 0]
    angle = chance.uniform(0, 2 * np.pi)
    x, y = np.cos(angle), np.sin(angle)
    lengths = np.hypot(*(outline - np.roll(outline, 1, axis=0)).T)
    edge = np.quantile(outline @ (x, y), 2 / 3, weights=lengths, method="inverted_cdf")
    rows, columns = np.indices(pixels.shape)
    pixels[columns * x + rows * y > edge] = 0
    saved = io.BytesIO()
    Image.fromarray(pixels).save(saved, "PNG")
    return saved.getvalue()


def kind(file: Path) -> str:
    return file.stem.rpartition("-")[0]


async def row(
    searcher: Searcher, name: str, target: str, examples: Mapping[Path, Example], **options
) -> None:
    shares, firsts, seconds = [], [], []
    for file, example in examples.items():
        started = time.process_time()
        results = await searcher.search(
            Query(example=example, top=2 * CLASS_SIZE, fold_copies=False, **options)
        )
        seconds.append(time.process_time() - started)
        # Equal files are one result, but each takes one of the 40 places.
        found = [each for result in results for each in files_of(result)][: 2 * CLASS_SIZE]
        shares.append(sum(kind(each) == kind(file) for each in found) / CLASS_SIZE)
        firsts.append(bool(found) and kind(found[0]) == kind(file))
    figures = 100 * statistics.mean(shares), 100 * statistics.mean(firsts), 1000 * statistics.median(seconds)
    print(ROW.format(name, len(shares), *(f"{each:.2f}" for each in figures), target), flush=True)


async def measure(data: Path, files: list[Path], sample: int, seed: int) -> None:
    chance = random.Random(seed)
    whole = {file: example_of(extract(file.read_bytes())) for file in files}
    some = {file: whole[file] for file in chance.sample(files, min(sample, len(files)))}
    cut = {file: example_of(extract(hidden(file, chance))) for file in some}
    print(ROW.format("", "queries", "bullseye", "first, %", "CPU ms", "target"))
    async with searching(data) as searcher:
        await row(searcher, "default", "at least 92", whole)
        await row(searcher, "default, no neighbour step", "at least 86", whole, neighbours=False)
        await row(searcher, "a third hidden, by shape", "", cut)
        await row(searcher, "a third hidden, by part", "above by shape", cut, by="part")
        for matcher in MATCHER_NAMES:
            await row(searcher, f"{matcher}, re-ranking", "", some, matcher=matcher, neighbours=False)
    print("Re-ranking rows put the vector's first 100 candidates in order, not the whole set.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sample", type=int, default=140, help="queries for all but the first two rows")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    folder = public_data("mpeg7")
    with added([folder]) as data:
        asyncio.run(measure(data, sorted(folder.glob("*.png")), options.sample, options.seed))
