"""DINOv2, which describes a photograph's patches, and SAM 2, which finds the edge of what is in a box.

Both see the photograph squeezed into a square. This module imports torch, so import it only where a
model is loaded.
"""

import functools
from typing import Any

import cv2
import numpy as np
import torch
import transformers

from shapecrawl_models.devices import gpu, threads
from shapecrawl_models.errors import ModelError
from shapecrawl_models.hub import fetch
from shapecrawl_models.layout import read_json
from shapecrawl_models.subject_head import GRID, Patches
from shapecrawl_models.torch_towers import load
from shapecrawl_vision.base.arrays import Floats, Pixels

_DINO_SMALL = {"model_type": "dinov2", "hidden_size": 384, "num_attention_heads": 6, "patch_size": 14}
_DINO_SIDE = 14 * GRID
# Half the side that it was trained at, for a quarter of the work.
_SAM_SIDE = 512
# ImageNet's, which both models expect.
_MEAN = (0.485, 0.456, 0.406)
_DEVIATION = (0.229, 0.224, 0.225)


class Dino:
    def __init__(self, name: str) -> None:
        config = read_json(name, fetch(name) / "config.json")
        if any(config.get(key) != value for key, value in _DINO_SMALL.items()):
            raise ModelError(
                f"The model {name} is not DINOv2 small, which alone can find subjects. "
                "Set SHAPECRAWL_SUBJECT_MODEL to facebook/dinov2-small or to a copy of it."
            )
        # Only the plain implementation gives its attention.
        self._model = _load(transformers.Dinov2Model, name, attn_implementation="eager")

    def patches(self, rgb: Pixels) -> Patches:
        seen = self._model(_square(rgb, _DINO_SIDE), output_attentions=True)
        # The class token comes first.
        return Patches(
            seen.last_hidden_state[0, 1:].cpu().numpy(), seen.attentions[-1][0, :, 0, 1:].T.cpu().numpy()
        )


class Sam:
    def __init__(self, name: str) -> None:
        config = read_json(name, fetch(name) / "config.json")
        if config.get("model_type") not in ("sam2", "sam2_video"):
            raise ModelError(
                f"The model {name} is not SAM 2. "
                "Set SHAPECRAWL_EDGE_MODEL to one such as facebook/sam2.1-hiera-tiny."
            )
        halved = transformers.Sam2Config.from_dict(config | {"model_type": "sam2"})
        halved.prompt_encoder_config.image_size = _SAM_SIDE
        halved.vision_config.backbone_config.image_size = [_SAM_SIDE] * 2
        halved.vision_config.backbone_feature_sizes = [[_SAM_SIDE // step] * 2 for step in (4, 8, 16)]
        self._model = _load(transformers.Sam2Model, name, config=halved)

    def look(self, rgb: Pixels) -> list[torch.Tensor]:
        """Nearly all of the work, which serves any number of boxes."""
        return list(self._model.get_image_embeddings(_square(rgb, _SAM_SIDE)))

    def masks(self, seen: list[torch.Tensor], boxes: Floats) -> Floats:
        """Three squares of log odds for each box: left, top, right and bottom, as shares of the sides."""
        corners = torch.tensor(boxes[None] * _SAM_SIDE, dtype=torch.float32, device=gpu())
        found = self._model(image_embeddings=seen, input_boxes=corners, multimask_output=True)
        return np.asarray(found.pred_masks[0].cpu().numpy())


load_dino = functools.cache(Dino)
load_sam = functools.cache(Sam)


def _load(kind: Any, name: str, **options: Any) -> Any:
    torch.set_num_threads(threads())
    folder = fetch(name)
    try:
        return load(folder, kind, **options).to(gpu() or "cpu")
    except Exception as error:  # These libraries share no narrower class.
        raise ModelError(
            f"The model {name} cannot be loaded ({type(error).__name__}: {error}). "
            f"Check that the files in {folder} are whole, or get the model again."
        ) from error


def _square(rgb: Pixels, side: int) -> torch.Tensor:
    method = cv2.INTER_AREA if min(rgb.shape[:2]) > side else cv2.INTER_CUBIC
    levels = (cv2.resize(rgb, (side, side), interpolation=method) / 255 - _MEAN) / _DEVIATION
    return torch.tensor(levels.transpose(2, 0, 1)[None].copy(), dtype=torch.float32, device=gpu())
