import math

import cv2
import numpy as np
import pytest

from shapecrawl_vision.base.patches import patch_around


@pytest.mark.parametrize("zoom", [0.1, 0.3, 0.7, 2.5])
@pytest.mark.parametrize("centre", [(45, 20), (3, 38), (-400, 20), (45, 900)])
def test_a_patch_repeats_the_border_beyond_the_picture(zoom, centre):
    picture = np.random.default_rng(1).integers(0, 256, (40, 90, 3), np.uint8)
    margin = 1 + math.ceil(32 / zoom) + max(map(abs, centre))
    widened = cv2.copyMakeBorder(picture, *[margin] * 4, cv2.BORDER_REPLICATE)
    expected = patch_around(widened, (centre[0] + margin, centre[1] + margin), zoom, 64, 3)
    assert cv2.absdiff(patch_around(picture, centre, zoom, 64, 3), expected).max() <= 8
