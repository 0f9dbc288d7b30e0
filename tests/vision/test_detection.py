import io
import json
import os
import subprocess
import sys

import pytest
from PIL import Image

from benchmarks.vision.faces import VARIANTS, accuracy, count_right, labelled
from shapecrawl_schemas.detections import MOST_DETECTIONS
from shapecrawl_schemas.images import ExtractedShapes
from shapecrawl_schemas.records import encode
from shapecrawl_schemas.topics import SHAPES_EXTRACTED
from shapecrawl_schemas.urls import Fetch
from shapecrawl_vision.base.errors import ImageError
from shapecrawl_vision.detectors import registry
from shapecrawl_vision.extraction import extract
from tests.support.faces import DETECTORS, PLUG_IN, install_plug_in
from tests.support.pictures import blob_png


@pytest.fixture(scope="module")
def photographs(test_data):
    return labelled(test_data / "faces")


@pytest.fixture
def plug_in(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(install_plug_in(tmp_path))
    yield
    sys.modules.pop(PLUG_IN, None)
    registry._load.cache_clear()


def png(image):
    image.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("detector", DETECTORS)
def test_precision_and_recall(photographs, detector, variant):
    precision, recall = accuracy(photographs, detector, variant)
    least = {"haar": (0.9, 0.8), "yunet": (0.95, 0.95)}[detector]
    assert precision >= least[0]
    assert recall >= least[1]


def test_an_older_processor_gives_the_same_finds(test_data):
    photograph = test_data / "faces/2008_001009.jpg"
    command = [sys.executable, "-m", "shapecrawl", "outline", photograph, "--detector", "haar", "--json"]
    older = {"OPENCV_IPP": "disabled", "OPENCV_CPU_DISABLE": "AVX512-SKX,AVX2"}
    here, there = (
        json.loads(subprocess.check_output(command, env=os.environ | limits))["faces"]
        for limits in ({}, older)
    )
    assert here == there != []


@pytest.mark.parametrize("detector", DETECTORS)
def test_a_face_that_fills_a_large_picture_is_found_in_its_pixels(test_data, detector):
    portrait = Image.open(test_data / "faces/2008_001322.jpg").crop((324, 125, 454, 275)).resize((1950, 2250))
    found = extract(png(portrait), "fast", [detector])
    assert found.face_detector == detector
    assert len(found.faces) == count_right([face.box for face in found.faces], [(300, 450, 1350, 1350)]) == 1


@pytest.mark.parametrize("size", [(1, 1), (1, 3000), (3000, 2), (31, 33)])
@pytest.mark.parametrize("detector", DETECTORS)
def test_a_sliver_has_no_faces(detector, size):
    found = extract(png(Image.new("RGB", size, "tan")), "fast", [detector])
    assert (found.faces, found.face_detector) == ([], detector)


def test_nothing_looks_for_faces_unless_asked(photographs):
    found = extract(next(iter(photographs)).read_bytes(), "fast")
    assert (found.faces, found.face_detector, found.blurred) == ([], None, False)


def test_without_yunet_haar_runs_and_asking_for_it_says_what_to_install(monkeypatch):
    monkeypatch.setattr(registry, "_has_yunet", lambda: False)
    registry._load.cache_clear()
    assert extract(blob_png(1), "fast", ["faces"]).face_detector == "haar"
    with pytest.raises(ImageError, match="pip install yuface"):
        extract(blob_png(1), "fast", ["yunet"])


def test_a_blurred_thumbnail_shows_no_face(test_data):
    data = (test_data / "faces/2008_001009.jpg").read_bytes()
    plain, blurred = (extract(data, "fast", blurring=blurring) for blurring in (False, True))
    assert (blurred.blurred, len(blurred.faces)) == (True, 2)
    assert [len(extract(one.thumbnail, "fast", ["faces"]).faces) for one in (plain, blurred)] == [2, 0]


def test_a_package_adds_a_detector_of_another_kind(plug_in):
    found = extract(png(Image.new("RGB", (1600, 800))), "fast", ["Corners", "haar"])
    assert [one.model_dump() for one in found.objects] == [
        {"box": (0, 0, 200, 100), "score": 0.75, "kind": "corner", "detector": "corners"}
    ]
    assert found.face_detector == "haar"


@pytest.mark.parametrize(
    ("names", "reason", "cause"),
    [
        (["dlib"], "no_detector", "no detector is named 'dlib' .known: .*corners.*haar"),
        (["crowd", "haar"], "no_detector", "choose one face detector, not crowd and haar"),
        (["absent"], "no_detector", "absent cannot be loaded: AttributeError"),
        (["faulty"], "detector_failed", "faulty failed: ZeroDivisionError"),
    ],
)
def test_a_detector_that_cannot_run_is_named(plug_in, names, reason, cause):
    with pytest.raises(ImageError, match=cause) as caught:
        extract(blob_png(1), "fast", names)
    assert caught.value.reason == reason


def test_a_crowd_fits_in_a_record(plug_in, photographs):
    found = extract(next(iter(photographs)).read_bytes(), "fast", ["crowd"])
    event = ExtractedShapes(url="file:///a", sha256="0" * 64, fetch=Fetch(at=0), **found._asdict())
    assert len(found.faces) == MOST_DETECTIONS
    assert encode(SHAPES_EXTRACTED, "", event).size < SHAPES_EXTRACTED.max_record_bytes / 4
