import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw

from shapecrawl_vision.extraction import extract
from tests.vision.drawings import ARROW, SIZE, mottled, overlap, photographed, saved


@pytest.mark.parametrize(
    ("outlines", "method", "least"), [("fine", "grabcut", 0.9), ("fast", "saliency", 0.8)]
)
def test_a_subject_is_found_in_clutter_and_always_alike(outlines, method, least):
    data = saved(photographed(), "JPEG")
    [shape] = extract(data, outlines).shapes
    assert shape.method == method
    assert overlap(shape.polygon, ARROW) > least
    assert extract(data, outlines).shapes == [shape]


def screenshot():
    image = Image.new("RGB", SIZE, "white")
    image.paste("navy", (0, 0, 400, 60))
    image.paste("grey", (0, 60, 90, 320))
    for top in range(80, 300, 20):
        ImageDraw.Draw(image).text((100, top), "A line of some document in a window", "black")
    return image


def graph_paper():
    paper = np.full((*SIZE[::-1], 3), 255, np.uint8)
    paper[10::20] = paper[:, 10::20] = 90
    return Image.fromarray(paper)


@pytest.mark.parametrize("image", [screenshot(), mottled((90, 130, 70)), graph_paper()])
def test_screenshots_and_textures_are_turned_away_before_grabcut(image, monkeypatch):
    monkeypatch.delattr(cv2, "grabCut")
    assert extract(saved(image)).shapes == []


def test_a_horizon_is_not_a_shape():
    image = mottled((90, 130, 70))
    image.paste(mottled((220, 220, 250)).crop((0, 0, 400, 90)), (0, 110))
    assert extract(saved(image)).shapes == []


def test_panels_side_by_side_are_not_shapes():
    image = Image.new("RGBA", (380, 180))
    for left in (0, 200):
        image.paste(mottled((90, 130, 70)).resize((180, 180)), (left, 0))
    assert extract(saved(image)).shapes == []
