"""Outlines in the GrabCut photographs: overlap and CPU, beside GrabCut from a box."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from benchmarks.support.product import added, public_data
from benchmarks.support.stored import stored_images
from benchmarks.vision.overlap import covered, intersection_over_union
from shapecrawl_vision.base.arrays import Mask, Pixels
from shapecrawl_vision.extraction import extract

PEER_SIDE = 256
PEER_ROUNDS = 5
PEER_INSET = 0.05


def grab_cut_from_a_box(file: Path) -> Mask:
    photograph = cv2.imread(str(file))
    zoom = PEER_SIDE / max(photograph.shape)
    small = cv2.resize(photograph, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    rows, columns = small.shape[:2]
    left, top = round(PEER_INSET * columns), round(PEER_INSET * rows)
    labels = np.zeros((rows, columns), np.uint8)
    cv2.setRNGSeed(1)
    box = left, top, columns - 2 * left, rows - 2 * top
    cv2.grabCut(small, labels, box, None, None, PEER_ROUNDS, cv2.GC_INIT_WITH_RECT)
    return cv2.resize((labels & 1) * 255, photograph.shape[1::-1]) > 127


def score(found: Mask, truth: Pixels) -> float:
    """Grey in the authors' masks is undecided, and counts neither way."""
    decided = (truth < 32) | (truth > 223)
    return intersection_over_union(found[decided], truth[decided] > 223)


def timed(work: Callable[[], object]) -> tuple[object, float]:
    start = time.process_time()
    return work(), 1000 * (time.process_time() - start)


def main() -> None:
    folder = public_data("grabcut")
    files = sorted((folder / "images").iterdir())
    truths = [np.asarray(Image.open(folder / "masks" / f"{file.stem}.png").convert("L")) for file in files]
    extract(files[0].read_bytes())
    masks, cost = {"peer": []}, dict.fromkeys(("peer", "fine", "fast"), 0.0)
    # In turn for each file, so that other load on the machine falls on all alike.
    for file in files:
        mask, spent = timed(partial(grab_cut_from_a_box, file))
        masks["peer"].append(mask)
        cost["peer"] += spent / len(files)
        for outlines in ("fine", "fast"):
            cost[outlines] += timed(partial(extract, file.read_bytes(), outlines))[1] / len(files)
    for outlines in ("fine", "fast"):
        with added(files, "--outlines", outlines) as data:
            masks[outlines] = [
                covered(row.shapes, row.height, row.width) for row in stored_images(data, files)
            ]

    print(f"{len(files)} photographs. Ours: IoU of what `add` stored; CPU of all that the shaper computes.")
    print(f"{'':<28}mean IoU  CPU ms  of the peer's")
    for key, label in (("peer", "GrabCut from a box, 256 px"), ("fine", "fine"), ("fast", "fast")):
        overlap = np.mean([score(mask, truth) for mask, truth in zip(masks[key], truths, strict=True)])
        print(f"{label:<28}{overlap:8.3f}{cost[key]:8.1f}{cost[key] / cost['peer']:15.2f}")
    print("Target for fine: IoU at least 0.70, at no more than 0.50 of the peer's CPU.")
