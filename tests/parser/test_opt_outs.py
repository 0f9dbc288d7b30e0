import pytest

from tests.parser.reading import parsed

BODY = "<title>Owl</title><p>owl <a href=a>owl</a><img src=b.png alt=owl><a href=c.png>owl</a>"


def refusals(page) -> list[str | None]:
    """Of the page, the link, the image shown and the image linked."""
    return [item.refusal for item in (page, *page.links, *page.images)]


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ("index, follow, max-image-preview: none", [None] * 4),
        ("NoFollow", [None, "nofollow", None, "nofollow"]),
        ("noimageindex", [None, None, "noimageindex", "noimageindex"]),
        ("noimageai", [None, None, "noimageai", "noimageai"]),
        ("noindex,follow", ["noindex", None, "noindex", "noindex"]),
        ("noimageai noai", ["noai", None, "noai", "noai"]),
        ("none", ["noindex", "nofollow", "noindex", "noindex"]),
    ],
)
def test_each_word_in_a_tag_or_a_header(said, expected):
    for name in ("robots", "ShapeCrawl"):
        assert refusals(parsed(f"<meta name={name} content='{said}'>{BODY}")) == expected
    assert refusals(parsed(BODY, directives=said.lower().split(","))) == expected
    assert refusals(parsed(f"<meta name=otherbot content='{said}'>{BODY}")) == [None] * 4
    assert refusals(parsed(BODY, directives=[said], opt_outs=[])) == [None] * 4


@pytest.mark.parametrize("word", ["noindex", "noai", "notdm"])
def test_a_refused_page_leaves_no_words(word):
    page = parsed(BODY, directives=[word], opt_outs=[word], topic="owl")
    assert refusals(page) == [word, None, word, word]
    assert "owl" not in page.model_dump_json().lower()


def test_a_link_is_refused_only_if_all_its_anchors_are():
    html = "<a href=a rel='ugc NOFOLLOW'></a><a href=b rel=nofollow></a><a href=b></a>"
    html += "<a href=big.png rel=nofollow><img src=small.png></a><a href=small.png rel=nofollow></a>"
    assert refusals(parsed(html)) == [None, "nofollow", None, None, "nofollow"]
    assert set(refusals(parsed(html, opt_outs=["noindex"]))) == {None}
