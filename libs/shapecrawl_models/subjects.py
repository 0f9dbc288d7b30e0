"""The outline of a photograph's subject: a learned head finds it, and GrabCut or SAM finds its edge."""

from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np

from shapecrawl_models.subject_head import levels, scores, taught_weights
from shapecrawl_models.subject_masks import by_grab_cut, by_sam, coarse_mask, overlap
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.images import Shape
from shapecrawl_vision.files.decoding import decode
from shapecrawl_vision.segmentation.outlines import (
    LEAST_CONFIDENCE,
    MAX_OBJECTS,
    Outline,
    is_photograph,
    shape_of,
)
from shapecrawl_vision.segmentation.regions import Region, regions_of

Level = Literal["fine", "best"]

LONGEST_SIDE = 640
"""A photograph is reduced to between half of this and this, which is about what the networks see."""
_MOST_CONFIDENCE = 0.9
# Between the scores of the background and of the subject. Below it, nothing stands out.
_LEAST_CONTRAST = 0.3


def model_names(level: Level, settings: Settings) -> list[str]:
    return [settings.subject_model, settings.edge_model] if level == "best" else [settings.subject_model]


def load_models(level: Level, settings: Settings) -> None:
    """Raises `ModelError`. It costs nothing a second time."""
    from shapecrawl_models.subject_networks import load_dino, load_sam

    load_dino(settings.subject_model)
    if level == "best":
        load_sam(settings.edge_model)


def trace_subject(data: bytes, level: Level, settings: Settings, size: tuple[int, int]) -> list[Shape] | None:
    """The main shape first. None for a drawing, or if nothing stands out: the present outlines then stay.

    `data` may be a reduced copy of an image whose width and height are `size`. Raises `ImageError`.
    """
    if not is_photograph(decode(data)):
        return None
    from shapecrawl_models.subject_networks import load_dino, load_sam

    picture = decode(data, LONGEST_SIDE)
    picture = replace(picture, info=picture.info._replace(width=size[0], height=size[1]))
    scored = scores(load_dino(settings.subject_model).patches(picture.rgb), taught_weights())
    coarse = coarse_mask(scored, picture.rgb)
    low, high = levels(scored)
    if high - low < _LEAST_CONTRAST or not coarse.any():
        return None
    if level == "best":
        sam = load_sam(settings.edge_model)
        mask, method = by_sam(coarse, partial(sam.masks, sam.look(picture.rgb))), "sam"
    else:
        mask, method = by_grab_cut(coarse, picture.rgb), "learned"
    certainty = float(np.interp(high - low, (_LEAST_CONTRAST, 0.9), (0, 1)))
    certainty *= float(np.interp(overlap(mask, coarse), (0.4, 0.85), (0.5, 1)))
    shapes = []
    for region in regions_of(mask)[:MAX_OBJECTS]:
        share = certainty * (1 - _share_cut_off(region, mask.shape) / 2)
        # Even a doubtful outline is kept, since the quick one that would stay in its place is a worse guess.
        confidence = float(np.interp(share, (0, 1), (LEAST_CONFIDENCE, _MOST_CONFIDENCE)))
        shapes.append(shape_of(Outline(region, confidence, method), picture))
    return shapes or None


def _share_cut_off(region: Region, shape: tuple[int, ...]) -> float:
    """How much of the boundary is the picture's border, and no edge of the subject's own."""
    return float(((region.boundary == 0) | (region.boundary == shape[::-1])).any(axis=1).mean())
