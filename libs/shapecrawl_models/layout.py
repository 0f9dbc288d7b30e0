"""What an embedding model's folder says about its inputs."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from shapecrawl_models.errors import ModelError

# SigLIP 2 has the type `siglip` too, but for its NaFlex variants.
_KINDS = ("siglip", "clip")
_CHOOSE = "Set SHAPECRAWL_EMBEDDING_MODEL to a SigLIP, SigLIP 2 (not NaFlex) or CLIP model."


class Facts(NamedTuple):
    """What only transformers can tell, since a model's files leave out its defaults."""

    dimensions: int
    side: int
    tokens: int
    scale: float
    bias: float


def read_json(name: str, path: Path) -> dict[str, Any]:
    try:
        document = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise ModelError(f"The model {name} lacks a readable {path.name} ({error}). Get it again.") from None
    if not isinstance(document, dict):
        raise ModelError(f"The model {name} has a {path.name} that is no JSON object. Get it again.")
    return document


def check_two_towers(name: str, folder: Path) -> None:
    config = read_json(name, folder / "config.json")
    kind = config.get("model_type")
    if kind in _KINDS:
        return
    if "text_config" in config:
        raise ModelError(f"The model {name} is of the type {kind}, which shapecrawl cannot use. {_CHOOSE}")
    raise ModelError(f"The model {name} ({kind}) does not have both a text and an image tower. {_CHOOSE}")
