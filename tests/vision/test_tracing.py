import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFilter

from shapecrawl_vision.files.decoding import decode
from shapecrawl_vision.segmentation.outlines import MAX_HOLE_POINTS, MAX_POINTS, trace
from tests.vision.drawings import ARROW, SIZE, drawn, overlap, saved


def shapes_of(image, name="PNG"):
    return trace(decode(saved(image, name)))


def on_gradient():
    y, x = np.mgrid[: SIZE[1], : SIZE[0]]
    image = Image.fromarray(np.dstack((40 + x / 2, 220 - y / 2, 100 + (x + y) / 6)).astype(np.uint8))
    ImageDraw.Draw(image).polygon(ARROW, fill=(140, 140, 60))
    return image


@pytest.mark.parametrize(
    ("image", "name", "method"),
    [
        (drawn(ink="white", paper=(255, 255, 255, 0), mode="RGBA"), "PNG", "alpha"),
        (drawn(ink=(0, 0, 0, 70), paper=(0, 0, 0, 0), mode="RGBA"), "PNG", "alpha"),
        (drawn(mode="RGBA"), "PNG", "plain"),
        (drawn(ink="white", paper="black"), "JPEG", "plain"),
        (drawn(ink=(200, 0, 0), paper=(0, 102, 0)), "JPEG", "plain"),
        (on_gradient(), "JPEG", "gradient"),
    ],
)
def test_an_object_is_told_from_its_background(image, name, method):
    [shape] = shapes_of(image, name)
    assert shape.method == method
    assert overlap(shape.polygon, ARROW) > 0.93
    assert len(shape.polygon) < 30
    assert shape.confidence > 0.7
    assert not shape.holes


def test_a_translucent_drawing_is_not_reduced_to_its_darkest_spot():
    image = drawn(ink=(0, 0, 0, 60), paper=(0, 0, 0, 0), mode="RGBA")
    ImageDraw.Draw(image).circle((200, 160), 12, "black")
    assert overlap(shapes_of(image)[0].polygon, ARROW) > 0.93


def test_coordinates_are_the_edges_of_pixels():
    image = Image.new("RGB", (200, 150), "white")
    image.paste("black", (20, 30, 120, 90))
    assert sorted(shapes_of(image)[0].polygon) == [(20, 30), (20, 90), (120, 30), (120, 90)]


def test_objects_come_largest_first_and_eight_at_most():
    image = Image.new("RGB", (380, 160), "white")
    for index in range(10):
        ImageDraw.Draw(image).circle((38 + index % 5 * 75, 40 + index // 5 * 80), 15 + 2 * index, "red")
    widths = [np.ptp(shape.polygon, axis=0)[0] for shape in shapes_of(image)]
    assert widths == pytest.approx([67, 63, 59, 55, 51, 47, 43, 39], abs=2)


def test_a_ring_has_a_hole():
    image = Image.new("RGB", SIZE, "white")
    ImageDraw.Draw(image).circle((200, 160), 120, outline="black", width=50)
    [shape] = shapes_of(image)
    [hole] = shape.holes
    assert np.hypot(*(np.array(hole) - (200, 160)).T) == pytest.approx(70, abs=3)


def test_a_line_drawing_is_traced_round_its_outside():
    image = Image.new("RGB", SIZE, "white")
    ImageDraw.Draw(image).polygon(ARROW, outline="black")
    assert overlap(shapes_of(image)[0].polygon, ARROW) > 0.93


@pytest.mark.parametrize("margin", [0, 6])
@pytest.mark.parametrize("width", [1, 12])
def test_a_frame_is_looked_into(margin, width):
    image = drawn()
    ImageDraw.Draw(image).rectangle((margin, margin, 399 - margin, 319 - margin), outline="red", width=width)
    [shape] = shapes_of(image)
    assert overlap(shape.polygon, ARROW) > 0.93


def dialog():
    image = Image.new("RGB", SIZE, "lightgrey")
    pen = ImageDraw.Draw(image)
    for top in range(20, 280, 45):
        pen.text((15, top), "Some setting here", "black", font_size=16)
        pen.rectangle((180, top, 380, top + 28), "white", "grey")
    return image


def window_on_transparency():
    image = Image.new("RGBA", SIZE)
    ImageDraw.Draw(image).rounded_rectangle((5, 5, 394, 314), 12, "grey")
    return image


@pytest.mark.parametrize(
    "image",
    [
        Image.new("RGB", SIZE, "teal"),
        Image.new("RGBA", SIZE),
        Image.linear_gradient("L"),
        Image.fromarray(np.random.default_rng(0).integers(0, 256, (200, 200, 3), np.uint8)),
        dialog(),
        window_on_transparency(),
    ],
    ids=["flat", "clear", "gradient", "noise", "dialog", "window"],
)
def test_pictures_without_an_object_have_no_shape(image):
    assert shapes_of(image) == []


def test_confidence_falls_as_the_outline_gets_doubtful():
    [crisp] = shapes_of(drawn())
    doubtful = [
        drawn(ink=(232,) * 3),
        drawn().filter(ImageFilter.GaussianBlur(14)),
        drawn().crop((0, 0, 230, 200)),
    ]
    for image in doubtful:
        assert shapes_of(image)[0].confidence < crisp.confidence - 0.1


@settings(max_examples=60)
@given(
    st.lists(st.tuples(st.integers(-20, 420), st.integers(-20, 340)), min_size=2, max_size=80), st.booleans()
)
def test_any_scribble_gives_bounded_shapes_within_the_image(points, clear):
    for shape in shapes_of(drawn(points, paper=(255, 255, 255, 0 if clear else 255), mode="RGBA")):
        assert len(shape.polygon) <= MAX_POINTS
        assert all(3 <= len(hole) <= MAX_HOLE_POINTS for hole in shape.holes)
        assert all(0 <= x <= 400 and 0 <= y <= 320 for ring in (shape.polygon, *shape.holes) for x, y in ring)
        assert np.linalg.norm(shape.vector.values) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(("gap", "count"), [(3, 1), (20, 2)])
@pytest.mark.parametrize("angle", [0, 30, 45])
def test_only_a_hairline_gap_is_bridged(gap, count, angle):
    image = Image.new("RGB", (380, 380), "white")
    pen = ImageDraw.Draw(image)
    pen.circle((190, 190), 130, "black")
    pen.line((190, 0, 190, 380), "white", gap)
    assert len(shapes_of(image.rotate(angle, Image.Resampling.BICUBIC, fillcolor="white"))) == count


def test_what_lies_in_a_hole_is_a_shape_too():
    image = drawn()
    ImageDraw.Draw(image).ellipse((2, 2, 397, 317), outline="black", width=3)
    ring, arrow = shapes_of(image)
    assert len(ring.holes) == 1
    assert overlap(arrow.polygon, ARROW) > 0.93


def test_a_faint_drawing_is_traced_with_less_confidence():
    [shape] = shapes_of(drawn(ink=(247,) * 3))
    assert overlap(shape.polygon, ARROW) > 0.93
    assert shape.confidence < shapes_of(drawn())[0].confidence - 0.1
