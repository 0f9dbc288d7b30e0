import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageDraw

from shapecrawl_schemas.images import Descriptor
from shapecrawl_vision.descriptors import DESCRIPTORS
from shapecrawl_vision.descriptors.copies import are_copies, copy_groups
from shapecrawl_vision.descriptors.describing import describe
from shapecrawl_vision.extraction import extract
from shapecrawl_vision.files.decoding import decode
from tests.vision.drawings import saved


def looks(image, kind="PNG", **options):
    return describe(decode(saved(image, kind, **options)))


def similarity(name, first, second):
    return np.dot(looks(first)[name].values, looks(second)[name].values)


def scribble(seed, ink="navy", paper="white", filled=True, mode="RGB"):
    image = Image.new(mode, (601, 450), paper)
    corners = np.random.default_rng(seed).integers(30, 420, 14).tolist()
    ImageDraw.Draw(image).polygon(corners, fill=ink if filled else None, outline=ink, width=3)
    return image


def stripes(period, degrees, phase=0):
    down, across = np.indices((192, 192))
    along = across * np.cos(np.radians(degrees)) + down * np.sin(np.radians(degrees))
    return Image.fromarray((128 + 90 * np.sin(2 * np.pi * along / period + phase)).astype(np.uint8))


@pytest.mark.parametrize("size", [(1, 1), (1, 900), (3000, 2), (769, 5), (400, 9), (385, 385), (97, 1153)])
@pytest.mark.parametrize("content", ["noise", "black", "clear"])
def test_every_picture_has_unit_vectors(size, content):
    pixels = np.random.default_rng(0).integers(0, 256, (*size, 4), np.uint8)
    if content != "noise":
        pixels[:] = 0, 0, 0, 255 * (content == "black")
    found = looks(Image.fromarray(pixels))
    assert found.keys() == DESCRIPTORS.keys()
    for name, descriptor in found.items():
        assert len(descriptor.values) == DESCRIPTORS[name].dimensions <= 64
        assert np.linalg.norm(descriptor.values) == pytest.approx(1, abs=1e-3)


def test_extraction_keeps_the_looks():
    assert extract(saved(scribble(1))).descriptors == looks(scribble(1))


def test_the_list_of_looks_needs_no_opencv():
    code = "import sys, shapecrawl_vision.descriptors.copies; sys.exit('cv2' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_colour_under_transparent_pixels_is_ignored():
    red, green = (scribble(1, paper=under, mode="RGBA") for under in [(255, 0, 0, 0), (0, 255, 0, 0)])
    assert looks(red) == looks(green)
    assert are_copies(looks(red), looks(scribble(1), "JPEG"))


@pytest.mark.parametrize("filled", [True, False])
def test_colour_follows_the_ink_and_not_the_shape_or_the_paper(filled):
    red = scribble(1, "red", filled=filled)
    others = [scribble(2, "red", filled=filled), scribble(2, "orangered", filled=filled)]
    scores = [similarity("colour", red, other) for other in [*others, scribble(1, "blue", filled=filled)]]
    assert scores == sorted(scores, reverse=True)
    assert scores[0] > scores[2] + 0.3


def test_texture_follows_direction_and_coarseness():
    same = similarity("texture", stripes(10, 30), stripes(11, 33, phase=2))
    for other in stripes(10, 120), stripes(10, 150), stripes(40, 30):
        assert same > similarity("texture", stripes(10, 30), other) + 0.15


@pytest.mark.parametrize("filled", [True, False])
@pytest.mark.parametrize(
    ("zoom", "kind", "options"),
    [(1, "JPEG", {"quality": 50}), (0.5, "PNG", {}), (0.7, "WEBP", {}), (1.6, "JPEG", {}), (1, "GIF", {})],
)
def test_copies_are_recognised(filled, zoom, kind, options):
    image = scribble(3, "black", filled=filled)
    copy = image.resize((round(image.width * zoom), round(image.height * zoom)))
    assert are_copies(looks(image), looks(copy, kind, **options))


def test_different_pictures_are_not_copies():
    images = [scribble(seed, filled=filled) for seed in range(8) for filled in (True, False)]
    images += [scribble(1, ink) for ink in ("darkred", "darkgreen", "black")]
    images += [scribble(seed, "white", (0, 0, 0, 0), mode="RGBA") for seed in (20, 21)]
    images += [Image.new("RGB", (50, 50), flat) for flat in ("white", "snow", "black", "red")]
    images += [scribble(1).transpose(Image.Transpose.FLIP_LEFT_RIGHT), scribble(1).resize((300, 450))]
    assert copy_groups([looks(image) for image in images]) == list(range(len(images)))


def test_groups_point_to_the_first_and_leave_out_what_cannot_be_compared():
    one, two = looks(scribble(1)), looks(scribble(2))
    outdated = {**one, "copy": Descriptor(version=0, values=[1.0])}
    found = copy_groups([{}, one, two, outdated, looks(scribble(2), "JPEG"), one, {}])
    assert found == [0, 1, 2, 3, 2, 1, 6]
    assert copy_groups([]) == []


def test_the_pattern_of_edges_outlasts_turning_mirroring_and_recolouring():
    changed = scribble(1, "darkred", "khaki", filled=False).transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    changed = changed.rotate(37, Image.Resampling.BICUBIC, expand=True, fillcolor="khaki").reduce(2)
    likeness = [similarity("pattern", changed, scribble(seed, filled=False)) for seed in range(1, 9)]
    assert likeness[0] > 0.99 > max(likeness[1:])


def test_only_a_drawing_is_given_a_pattern():
    drawing = Image.new("RGB", (200, 200), "white")
    ImageDraw.Draw(drawing).regular_polygon((100, 100, 70), 5, fill="navy")
    noise = Image.fromarray(np.random.default_rng(1).integers(0, 256, (200, 200, 3), np.uint8))
    assert extract(saved(drawing, "PNG")).descriptors.keys() == DESCRIPTORS.keys()
    assert extract(saved(noise, "PNG")).descriptors.keys() == DESCRIPTORS.keys() - {"pattern"}
