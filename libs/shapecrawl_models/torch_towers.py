"""An embedding model's two towers in torch: for a GPU, and as the source of the conversion for a CPU.

This module imports torch, so import it only where a model is loaded.
"""

from pathlib import Path
from typing import Any, Literal

import torch
import transformers
from numpy.typing import NDArray

from shapecrawl_models.layout import Facts

Side = Literal["image", "text"]
_BATCH = 32


def load(folder: Path, kind: Any = transformers.AutoModel, **options: Any) -> Any:
    """The weights are mapped from their file, so a tower that is never run takes no memory."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model, found = kind.from_pretrained(
        folder,
        use_safetensors=True,
        trust_remote_code=False,
        local_files_only=True,
        dtype=torch.float32,
        output_loading_info=True,
        **options,
    )
    # Transformers would fill them with random numbers.
    if found["missing_keys"]:
        raise ValueError(f"its weights lack {min(found['missing_keys'])}")
    return model.eval().requires_grad_(False)


def facts_of(model: Any) -> Facts:
    config = model.config
    return Facts(
        dimensions=config.projection_dim if config.model_type == "clip" else config.vision_config.hidden_size,
        side=config.vision_config.image_size,
        tokens=config.text_config.max_position_embeddings,
        scale=float(model.logit_scale.exp()),
        bias=float(getattr(model, "logit_bias", 0)),
    )


class Tower(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, model: Any, side: Side) -> None:
        super().__init__()
        self.encoder = model.vision_model if side == "image" else model.text_model
        projection = "visual_projection" if side == "image" else "text_projection"
        self.projection = getattr(model, projection, torch.nn.Identity())
        self.eval()

    def forward(self, inputs: torch.Tensor) -> Any:
        return self.projection(self.encoder(inputs).pooler_output)


class TorchTower:
    batch = _BATCH

    def __init__(self, model: Any, side: Side, device: str) -> None:
        self._tower = Tower(model, side).to(device)
        self._device = device

    def __call__(self, inputs: NDArray[Any]) -> Any:
        with torch.inference_mode():
            return self._tower(torch.from_numpy(inputs).to(self._device)).cpu().numpy()
