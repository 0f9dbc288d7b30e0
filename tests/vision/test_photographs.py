import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw

from shapecrawl_vision.extraction import extract
from shapecrawl_vision.segmentation import grabcut
from shapecrawl_vision.segmentation.relaxed_cut import relaxed_cut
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


def test_the_cut_moves_a_wrong_edge_to_the_true_one_and_obeys_what_is_certain():
    truth = cv2.circle(np.zeros((120, 160), np.uint8), (80, 60), 35, [1], cv2.FILLED)
    noise = np.random.default_rng(1).normal(0, 12, (120, 160, 3))
    rgb = (np.where(truth[..., None], (180, 70, 60), (80, 130, 70)) + noise).astype(np.uint8)
    labels = np.full(truth.shape, cv2.GC_PR_BGD, np.uint8)
    labels[30:100, 55:125] = cv2.GC_PR_FGD
    assert (relaxed_cut(rgb, labels) != truth).sum() < 10
    labels[:, :60], labels[5:10, 140:145] = cv2.GC_BGD, cv2.GC_FGD
    cut = relaxed_cut(rgb, labels)
    assert cut[5:10, 140:145].all()
    assert not cut[:, :60].any()


@pytest.mark.parametrize("size", [(3, 3), (3, 40), (41, 4), (20, 20)])
def test_the_cut_keeps_a_speck_in_one_colour(size):
    labels = np.full(size, cv2.GC_BGD, np.uint8)
    labels[1, 1] = cv2.GC_FGD
    assert (relaxed_cut(np.full((*size, 3), 9, np.uint8), labels) == labels).all()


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
    monkeypatch.delattr(grabcut, "relaxed_cut")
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
