"""Outlines of the ECSSD and GrabCut photographs, with and without models."""

import argparse
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from benchmarks.support.product import added, embedded_environment, public_data
from benchmarks.support.stored import stored_images
from benchmarks.vision.overlap import covered
from benchmarks.vision.photographs import score
from shapecrawl_store.tables import ImageRow

SETS = ("ecssd", "grabcut")
TILE = 200
COLUMNS = 10


def outlined(files: Sequence[Path]) -> Iterator[tuple[str, list[ImageRow]]]:
    with added(files) as data:
        yield "no models", stored_images(data, files)
    with added(files, models=True) as data:
        yield "fine", stored_images(data, files)
        command = [sys.executable, "-m", "shapecrawl", "reprocess", "--outlines", "best"]
        subprocess.run(command, env=embedded_environment(data, models=True), check=True)
        yield "best", stored_images(data, files)


def overlap_of(file: Path, row: ImageRow) -> float:
    """A photograph without a shape scores 0."""
    truth = np.asarray(Image.open(file.parent.with_name("masks") / f"{file.stem}.png").convert("L"))
    return score(covered(row.shapes, row.height, row.width), truth)


def draw_sheet(path: Path, files: Sequence[Path], rows: Sequence[ImageRow]) -> None:
    sheet = Image.new("RGB", (COLUMNS * TILE, -(-len(files) // COLUMNS) * TILE))
    for index, (file, row) in enumerate(zip(files, rows, strict=True)):
        zoom = TILE / max(row.width, row.height)
        tile = np.array(
            Image.open(file).convert("RGB").resize((int(row.width * zoom), int(row.height * zoom)))
        )
        rings = [(np.array(shape.polygon) * zoom).astype(np.int32) for shape in row.shapes]
        cv2.polylines(tile, rings, True, (255, 0, 255), 2, cv2.LINE_AA)
        sheet.paste(Image.fromarray(tile), (index % COLUMNS * TILE, index // COLUMNS * TILE))
    path.parent.mkdir(parents=True, exist_ok=True)
    sheet.save(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sheets", type=Path, help="a folder for a contact sheet of each run")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take only every Nth photograph")
    options = parser.parse_args()
    files = [file for name in SETS for file in sorted((public_data(name) / "images").iterdir())][
        :: options.every
    ]
    sets = np.array([file.parents[1].name for file in files])
    print("| set | outlines | photographs | mean IoU | under 0.5 | IoU of the surer half | of the rest |")
    for label, rows in outlined(files):
        overlaps = np.array([overlap_of(file, row) for file, row in zip(files, rows, strict=True)])
        confidences = np.array([row.shapes[0].confidence if row.shapes else 0 for row in rows])
        for name in SETS:
            own = overlaps[sets == name][np.argsort(-confidences[sets == name], kind="stable")]
            surer, rest = np.array_split(own, 2)
            print(
                f"| {name} | {label} | {len(own)} | {own.mean():.3f} | {(own < 0.5).sum()} "
                f"| {surer.mean():.3f} | {rest.mean():.3f} |",
                flush=True,
            )
        if options.sheets:
            draw_sheet(options.sheets / f"{label.replace(' ', '-')}.png", files, rows)
