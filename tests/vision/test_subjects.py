import io
import json
import subprocess
import sys

import cv2
import numpy as np
import pytest
from PIL import Image

from benchmarks.vision.overlap import covered
from benchmarks.vision.photographs import score
from shapecrawl_models.errors import ModelError
from shapecrawl_models.subject_masks import by_grab_cut, by_sam, overlap
from shapecrawl_models.subjects import load_models, trace_subject
from shapecrawl_runtime.settings import Settings
from shapecrawl_vision.extraction import extract
from tests.vision.drawings import drawn, photographed

SETTINGS = Settings(models="on")


def jpeg(image):
    file = io.BytesIO()
    image.convert("RGB").save(file, "JPEG", quality=90)
    return file.getvalue()


def test_grab_cut_moves_a_coarse_edge_to_the_true_one():
    truth = (np.asarray(drawn(ink=255, paper=0, mode="L")) > 127).view(np.uint8)
    coarse = np.roll(truth, (4, 4), (0, 1))
    assert (
        overlap(coarse, truth) < 0.9 < 0.97 < overlap(by_grab_cut(coarse, np.asarray(photographed())), truth)
    )


def test_a_piece_takes_its_likest_mask_or_stays_if_none_is_like_it():
    coarse = np.zeros((100, 200), np.uint8)
    coarse[10:60, 10:60] = coarse[50:90, 140:180] = 1
    wider = np.full((100, 200), -1.0)
    wider[10:60, 10:70] = 1
    everything = np.ones((100, 200))

    def propose(boxes):
        assert boxes.tolist() == [[0.05, 0.1, 0.3, 0.6], [0.7, 0.5, 0.9, 0.9]]
        return np.array([[everything, wider]] * 2)

    assert (by_sam(coarse, propose) == coarse | (wider > 0)).all()


def test_a_drawing_keeps_its_outline_and_costs_no_import_of_torch():
    program = (
        "import sys; from shapecrawl_models.subjects import Settings, trace_subject;"
        "print(trace_subject(sys.stdin.buffer.read(), 'best', Settings(), (9, 9)), 'torch' in sys.modules)"
    )
    run = subprocess.run(
        [sys.executable, "-c", program], input=jpeg(drawn()), capture_output=True, check=True
    )
    assert run.stdout.split() == [b"None", b"False"]


@pytest.mark.parametrize(("level", "method", "count"), [("fine", "learned", 12), ("best", "sam", 4)])
def test_subjects_are_found_in_reduced_copies_and_given_at_full_size(models, test_data, level, method, count):
    learned, quick = [], []
    for file in sorted((test_data / "ecssd/images").iterdir())[:count]:
        image = Image.open(file)
        truth = np.asarray(Image.open(test_data / f"ecssd/masks/{file.stem}.png").convert("L"))
        reduced = image.resize((image.width * 4 // 5, image.height * 4 // 5))
        shapes = trace_subject(jpeg(reduced), level, SETTINGS, image.size)
        assert all(shape.method == method and shape.vector and shape.confidence <= 0.9 for shape in shapes)
        learned.append(score(covered(shapes, *truth.shape), truth))
        quick.append(score(covered(extract(file.read_bytes()).shapes, *truth.shape), truth))
    assert np.mean(learned) > max(0.75, np.mean(quick))


def test_a_texture_has_no_subject(models):
    noise = np.random.default_rng(1).integers(0, 256, (150, 200, 3), np.uint8)
    texture = Image.fromarray(cv2.resize(noise, (400, 300)))
    assert trace_subject(jpeg(texture), "fine", SETTINGS, texture.size) is None


@pytest.mark.parametrize(
    ("setting", "message"), [("subject_model", "is not DINOv2 small"), ("edge_model", "is not SAM 2")]
)
def test_a_model_of_another_kind_is_refused(models, tmp_path, setting, message):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "dinov2", "hidden_size": 768}))
    (tmp_path / "model.safetensors").touch()
    with pytest.raises(ModelError, match=f"{message}.*SHAPECRAWL_{setting.upper()}"):
        load_models("best", Settings(models="on", **{setting: str(tmp_path)}))
