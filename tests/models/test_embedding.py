"""Getting and running embedding models: the default one, and tiny random ones for other choices."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from shapecrawl_models import embedding, hub
from shapecrawl_models.embedding import Embedder, picture_for_model
from shapecrawl_models.errors import ModelError
from shapecrawl_runtime.settings import Settings
from tests.support.pictures import blob_png
from tests.support.web import Reply, Web

TOWER = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}


def tiny_model(kind, folder):
    import tokenizers
    import torch
    import transformers

    torch.manual_seed(1)
    text = TOWER | {"vocab_size": 4, "max_position_embeddings": 8, "eos_token_id": 1}
    text |= {"bos_token_id": 0, "pad_token_id": 1}
    vision = TOWER | {"image_size": 32, "patch_size": 16}
    config = transformers.AutoConfig.for_model(kind, text_config=text, vision_config=vision)
    model = transformers.AutoModel.from_config(config).eval()
    model.save_pretrained(folder)
    words = {"<unk>": 0, "</s>": 1, "dog": 2, "cat": 3}
    tokenizers.Tokenizer(tokenizers.models.WordLevel(words, "<unk>")).save(str(folder / "tokenizer.json"))
    (folder / "tokenizer_config.json").write_text(json.dumps({"pad_token": "</s>"}))
    levels = {"image_mean": [0.5] * 3, "image_std": [0.5] * 3}
    (folder / "preprocessor_config.json").write_text(json.dumps(levels))
    return model


@pytest.fixture
def own_copies(models, tmp_path, monkeypatch):
    """Converted copies stay out of the user's cache."""
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path / "copies"))
    return tmp_path / "copies"


def test_the_default_model_matches_photographs_with_their_names(models, test_data):
    names = ["ostrich", "bullfrog", "magpie"]
    files = [next(test_data.glob(f"photos/*_{name}.jpg")) for name in names]
    pictures = [picture_for_model(file.read_bytes()) for file in files]
    embedder = embedding.load_embedder(Settings().embedding_model)
    vectors = embedder.embed_images(pictures)
    assert list((embedder.embed_texts(names) @ vectors.T).argmax(axis=1)) == [0, 1, 2]
    # A vector does not depend on its batch, and survives its 16 bits.
    stored = embedding.to_embedding(embedder.name, embedder.embed_images(pictures[1:2])[0])
    assert embedding.vector_of(stored) == pytest.approx(vectors[1], abs=1e-3)
    assert embedder.embed_texts(["", "\udcff", "dog " * 5000]).shape == (3, embedder.dimensions)


def test_the_copy_for_the_cpu_stays_near_the_model(models, test_data, monkeypatch):
    name = Settings().embedding_model
    pictures = [picture_for_model(next(test_data.glob("photos/*_beagle.jpg")).read_bytes())]
    [copied] = embedding.load_embedder(name).embed_images(pictures)
    monkeypatch.setattr(embedding, "gpu", lambda: "cpu")
    assert copied @ Embedder(name).embed_images(pictures)[0] > 0.95


def test_a_photograph_is_stretched_to_a_square_and_a_drawing_is_not(models, test_data):
    embedder = embedding.load_embedder(Settings().embedding_model)
    photograph = picture_for_model(next(test_data.glob("photos/*_beagle.jpg")).read_bytes())

    def white_share(rgb):
        return (embedder.pixels(replace(photograph, rgb=rgb)) == 1).all(axis=(0, 2)).mean()

    assert white_share(photograph.rgb[:100, :200]) == 0
    assert white_share(photograph.rgb[:50, :200]) == pytest.approx(0.5, abs=0.05)
    assert white_share(np.zeros((100, 200, 3), np.uint8)) == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize(
    ("kind", "path"), [("clip", "int8"), ("clip", "torch"), ("siglip", "int8"), ("siglip", "torch")]
)
def test_a_model_in_a_folder_gives_the_vectors_that_transformers_gives(
    kind, path, own_copies, tmp_path, monkeypatch
):
    import torch

    model = tiny_model(kind, tmp_path / "model")
    # The way of a GPU, on the device that every machine has.
    monkeypatch.setattr(embedding, "gpu", lambda: "cpu" if path == "torch" else None)
    embedder = Embedder(str(tmp_path / "model"))
    pictures, texts = [picture_for_model(blob_png(seed)) for seed in (1, 2)], ["dog", "Cat"]
    with torch.inference_mode():
        wanted = model(
            pixel_values=torch.tensor(np.array([embedder.pixels(one) for one in pictures])),
            input_ids=torch.tensor([[2] + [1] * 7, [3] + [1] * 7]),
        )
    error = 0.02 if path == "int8" else 1e-5
    assert embedder.embed_images(pictures) == pytest.approx(wanted.image_embeds.numpy(), abs=error)
    assert embedder.embed_texts(texts) == pytest.approx(wanted.text_embeds.numpy(), abs=1e-5)
    assert own_copies.exists() == (path == "int8")


def test_pickles_and_a_folders_own_code_are_never_run(own_copies, tmp_path, monkeypatch):
    monkeypatch.setattr(embedding, "gpu", lambda: "cpu")
    tiny_model("clip", folder := tmp_path / "model")
    config = json.loads((folder / "config.json").read_text())
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()\n")
    config["auto_map"] = {"AutoConfig": "own.Config", "AutoModel": "own.Model"}

    (folder / "config.json").write_text(json.dumps(config))
    Embedder(str(folder)).load_images()
    (folder / "config.json").write_text(json.dumps(config | {"model_type": "own"}))
    with pytest.raises(ModelError, match="of the type own, which shapecrawl cannot use"):
        Embedder(str(folder))
    assert not (tmp_path / "ran").exists()

    shutil.move(folder / "model.safetensors", folder / "pytorch_model.bin")
    with pytest.raises(ModelError, match=r"has no model\.safetensors"):
        hub.fetch(str(folder))


def test_a_model_whose_weights_are_cut_short_is_named(own_copies, tmp_path, monkeypatch):
    monkeypatch.setattr(embedding, "gpu", lambda: "cpu")
    tiny_model("clip", tmp_path)
    os.truncate(tmp_path / "model.safetensors", 5000)
    with pytest.raises(ModelError, match=r"cannot be loaded.*get the model again"):
        Embedder(str(tmp_path))


@pytest.mark.parametrize(
    ("reply", "remedy"),
    [
        (Reply(status=403), "Check the network"),
        (Reply(status=404, headers={"X-Error-Code": "RepoNotFound"}), "Check its name"),
    ],
)
def test_a_failed_download_says_what_to_do(reply, remedy, models, tmp_path):
    with Web() as web:
        site = web.site({"/*": reply})
        # The hub's client reads these as it is imported.
        others = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        environment = others | {"HF_ENDPOINT": site.origin, "HF_HOME": str(tmp_path), "no_proxy": site.host}
        command = [sys.executable, "-m", "shapecrawl_models"]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=100)
    assert site.log and done.returncode == 1 and "Traceback" not in done.stderr
    for words in f"{Settings().subject_model} cannot be downloaded", remedy, "SHAPECRAWL_MODELS=off":
        assert words in done.stderr
