"""Teach the head that finds a photograph's subject: `python scripts/teach_subject_head.py FOLDER`.

It reads the folder's photographs, and no mask, name or label. The first teacher is the outline that needs
no model. After that it is SAM's mask for the head's own box, wherever the two agree.
"""

import argparse
import hashlib
import tempfile
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch

from shapecrawl_models.devices import gpu
from shapecrawl_models.subject_head import GRID, WEIGHTS, Patches, features, scores
from shapecrawl_models.subject_masks import by_sam, coarse_mask, overlap
from shapecrawl_models.subject_networks import load_dino, load_sam
from shapecrawl_models.subjects import LONGEST_SIDE
from shapecrawl_runtime.settings import Settings
from shapecrawl_vision.files.decoding import decode
from shapecrawl_vision.segmentation.outlines import find_outlines

ROUNDS = 2
LEAST_AGREEMENT = 0.6
RIDGE = 1e-4
SUBJECT_MODEL, EDGE_MODEL = (Settings.model_fields[name].default for name in ("subject_model", "edge_model"))


def digest(data):
    return hashlib.sha256(data).hexdigest()


class Photograph:
    def __init__(self, data, cache):
        self.data = data
        self.rgb = decode(data, LONGEST_SIDE).rgb
        self.kept = cache / f"{digest(data)}.pt"
        # The networks are nearly all of the work, and what they see is the same in every round.
        if not self.kept.exists():
            patches, seen = load_dino(SUBJECT_MODEL).patches(self.rgb), load_sam(EDGE_MODEL).look(self.rgb)
            unfinished = self.kept.with_suffix(".part")
            torch.save({"patches": [torch.tensor(part) for part in patches], "seen": seen}, unfinished)
            unfinished.replace(self.kept)
        self.patches = Patches(*(part.numpy() for part in torch.load(self.kept, "cpu")["patches"]))

    def quick_mask(self):
        picture = decode(self.data)
        boundaries = [outline.region.boundary for outline in find_outlines(picture)]
        return cv2.fillPoly(np.zeros(picture.rgb.shape[:2], np.uint8), boundaries, 1) if boundaries else None

    def agreed_mask(self, weights):
        coarse = coarse_mask(scores(self.patches, weights), self.rgb)
        if not coarse.any():
            return None
        seen = torch.load(self.kept, gpu() or "cpu")["seen"]
        mask = by_sam(coarse, partial(load_sam(EDGE_MODEL).masks, seen), least_overlap=0)
        return mask if overlap(mask, coarse) >= LEAST_AGREEMENT else None


def fitted(photographs, masks):
    """A ridge regression from each patch to the share of it that is inside."""
    lessons = [(one, mask) for one, mask in zip(photographs, masks, strict=True) if mask is not None]
    print(f"Learning from {len(lessons)} of {len(photographs)} photographs", flush=True)
    products = moments = 0
    for photograph, mask in lessons:
        terms = features(photograph.patches)
        inside = cv2.resize(mask.astype(np.float32), (GRID, GRID), interpolation=cv2.INTER_AREA)
        products += terms.T @ terms
        moments += terms.T @ inside.ravel()
    penalty = RIDGE * len(lessons) * GRID**2 * np.eye(len(moments))
    return np.linalg.solve(products + penalty, moments).astype(np.float32)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a folder of JPEG files")
    parser.add_argument("--cache", type=Path, help="where to keep the networks' results between runs")
    parser.add_argument("--count", type=int, help="learn from only so many photographs")
    options = parser.parse_args()
    # In the order of their hashes, so that names have no part in the choice.
    files = sorted((file.read_bytes() for file in options.folder.glob("*.jpg")), key=digest)[: options.count]
    if not files:
        parser.error(f"{options.folder} holds no .jpg file")
    with tempfile.TemporaryDirectory() as scratch:
        cache = options.cache or Path(scratch)
        cache.mkdir(parents=True, exist_ok=True)
        photographs = [Photograph(data, cache) for data in files]
        weights = fitted(photographs, [one.quick_mask() for one in photographs])
        for _ in range(ROUNDS):
            weights = fitted(photographs, [one.agreed_mask(weights) for one in photographs])
    np.save(WEIGHTS, weights)
    print(f"Wrote {WEIGHTS}")


if __name__ == "__main__":
    main()
