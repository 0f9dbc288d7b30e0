import itertools

import numpy as np
import pytest
from PIL import Image, ImageDraw

from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_vision.files.decoding import decode
from shapecrawl_vision.segmentation.outlines import trace
from shapecrawl_vision.sketches import MOST_POINTS, among_strokes, draw, silhouette
from tests.vision.drawings import SIZE, drawn, overlap, photographed, saved


def box(left, top, right, bottom):
    return [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]


def sides(line, start, end):
    """Each side as a stroke of its own, which falls short of its corners or overshoots them."""
    steps = [(np.array(a), np.subtract(b, a)) for a, b in itertools.pairwise(line)]
    ways = [(a, a + step, step / np.hypot(*step)) for a, step in steps]
    return [[tuple(a + start * way), tuple(b + end * way)] for a, b, way in ways]


HAMMER = [(120, 30), (280, 30), (280, 90), (218, 90), (218, 290), (182, 290), (182, 90), (120, 90)]
HEAD, HANDLE = box(120, 30, 280, 90), box(182, 90, 218, 290)
SEVEN_LINES = sides(HEAD, 7, -7) + sides(HANDLE, 7, -7)[1:]
HAMMERS = {
    "round its edge": [[*HAMMER, HAMMER[0]]],
    "two boxes": [HEAD, HANDLE],
    "seven lines with gaps": SEVEN_LINES,
    "lines that overshoot": sides(HEAD, -10, 10) + sides(HANDLE, -10, 10)[1:],
    "parts apart": [HEAD, box(182, 104, 218, 290)],
    "with stray dots": [HEAD, HANDLE, [(20, 300)], [(380, 20), (383, 22)]],
    "left open": [HAMMER[5:] + HAMMER[:5]],
}


def outline(strokes):
    [shape] = silhouette(draw(strokes))
    return among_strokes(shape.polygon, strokes)


@pytest.mark.parametrize("way", HAMMERS)
def test_a_hammer_has_one_outline_however_it_is_drawn(way):
    found = outline(HAMMERS[way])
    assert overlap(found, HAMMER) > 0.8
    assert np.ptp(found, axis=0) == pytest.approx((160, 260), abs=12)


@pytest.mark.parametrize(
    ("mode", "paper", "ink", "kind"),
    [
        ("RGB", "white", "black", "JPEG"),
        ("RGB", "#102018", "white", "PNG"),
        ("RGBA", (0, 0, 0, 0), "black", "PNG"),
        ("RGBA", (0, 0, 0, 0), "white", "PNG"),
    ],
)
@pytest.mark.parametrize(("zoom", "pen"), [(1, 1), (1, 8), (6, 3)])
def test_a_file_gives_the_same_outline_on_any_paper(mode, paper, ink, kind, zoom, pen):
    image = Image.new(mode, (SIZE[0] * zoom, SIZE[1] * zoom), paper)
    for stroke in SEVEN_LINES:
        ImageDraw.Draw(image).line([(x * zoom, y * zoom) for x, y in stroke], ink, pen)
    [shape] = silhouette(decode(saved(image, kind)))
    assert overlap([(x / zoom, y / zoom) for x, y in shape.polygon], HAMMER) > 0.8


def test_pencil_on_unevenly_lit_paper():
    rows, columns = np.mgrid[: SIZE[1], : SIZE[0]]
    light = 225 - ((columns - 90) ** 2 + (rows - 60) ** 2) / 1500
    image = Image.fromarray(np.random.default_rng(0).normal(light, 3).astype(np.uint8))
    for stroke in SEVEN_LINES:
        ImageDraw.Draw(image).line(stroke, 70, 2)
    [shape] = silhouette(decode(saved(image, "JPEG")))
    assert overlap(shape.polygon, HAMMER) > 0.8


@pytest.mark.parametrize("image", [drawn(), drawn(HAMMER), photographed()], ids=["arrow", "hammer", "photo"])
def test_what_is_not_drawn_in_lines_is_traced_as_any_image_is(image):
    picture = decode(saved(image))
    assert silhouette(picture) == trace(picture) != []


def test_a_stick_figure_keeps_its_limbs_and_the_space_between_them():
    strokes = [box(180, 20, 220, 60), [(200, 66), (200, 190), (150, 300)], [(200, 190), (250, 300)]]
    strokes.append([(120, 110), (280, 110)])
    covered = drawn(outline(strokes), 1, 0, mode="1")
    assert all(map(covered.getpixel, [(200, 40), (125, 110), (275, 110), (155, 289), (245, 289)]))
    assert not any(map(covered.getpixel, [(200, 270), (160, 150), (240, 80)]))


def test_a_drawing_looks_the_same_in_any_units():
    far = [[(5e6 + x / 1000, y / 1000 - 40) for x, y in stroke] for stroke in SEVEN_LINES]
    assert np.abs(draw([[], *far]).rgb.astype(int) - draw(SEVEN_LINES).rgb).mean() < 0.1


def test_a_scribble_and_a_straight_line_have_an_outline_and_blank_paper_has_none():
    scribble = np.random.default_rng(0).uniform(0, 300, (MOST_POINTS // 2, 1, 2)) + np.array([[0, 0], [2, 1]])
    for strokes in (scribble[:300].tolist(), scribble.tolist(), [[(0, 0), (9, 0)]]):
        assert len(silhouette(draw(strokes))) == 1
    assert silhouette(decode(saved(Image.new("RGB", SIZE, "white")))) == []


@pytest.mark.parametrize(
    ("strokes", "cause"),
    [
        ([], "has 0"),
        ([[(0, n) for n in range(MOST_POINTS + 1)]], "has 10,001"),
        ([[(1, 1)], [(1, 1)]], "all the same"),
        ([[(0, 0), (float("nan"), 1)]], "must be numbers"),
    ],
)
def test_what_is_no_drawing_is_refused(strokes, cause):
    with pytest.raises(ShapecrawlError, match=cause):
        draw(strokes)
