from types import SimpleNamespace

import pytest

from shapecrawl_search.model.file_names import attachment, file_name


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("https://a.example/caf%C3%A9%20noir.JPG?w=9", "café noir.JPG"),
        ("https://a.example/fit?url=https%3A%2F%2Fb.example%2Ffox.jpg", "fox.jpg"),
        ("file:///photos/no%20%231%3F.jpeg", "no #1_.jpeg"),
        ("https://a.example/mislabelled.png", "mislabelled.jpeg"),
        ("https://a.example/a%E2%80%AEgpj%0D%0A.exe", "agpj.exe.jpeg"),
        ("https://a.example/", "hash.jpeg"),
    ],
)
def test_a_name_is_decoded_and_ends_as_the_content_demands(url, name):
    image = SimpleNamespace(id="hash", format="jpeg")
    assert file_name(SimpleNamespace(image=image, appearances=SimpleNamespace(urls=[url]))) == name


def test_a_name_cannot_break_its_header():
    assert attachment('é";.png') == "attachment; filename=\"___.png\"; filename*=UTF-8''%C3%A9%22%3B.png"
