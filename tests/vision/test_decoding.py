import io
import pickle
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageOps

from shapecrawl_vision.base.errors import ImageError
from shapecrawl_vision.extraction import extract
from shapecrawl_vision.files.decoding import LONGEST_SIDE, decode
from shapecrawl_vision.files.header import RASTER_FORMATS, SIGNATURE_BYTES, looks_like_image, probe
from tests.vision.drawings import ARROW, SIZE, drawn, overlap, saved, svg


def png_claiming(width, height):
    data = bytearray(saved(Image.new("1", (1, 1))))
    data[16:24] = struct.pack(">II", width, height)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    return bytes(data)


def icon_holding(png):
    return struct.pack("<3H4B2H2I", 0, 1, 1, 16, 16, 0, 0, 1, 32, len(png), 22) + png


@pytest.mark.parametrize("name", RASTER_FORMATS)
def test_each_format_is_told_by_content_and_traced(name):
    data = icon_holding(saved(drawn())) if name == "ico" else saved(drawn(), name)
    assert looks_like_image(data[:SIGNATURE_BYTES])
    assert probe(data) == (name, *SIZE)
    assert overlap(extract(data).shapes[0].polygon, ARROW) > 0.93


@pytest.mark.parametrize(
    ("mode", "name", "options"),
    [
        ("CMYK", "JPEG", {}),
        ("RGB", "JPEG", {"progressive": True}),
        ("RGB", "MPO", {"save_all": True, "append_images": [Image.new("RGB", SIZE)]}),
        ("RGB", "GIF", {"save_all": True, "append_images": [Image.new("RGB", SIZE)]}),
        ("P", "PNG", {}),
        ("LA", "PNG", {}),
        ("RGB", "PNG", {"transparency": (255, 255, 255)}),
    ],
)
def test_ways_of_saving_give_the_same_outline(mode, name, options):
    image = drawn().convert(mode, dither=Image.Dither.NONE)
    assert overlap(extract(saved(image, name, **options)).shapes[0].polygon, ARROW) > 0.93


def test_sixteen_bit_grey_is_scaled_and_not_clipped():
    levels = np.asarray(drawn(ink=60, paper=200, mode="L")).astype(np.uint16) * 257
    picture = decode(saved(Image.fromarray(levels)))
    assert (picture.rgb.min(), picture.rgb.max()) == (60, 200)
    assert decode(saved(Image.fromarray(levels), transparency=200 * 257)).alpha[0, 0] == 0


@pytest.mark.parametrize("name", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_pixels_and_size_are_upright(name, orientation):
    image = drawn([(0, 0), (60, 0), (0, 30)], size=(160, 128))
    exif = image.getexif()
    exif[ExifTags.Base.Orientation] = orientation
    upright = ImageOps.exif_transpose(image)
    data = saved(image, name, exif=exif.tobytes())
    assert probe(data)[1:] == upright.size
    assert np.abs(decode(data).rgb - np.asarray(upright, dtype=int)).mean() < 2


def test_damaged_metadata_does_not_cost_the_image():
    assert extract(saved(drawn(), exif=b"Exif\0\0nonsense")).shapes


def test_colour_under_transparent_pixels_is_ignored():
    red, green = (drawn(paper=paper, mode="RGBA") for paper in ((255, 0, 0, 0), (0, 255, 0, 0)))
    assert extract(saved(red)) == extract(saved(green))


@pytest.mark.parametrize(("name", "mode"), [("PNG", "RGBA"), ("PNG", "P"), ("JPEG", "RGB")])
def test_a_large_image_is_reduced_and_reported_at_full_size(name, mode):
    size, arrow = (2801, 2243), [(7 * x, 7 * y) for x, y in ARROW]
    image = drawn(arrow, paper=(0, 0, 0, 0) if mode == "RGBA" else "white", size=size, mode=mode)
    data = saved(image, name, compress_level=1)
    assert max(decode(data).rgb.shape) <= LONGEST_SIDE
    assert overlap(extract(data).shapes[0].polygon, arrow, size) > 0.95


@pytest.mark.parametrize("size", [(1, 1), (2, 3), (1, 5000), (5000, 1), (700, 2)])
@pytest.mark.parametrize("mode", ["RGB", "RGBA"])
def test_slivers_are_images_too(size, mode):
    image = Image.new(mode, size)
    image.putpixel((size[0] // 2, size[1] // 2), (255,) * len(mode))
    extraction = extract(saved(image))
    assert (extraction.width, extraction.height) == size
    assert max(Image.open(io.BytesIO(extraction.thumbnail)).size) == min(160, max(size))


def test_a_white_drawing_shows_in_its_thumbnail():
    data = saved(drawn(ink="white", paper=(0, 0, 0, 0), mode="RGBA"))
    thumbnail = Image.open(io.BytesIO(extract(data).thumbnail)).convert("L")
    assert thumbnail.getpixel((80, 64)) - thumbnail.getpixel((2, 2)) > 150


@pytest.mark.parametrize(
    ("data", "reason", "words"),
    [
        (b"", "not_an_image", "empty"),
        (b"<!doctype html>", "not_an_image", "JPEG, PNG"),
        (saved(drawn(), "PPM"), "not_an_image", "JPEG, PNG"),
        (saved(drawn())[:20], "bad_image", "PNG file is damaged"),
        (saved(drawn()).ljust(15_000_001), "too_large", "15 MB"),
        (png_claiming(10_001, 10_000), "too_many_pixels", "100 megapixels"),
        (png_claiming(60_000, 60_000), "too_many_pixels", "100 megapixels"),
        (icon_holding(png_claiming(10_001, 10_000)), "too_many_pixels", "100 megapixels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("read", [probe, decode])
def test_refusals_name_their_cause_and_cross_processes(read, data, reason, words):
    with pytest.raises(ImageError) as caught:
        read(data)
    copy = pickle.loads(pickle.dumps(caught.value))
    assert copy.reason == reason
    assert words in str(copy)


def test_probing_reads_no_pixels():
    assert probe(png_claiming(10_000, 10_000)) == ("png", 10_000, 10_000)
    cut_short = saved(drawn())[:200]
    assert probe(cut_short) == ("png", *SIZE)
    with pytest.raises(ImageError, match="truncated"):
        decode(cut_short)


def test_probing_loads_neither_opencv_nor_numpy():
    module = "shapecrawl_vision.files.header"
    code = f"import sys, {module} as p; p.probe(sys.stdin.buffer.read()); print(*sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", code], input=saved(drawn()))
    assert not {b"cv2", b"numpy"} & set(output.split())


SMALL_FILES = [saved(drawn().resize((40, 32)), name) for name in RASTER_FORMATS] + [svg("<circle r='99'/>")]


@settings(max_examples=200)
@given(st.sampled_from(SMALL_FILES), st.integers(0, 300), st.binary(min_size=1, max_size=2))
def test_a_damaged_file_is_read_as_probed_or_refused(data, place, damage):
    data = data[:place] + damage + data[place + len(damage) :]
    try:
        extraction = extract(data)
    except ImageError as error:
        assert error.reason in {"not_an_image", "bad_image", "too_many_pixels"}
    else:
        assert extraction[:3] == probe(data)
