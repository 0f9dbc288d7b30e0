"""Search by what pictures show: people's sketches among clip art, and words among uncaptioned photographs."""

import argparse
import asyncio
import csv
import hashlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from statistics import mean

from PIL import Image, ImageDraw

from benchmarks.support.product import debian_data, embedded_environment, public_data, searching
from shapecrawl_search.model.query import Query

FIRST_DOG, LAST_DOG = "n02085620", "n02113978"
ABSENT = (
    *("giraffe", "helicopter", "snowman", "pineapple", "lighthouse", "windmill", "cactus", "rainbow"),
    *("skateboard", "dolphin", "pyramid", "astronaut", "sushi", "waterfall", "chessboard", "scissors"),
    *("moose", "tulip", "fireworks", "toothbrush"),
)


def sha256_of(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def run(data: Path, *arguments: str | Path, models: bool) -> str:
    command = [sys.executable, "-m", "shapecrawl", *map(os.fspath, arguments)]
    variables = embedded_environment(data, models=models)
    return subprocess.run(command, env=variables, stdout=subprocess.PIPE, text=True, check=True).stdout


def add(data: Path, files: Iterable[Path]) -> None:
    """Under meaningless names, unless an earlier run has done it."""
    folder, done = data.with_name(f"{data.name}-files") / "0", data.with_suffix(".done")
    if not done.exists():
        folder.mkdir(parents=True, exist_ok=True)
        for file in files:
            (folder / f"{int(sha256_of(file)[:12], 16)}{file.suffix}").write_bytes(file.read_bytes())
        run(data, "add", "--outlines", "fast", folder, models=True)
        done.touch()


def gallery() -> dict[Path, str]:
    folder = debian_data("openclipart-png", "usr/share/openclipart/png")
    with (public_data("quickdraw") / "gallery.csv").open() as file:
        return {folder / row["path"]: row["class"] for row in csv.DictReader(file)}


def photographs() -> list[Path]:
    return sorted(public_data("photos").glob("*.jpg"))


def doodles(part: str) -> dict[str, list[list[list[tuple[int, int]]]]]:
    """Each class's drawings, as strokes."""
    return {
        file.stem: [
            [list(zip(xs, ys, strict=True)) for xs, ys in json.loads(line)["drawing"]]
            for line in file.read_text().splitlines()
        ]
        for file in sorted(public_data(f"quickdraw/{part}").glob("*.ndjson"))
    }


def sketch_files(folder: Path, each: int) -> dict[Path, str]:
    """The queries, 5 px wide on 320 px, with their classes."""
    folder.mkdir(exist_ok=True)
    files: dict[Path, str] = {}
    for name, drawings in doodles("queries").items():
        for strokes in drawings[:each]:
            paper = Image.new("L", (320, 320), "white")
            for stroke in strokes:
                ImageDraw.Draw(paper).line([(x + 32, y + 32) for x, y in stroke], "black", 5, "curve")
            paper.save(file := folder / f"{len(files)}.png")
            files[file] = name
    return files


def measure_sketches(folder: Path, models: bool, each: int) -> None:
    classes = {sha256_of(file): name for file, name in gallery().items()}
    files = sketch_files(folder / "sketches", each)
    options = [part for file in files for part in ("--sketch", file)]
    lines = run(folder / "gallery", "search", "--json", *options, models=models).splitlines()
    answers = list(zip(files.values(), map(json.loads, lines), strict=True))
    right = [[classes[hit["sha256"]] == name for hit in answer["results"]] for name, answer in answers]
    show(f"{len(files)} sketches: right first", mean(any(each[:1]) for each in right))
    show("right in ten", mean(map(any, right)))
    show("taken first for their class", mean(answer["taken_for"][:1] == [name] for name, answer in answers))


async def measure_words(folder: Path, models: bool, step: int) -> None:
    files = {sha256_of(file): file.stem for file in photographs()}
    async with searching(folder / "photos", models=models) as searcher:

        async def found(text: str, top: int = 1) -> list[str]:
            query, _, failed = searcher.prepared(Query(text=text, top=top))
            if failed:
                sys.exit("The model cannot be loaded.")
            return [files[result.listed.image.id] for result in await searcher.search(query)]

        dogs = {name for name in files.values() if FIRST_DOG <= name.partition("_")[0] <= LAST_DOG}
        shown = await found("dog", len(files))
        show(f"dog ({len(dogs)} of {len(files)}): precision", len(dogs & {*shown}) / (len(shown) or 1))
        show("recall", len(dogs & {*shown}) / len(dogs))
        first = [await found(" ".join(name.split("_")[1:])) == [name] for name in [*files.values()][::step]]
        show(f"{len(first)} classes' names: their photograph first", mean(first))
        answers = {thing: await found(thing) for thing in ABSENT}
        show(f"{len(ABSENT)} absent things: nothing found", mean(not names for names in answers.values()))
        for thing, names in answers.items():
            for name in names:
                print(f"    {thing} gave {name}")


def show(label: str, share: float) -> None:
    print(f"  {label:<44}{share:.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="a folder for the stores, which a later run uses again")
    parser.add_argument("--sketches", type=int, default=12, help="how many of each class")
    parser.add_argument("--step", type=int, default=1, help="use one in so many of the classes' names")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="shapecrawl-benchmark-") as temporary:
        folder = options.keep or Path(temporary)
        add(folder / "gallery", gallery())
        add(folder / "photos", photographs())
        for models in (True, False):
            print("with models" if models else "without models")
            measure_sketches(folder, models, options.sketches)
            asyncio.run(measure_words(folder, models, options.step))
