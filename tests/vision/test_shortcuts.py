"""The quick ways give what NumPy's and OpenCV's own do."""

import io

import cv2
import numpy as np
import pytest
from PIL import Image

from shapecrawl_vision.base import numbers
from shapecrawl_vision.files.decoding import Picture
from shapecrawl_vision.files.header import ImageInfo
from shapecrawl_vision.files.thumbnails import thumbnail
from shapecrawl_vision.segmentation import foreground


@pytest.mark.parametrize("length", [13, 64, 96])
def test_small_sums_agree_with_numpy(length):
    signals = np.random.default_rng(length).normal(size=(5, length)).astype(np.float32)
    assert numbers.harmonics(signals, 6) == pytest.approx(abs(np.fft.rfft(signals))[:, :6] / length, abs=1e-6)
    row = signals[0]
    assert numbers.median(row) == pytest.approx(np.median(row))
    assert numbers.mean(row) == pytest.approx(row.mean())
    assert numbers.share(row > 0) == (row > 0).mean()
    ramped = [numbers.ramp(value, (-0.5, 1), (3, 2)) for value in row]
    assert ramped == pytest.approx(np.interp(row, (-0.5, 1), (3, 2)))


@pytest.mark.parametrize(("width", "side"), [(160, 160), (200, 160), (260, 160), (384, 160), (384, 40)])
def test_a_thumbnail_keeps_hairlines_as_an_exact_reduction_does(width, side):
    rgb = np.full((width, width, 3), 255, np.uint8)
    rgb[:, ::11] = 0
    picture = Picture(ImageInfo("png", width, width), rgb, None)
    made = np.asarray(Image.open(io.BytesIO(thumbnail(picture, side=side))), float)
    assert abs(made - cv2.resize(rgb, (side, side), interpolation=cv2.INTER_AREA)).mean() < 6


@pytest.mark.parametrize("size", [(1, 1), (1, 5), (5, 1), (2, 2), (7, 12), (12, 7)])
def test_a_pictures_border_is_the_rim_that_opencv_traces(size):
    assert foreground._border(*size).tolist() == foreground._rim(np.ones(size, np.uint8)).tolist()


def test_a_painted_backdrop_is_its_plane_within_the_range_of_a_byte():
    plane = np.array([(10, 128, 250), (-0.73, 0.31, 0.57), (0.19, -4.3, 0)])
    y, x = np.mgrid[:40, :60][..., None]
    expected = (plane[0] + x * plane[1] + y * plane[2]).clip(0, 255)
    assert foreground._paint(plane, 40, 60) == pytest.approx(expected, abs=0.51)
