import pytest

from shapecrawl_schemas.detections import Review
from shapecrawl_search.retrieval.face_review import accuracy

BOX = (0, 0, 9, 9)


def review(right=0, wrong=0, missed=0):
    return Review(detector="haar", right=[BOX] * right, wrong=[BOX] * wrong, missed=[BOX] * missed)


def test_a_miss_counts_by_how_many_images_its_half_stands_for():
    reviews = [review(right=2, wrong=1), review(right=1), review(missed=1), *[review()] * 9]
    measured = accuracy(reviews, with_finds=20, without=900)
    assert (measured.right, measured.wrong, measured.missed, measured.precision) == (3, 1, 1, 0.75)
    # About 30 faces were found in the 20, and 90 missed in the 900.
    assert measured.recall == pytest.approx(30 / 120)


def test_recall_is_unknown_until_an_image_without_finds_is_reviewed():
    assert accuracy([review(right=1)], with_finds=5, without=5).recall is None
    assert accuracy([review(right=1)], with_finds=5, without=0).recall == 1
    assert accuracy([], with_finds=0, without=0).precision is None
