"""MPEG-7: what one round of marking results good or bad adds to a search by shape."""

import asyncio
import random
import statistics
from pathlib import Path

from benchmarks.search.mpeg7 import kind
from benchmarks.support.product import added, files_of, public_data, searching
from shapecrawl_search.model.query import Query
from shapecrawl_search.retrieval.example import example_of
from shapecrawl_search.retrieval.feedback import Marks, refined
from shapecrawl_vision.extraction import extract

QUERIES, MARKED, LOOKED_AT = 140, 20, 20


async def measure(data: Path, files: list[Path], seed: int = 0) -> None:
    """Marked images count for neither side, so only what is newly found does."""
    found: dict[str, list[int]] = {"without marks": [], "with marks": []}
    async with searching(data) as searcher:
        for file in random.Random(seed).sample(files, QUERIES):
            query = Query(example=example_of(extract(file.read_bytes())), top=50, fold_copies=False)
            before = await searcher.search(query)
            alike = {one.listed.image.id: kind(files_of(one)[0]) == kind(file) for one in before[:MARKED]}
            images = [one.listed.image for one in before[:MARKED]]
            marks = Marks(
                [one for one in images if alike[one.id]], [one for one in images if not alike[one.id]]
            )
            for counts, results in zip(
                found.values(), (before, await refined(searcher, query, marks)), strict=True
            ):
                new = [one for one in results if one.listed.image.id not in alike][:LOOKED_AT]
                counts.append(sum(kind(files_of(one)[0]) == kind(file) for one in new))
    print(f"Of the query's class, among the {LOOKED_AT} best results that were not marked:")
    for label, counts in found.items():
        print(f"  {label:<14} {statistics.mean(counts):.2f}")


def main() -> None:
    folder = public_data("mpeg7")
    with added([folder]) as data:
        asyncio.run(measure(data, sorted(folder.glob("*.png"))))
