"""How many of a drawing's own class a search by example finds, with and without the neighbour step."""

import argparse
import asyncio
import csv
import sys
from collections.abc import Mapping
from pathlib import Path

from benchmarks.support.product import added, debian_data, files_of, public_data, searching
from shapecrawl_search.model.query import Query
from shapecrawl_search.retrieval.example import example_of
from shapecrawl_vision.extraction import extract

FIRST = 5


async def own_class(data: Path, classes: Mapping[Path, str]) -> dict[bool, int]:
    """By whether neighbours count. Each drawing that has a class is a query, and is no result of its own."""
    counts = {True: 0, False: 0}
    async with searching(data) as searcher:
        for file in filter(classes.get, classes):
            example = example_of(extract(file.read_bytes()))
            for neighbours in counts:
                results = await searcher.search(Query(example=example, neighbours=neighbours, top=FIRST + 1))
                others = [files for files in map(files_of, results) if file not in files][:FIRST]
                counts[neighbours] += sum(classes[files[0]] == classes[file] for files in others)
    return counts


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    package = debian_data("openclipart-png", "usr/share/openclipart/png")
    with (public_data("quickdraw") / "gallery.csv").open(newline="") as listing:
        classes = {(package / row["path"]).resolve(): row["class"] for row in csv.DictReader(listing)}
    with added(classes) as data:
        counts = asyncio.run(own_class(data, classes))
    print(
        f"{len(classes)} drawings, of which {sum(map(bool, classes.values()))} have a class and are queries"
    )
    print(f"Of the query's class in the first {FIRST}: {counts[True]}; with --no-neighbours: {counts[False]}")
    if counts[True] < counts[False]:
        sys.exit("The neighbour step makes the first results worse.")
