"""What one round of marking results good or bad adds: by shape on MPEG-7, and by meaning on clip art."""

import argparse
import asyncio
import random
import statistics
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from benchmarks.search.meaning import add, gallery, sha256_of, sketch_files
from benchmarks.search.mpeg7 import kind
from benchmarks.support.product import added, public_data, searching
from shapecrawl_search.model.query import Query
from shapecrawl_search.retrieval.example import drawing_in, example_of
from shapecrawl_search.retrieval.feedback import Marks, refined
from shapecrawl_search.retrieval.searcher import Searcher
from shapecrawl_store.tables import IMAGES
from shapecrawl_vision.extraction import extract

SILHOUETTES = 140


async def compare(
    searcher: Searcher, queries: Iterable[tuple[Query, str]], classes: Mapping[str, str], marked: int
) -> str:
    """The query's class among the next results. Marked images count for neither side."""
    without, with_marks = [], []
    for query, wanted in queries:
        query = searcher.prepared(replace(query, top=50, fold_copies=False)).query
        before = await searcher.search(query)
        seen = {one.listed.image.id: one.listed.image for one in before[:marked]}
        good = [image for image in seen.values() if classes[image.id] == wanted]
        bad = [image for image in seen.values() if classes[image.id] != wanted]
        after = await refined(searcher, query, Marks(good, bad))
        for counts, results in ((without, before), (with_marks, after)):
            new = [one.listed.image.id for one in results if one.listed.image.id not in seen]
            counts.append(sum(classes[sha256] == wanted for sha256 in new[:marked]))
    return (
        f"{len(without)} queries, {marked} marked: {statistics.mean(without):.2f} without marks, "
        f"{statistics.mean(with_marks):.2f} with"
    )


async def silhouettes(data: Path, files: list[Path]) -> None:
    sample = random.Random(0).sample(files, SILHOUETTES)
    queries = [(Query(example=example_of(extract(file.read_bytes()))), kind(file)) for file in sample]
    async with searching(data) as searcher:
        print("MPEG-7,", await compare(searcher, queries, {sha256_of(one): kind(one) for one in files}, 20))


async def clip_art(folder: Path, scratch: Path) -> None:
    classes = {sha256_of(file): name for file, name in gallery().items()}
    async with searching(folder / "gallery", models=True) as searcher:
        images = await searcher.store.get(IMAGES, [sha256 for sha256, name in classes.items() if name])
        for label, by in {"marks by shape": "shape", "by default": "auto", "by meaning": "meaning"}.items():
            queries = [(Query(example=example_of(one), by=by), classes[one.id]) for one in images.values()]
            print(f"Clip art, {label},", await compare(searcher, queries, classes, 5), flush=True)
        sketches = sketch_files(scratch / "sketches", 4).items()
        queries = [(Query(example=drawing_in(file.read_bytes())), name) for file, name in sketches]
        print("Clip art, sketches,", await compare(searcher, queries, classes, 5))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", action="store_true", help="measure on clip art, with embeddings")
    parser.add_argument("--keep", type=Path, help="the folder of stores that the benchmark `meaning` keeps")
    options = parser.parse_args()
    if options.models:
        with tempfile.TemporaryDirectory(prefix="shapecrawl-benchmark-") as temporary:
            folder = options.keep or Path(temporary)
            add(folder / "gallery", gallery())
            asyncio.run(clip_art(folder, Path(temporary)))
    else:
        folder = public_data("mpeg7")
        with added([folder]) as data:
            asyncio.run(silhouettes(data, sorted(folder.glob("*.png"))))
