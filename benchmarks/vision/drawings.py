"""Outlines in Open Clip Art flattened to JPEG, and whether a changed copy finds its original."""

import argparse
import asyncio
import itertools
import random
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.support.clip_art import Truth, changed, flattened, half_opaque, inked, sample, solidity
from benchmarks.support.product import added, debian_data, searching
from benchmarks.support.stored import stored_images
from benchmarks.vision.overlap import covered, intersection_over_union
from shapecrawl_search.model.query import Query
from shapecrawl_search.retrieval.example import example_of
from shapecrawl_vision.extraction import extract

CONCAVE = 0.9
SERIES = "shapes/stars"
"""A fifth of the package is this one generated series, drawn in translucent hairlines."""
MASKS = {
    "over a tenth of the drawing's greatest opacity": inked,
    "over half opaque, which leaves only specks of a translucent drawing": half_opaque,
}


async def finds(data: Path, copies: dict[int, bytes], hashes: list[str]) -> dict[int, bool]:
    found = {}
    async with searching(data) as searcher:
        for index, copy in copies.items():
            results = await searcher.search(
                Query(example=example_of(extract(copy)), top=5, fold_copies=False)
            )
            found[index] = hashes[index] in {result.listed.image.id for result in results}
    return found


def report(package: Path, seed: int, count: int, mask_of: Truth) -> None:
    chance, files, truths, in_series, copies = random.Random(seed), [], [], [], {}
    with tempfile.TemporaryDirectory() as folder:
        for index, (source, drawing) in enumerate(itertools.islice(sample(package, seed, mask_of), count)):
            jpeg, layer = flattened(drawing, chance, gradient=index % 2 == 1)
            files.append(Path(folder, f"{index}.jpg"))
            files[-1].write_bytes(jpeg)
            truths.append(mask_of(layer))
            in_series.append(source.is_relative_to(package / SERIES))
            if solidity(mask_of(drawing)) < CONCAVE:
                copies[index] = flattened(changed(drawing, chance), chance, gradient=chance.random() < 0.5)[0]
        with added([Path(folder)]) as data:
            rows = stored_images(data, files)
            found = asyncio.run(finds(data, copies, [row.id for row in rows]))
    overlaps = np.array(
        [
            intersection_over_union(covered(row.shapes, *truth.shape), truth)
            for row, truth in zip(rows, truths, strict=True)
        ]
    )

    series = np.array(in_series)
    print(f"{f'seed {seed}':<22}drawings  mean IoU  median  copies  in the first five")
    for label, chosen in (
        ("all", series | ~series),
        (f"outside {SERIES}", ~series),
        (f"in {SERIES}", series),
    ):
        if hits := [hit for index, hit in found.items() if chosen[index]]:
            print(
                f"{label:<22}{chosen.sum():8}{overlaps[chosen].mean():10.3f}"
                f"{np.median(overlaps[chosen]):8.3f}{len(hits):8}{np.mean(hits):19.1%}"
            )
    print(f"{'target':<30}{0.9:10.3f}{0.93:35.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=500)
    options = parser.parse_args()
    package = debian_data("openclipart-png", "usr/share/openclipart/png")
    for title, mask_of in MASKS.items():
        print(f"\nTrue mask: {title}", flush=True)
        report(package, options.seed, options.count, mask_of)
