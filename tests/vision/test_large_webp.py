import io

import numpy as np
import pytest
from PIL import Image

from shapecrawl_vision.base.errors import ImageError
from shapecrawl_vision.files.decoding import decode


def saved(image, format, **options):
    exif = Image.Exif()
    exif[0x0112] = 6
    image.save(file := io.BytesIO(), format, exif=exif, **options)
    return file.getvalue()


@pytest.mark.parametrize("mode", ["RGB", "RGBA"])
def test_a_large_webp_gives_the_pixels_of_its_png_and_fails_when_damaged(mode):
    image = Image.new(mode, (2000, 1200), (0, 0, 200, 0)[: len(mode)])
    image.paste("red", (100, 100, 900, 1150))
    data = saved(image, "WEBP", lossless=True, method=0)
    webp, png = decode(data), decode(saved(image, "PNG", compress_level=1))
    assert (webp.info.width, webp.info.height) == (1200, 2000)
    assert np.array_equal(webp.rgb, png.rgb)
    assert np.array_equal(webp.alpha, png.alpha)
    pixels = data.index(b"VP8L") + 13
    with pytest.raises(ImageError, match="damaged"):
        decode(data[:pixels] + b"\xff" * 40 + data[pixels + 40 :])
