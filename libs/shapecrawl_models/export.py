"""The program that writes a model's towers as ONNX, that for images in int8. `conversion` runs it."""

import gc
import json
import shutil
import sys
from pathlib import Path

import onnx
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic

from shapecrawl_models.merging_tower import MergingTower
from shapecrawl_models.torch_towers import Side, Tower, facts_of, load


def export(folder: Path, target: Path) -> None:
    full = target / "float32" / "tower.onnx"
    full.parent.mkdir()
    _trace(folder, "image", full, target / "facts.json")
    gc.collect()
    quantize_dynamic(
        full,
        target / "image.onnx",
        op_types_to_quantize=["MatMul"],
        weight_type=QuantType.QInt8,
        per_channel=True,
        # Without VNNI, sums of products of 8-bit weights overflow.
        reduce_range=True,
        use_external_data_format=True,
    )
    # In 8 bits, one phrase in ten would turn to a cosine of under 0.83 with its true vector.
    _trace(folder, "text", full, target / "facts.json")
    gc.collect()
    # Weights in a file of their own are mapped, so rows for words that nobody types are never read.
    onnx.save(onnx.load(full), target / "text.onnx", save_as_external_data=True, location="text.onnx.data")
    shutil.rmtree(full.parent)
    for side in ("image", "text"):
        # It is written for its owner alone, and a cache may be filled by one user for another.
        shutil.copymode(target / f"{side}.onnx", target / f"{side}.onnx.data")


def _trace(folder: Path, side: Side, path: Path, facts_path: Path) -> None:
    model = load(folder, attn_implementation="eager")
    facts = facts_of(model)
    facts_path.write_text(json.dumps(facts._asdict()))
    if side == "image":
        example = torch.zeros(1, 3, facts.side, facts.side)
    else:
        example = torch.zeros(1, facts.tokens, dtype=torch.int64)
    tower = (
        MergingTower(model) if (side, model.config.model_type) == ("image", "siglip") else Tower(model, side)
    )
    # The newer exporter needs another library.
    torch.onnx.export(tower, (example,), str(path), input_names=["inputs"], dynamo=False)


if __name__ == "__main__":
    export(Path(sys.argv[1]), Path(sys.argv[2]))
