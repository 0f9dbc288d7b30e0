import json

import cv2
import numpy as np

from shapecrawl_vision.files.decoding import decode
from tests.vision.drawings import photographed


def test_outline_writes_an_overlay_geojson_and_pdb(shell, samples):
    files = [samples / "images/ring.png", samples / "images/star.png"]
    outputs = ("--svg", "drawn", "--geojson", "all.geojson", "--pdb", "all.pdb")
    ring, star = (image["shapes"][0] for image in shell.documents("outline", *files, "--json", *outputs))

    features = json.loads((shell.folder / "all.geojson").read_text())["features"]
    assert [feature["properties"]["file"] for feature in features] == list(map(str, files))
    outer, hole = features[0]["geometry"]["coordinates"]
    assert outer[0] == outer[-1] and sorted(outer[1:]) == sorted(ring["polygon"])
    assert cv2.contourArea(np.float32(outer), True) > 0 > cv2.contourArea(np.float32(hole), True)

    lines = (shell.folder / "all.pdb").read_text().splitlines()
    assert lines[:4] == ["PDB", "sampleSize 0", "polSize 2", f"pSize {len(ring['polygon'])}"]
    assert lines[-6] == "{} {} {}".format(len(star["polygon"]) - 1, *star["polygon"][-1])
    assert lines[-5:] == ["catSize 1", "images 0 2", "strSize 2", f"0 {files[0]}", f"1 {files[1]}"]

    overlay = decode((shell.folder / "drawn/ring.png.svg").read_bytes())
    x, y = (np.array(ring["polygon"][0]) / overlay.scale).astype(int)
    assert overlay.info == ("svg", 200, 200)
    assert [0xE6, 0x19, 0x4B] in overlay.rgb[y - 1 : y + 2, x - 1 : x + 2].reshape(-1, 3).tolist()


def test_an_overlay_never_replaces_its_image(shell):
    (shell.folder / "a.svg").write_text("<svg/>")
    assert "would replace" in shell("outline", "a.svg", "--svg", "a.svg", status=1).stderr
    assert (shell.folder / "a.svg").read_text() == "<svg/>"


def test_fast_outlines_reach_the_tracer(shell):
    photographed().save(shell.folder / "arrow.jpg")
    [traced] = shell.documents("outline", "arrow.jpg", "--json", "--outlines", "fast")
    shell("add", "arrow.jpg", "--outlines", "fast")
    [stored] = shell.documents("export", "images")
    assert traced["shapes"][0]["method"] == stored["shapes"][0]["method"] == "saliency"


def test_outline_gives_what_add_stores_with_the_models(shell, samples, test_data, models):
    shell.env |= models
    photograph = min((test_data / "ecssd/images").iterdir())
    options = (photograph, samples / "images/star.png", "--outlines", "best")
    traced = shell.documents("outline", *options, "--json", "--svg", "drawn")
    assert traced[0]["shapes"][0]["method"] == "sam"
    assert traced[1]["shapes"] == shell.documents("outline", options[1], "--json")[0]["shapes"]
    x, y = traced[0]["shapes"][0]["polygon"][0]
    assert f'd="M{x},{y} ' in (shell.folder / f"drawn/{photograph.name}.svg").read_text()

    shell("add", *options)
    stored = [image["shapes"][0]["polygon"] for image in shell.documents("export", "images")]
    assert sorted(stored) == sorted(image["shapes"][0]["polygon"] for image in traced)


def test_best_outlines_are_refused_without_the_models(shell, samples):
    refusal = shell("outline", samples / "images/star.png", "--outlines", "best", status=1)
    assert "`best` needs the models" in refusal.stderr
