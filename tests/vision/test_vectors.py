import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageOps

from scripts.fit_projection import fit
from shapecrawl_vision.extraction import extract
from shapecrawl_vision.shape_descriptors import vectors
from shapecrawl_vision.shape_descriptors.vectors import DIMENSIONS, shape_vector
from tests.vision.drawings import ARROW, cosine, drawn, saved


def main_shape(image):
    return extract(saved(image, compress_level=1)).shapes[0]


def turned(image, degrees, zoom, fill):
    image = image.rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor=fill)
    return ImageOps.scale(image, zoom)


@settings(max_examples=40)
@given(st.floats(0, 7), st.floats(0.01, 100), st.integers(0, 7), st.booleans(), st.booleans())
def test_pose_start_and_winding_do_not_matter(angle, zoom, start, mirrored, backwards):
    points = np.roll(np.array(ARROW) @ (1, -1j if mirrored else 1j), start)[:: -1 if backwards else 1]
    points = (points + 500) * zoom * np.exp(1j * angle)
    moved = shape_vector(np.column_stack((points.real, points.imag)).astype(np.float32)).values
    assert len(moved) == DIMENSIONS
    assert np.dot(moved, shape_vector(np.float32(ARROW)).values) > 0.99


@pytest.mark.parametrize("corners", ["skyblue", "black", "white", (0, 0, 0, 0)])
def test_a_turned_copy_matches_whatever_fills_its_corners(corners):
    original = drawn(paper="skyblue", mode="RGBA")
    copy = main_shape(turned(original, 33, 0.7, corners))
    assert cosine(copy, main_shape(original)) > 0.97
    assert cosine(copy, main_shape(drawn(ARROW[1:-2]))) < 0.9


def badge(marks, ink, ground):
    image = Image.new("RGBA", (300, 300))
    pen = ImageDraw.Draw(image)
    pen.circle((150, 150), 130, ground)
    for x, y, radius in marks:
        pen.circle((x, y), radius, ink)
    return image


def test_discs_are_told_apart_by_what_is_inside_them():
    designs = [
        [],
        [(150, 150, 30)],
        [(150, 150, 85)],
        [(90, 150, 30)],
        [(90, 150, 30), (210, 150, 30)],
        [(150, 80, 30), (90, 185, 30), (210, 185, 30)],
    ]
    with_holes = [main_shape(badge(marks, (0, 0, 0, 0), "navy")) for marks in designs]
    for index, marks in enumerate(designs):
        repainted = main_shape(turned(badge(marks, "yellow", "red"), 50, 0.6, None))
        assert np.argmax([cosine(repainted, shape) for shape in with_holes]) == index


@pytest.mark.slow
def test_the_shipped_projection_is_what_its_script_fits():
    shipped, fitted = vectors._projection(), fit()
    assert fitted["mean"] == pytest.approx(shipped["mean"], abs=2e-3)
    for name in ("outline", "interior"):
        # An axis may come out with either sign.
        assert np.abs(fitted[name][:, 0]) == pytest.approx(np.abs(shipped[name][:, 0]), abs=0.02)


def test_turned_drawings_of_the_gimp_manual_find_their_originals(gimp_manual):
    folder = gimp_manual / "images"
    wanted = ["tutorials/quickie-background-color-result.png", "filters/examples/render-taj-ifscompose.jpg"]
    files = {folder / name for name in wanted} | set(sorted(folder.rglob("*.png"))[::4])
    shapes = [(file, shape) for file in files for shape in extract(file.read_bytes()).shapes]
    for name in wanted:
        query = main_shape(turned(Image.open(folder / name).convert("RGB"), 40, 0.75, "white"))
        assert max(shapes, key=lambda entry: cosine(query, entry[1]))[0] == folder / name
