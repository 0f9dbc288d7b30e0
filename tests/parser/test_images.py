import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shapecrawl_parser.images.srcset import Candidate, parse_srcset
from tests.parser.reading import SITE, parsed, paths


def json_ld(document) -> str:
    return f"<script type=application/ld+json>{json.dumps(document)}</script>"


@pytest.mark.parametrize(
    "html",
    [
        "<img src=s.jpg srcset='m.jpg 400w, owl.jpg 900w,x.jpg 600w'>",
        "<img src=s.jpg srcset='owl.jpg 2x, bad.jpg 3x 9w'>",
        "<picture><source srcset='a 9x' type=image/jxl><source srcset='owl.jpg 2x'><img src=s.jpg></picture>",
        "<picture><source data-srcset=owl.jpg><img src=wait.gif></picture>",
        "<img src=wait.gif data-src=owl.jpg>",
        "<img src=wait.gif srcset='data:image/gif;base64,AA 900w' data-lazy-srcset='s.jpg 1w, owl.jpg 2w'>",
        "<img src=owl.jpg data-url=/article><img src=spacer.gif>",
        "<img src=wait.gif data-original=owl.jpg><noscript><img src=s.jpg></noscript>",
        "<p><noscript><img src=s.jpg></noscript><img src=wait.gif data-src=owl.jpg>",
        "<img src=wait.gif class=lazy data-unheard-of=1><noscript><img src=owl.jpg></noscript>",
        "<noscript><img src=owl.jpg></noscript>",
        "<a href=owl.jpg><img src=wait.gif data-src=s.jpg><noscript><img src=s.jpg></noscript></a>",
        "<meta property=og:image content=owl.jpg><meta name=twitter:image content=crop.jpg>",
        "<meta name=twitter:image content=owl.jpg>",
        "<meta property=og:image content=s.jpg><img src=s.jpg srcset='owl.jpg 2x'>",
        json_ld({"@graph": [{"image": ["owl.jpg"], "name": "\ud800"}, {"image": {"@id": "#main"}}]}),
        json_ld({"@type": "ImageObject", "contentUrl": "owl.jpg", "url": "about", "thumbnailUrl": "s.jpg"}),
        "<script type=application/ld+json>{broken</script><img src=owl.jpg>",
        "<div style='cursor:url(c.png); BACKGROUND: red URL( \"owl.jpg\" )'></div>",
        "<div style='background-image:image-set(url(s.jpg) 1x, url(owl.jpg) 2x)'></div>",
        "<div style='background:url(wait.gif)' data-bg=owl.jpg></div>",
    ],
)
def test_one_good_rendition(html):
    assert paths(parsed(html).images) == ["owl.jpg"]


def test_different_images_stay_apart():
    html = (
        "<img src=a.png><noscript><img src=b.png></noscript><a href=e.png><img src=c.png><img src=d.png></a>"
    )
    assert paths(parsed(html).images) == ["a.png", "b.png", "c.png", "d.png", "e.png"]


def test_the_full_size_file_inherits_the_thumbnails_words():
    (image,) = parsed("<figure><a href=b.png><img src=s.png alt=Owl></a><figcaption>Dusk</figure>").images
    assert (image.url, image.alt, image.caption) == (SITE + "b.png", "Owl", "Dusk")


@pytest.mark.parametrize(("formats", "taken"), [([], "a.png"), (["webp"], "w"), (["jpeg"], "s.jpg")])
def test_formats_choose_among_sources(formats, taken):
    html = "<a href=a.png><picture><source type=image/webp srcset='w 2x'><img src=s.jpg></picture></a>"
    assert paths(parsed(html, formats=formats).images) == [taken]


def test_the_nearest_licence_counts():
    html = "<figure><img src=a><figcaption><a rel=license href=/by>CC</a></figure><img src=b><img src=c>"
    html += json_ld({"@type": "ImageObject", "url": "c", "license": "/cc0"})
    assert [image.licence for image in parsed(html).images] == [SITE + "by", None, SITE + "cc0"]
    page = parsed("<link rel=license href=/all>" + html)
    assert [image.licence for image in page.images] == [SITE + "by", SITE + "all", SITE + "cc0"]


@pytest.mark.parametrize(
    ("srcset", "references"),
    [
        ("a,b 1x,c,, d", ["a,b", "c", "d"]),
        ("a (1x, b 2x), c", ["c"]),
        ("a 0w, b -1x, c 1.x, d 1X, e 5h, f 1x 1x, g 5w 5h, h 1e1x", ["g", "h"]),
        (" , ,", []),
    ],
)
def test_srcset_as_the_standard_reads_it(srcset, references):
    assert [candidate.reference for candidate in parse_srcset(srcset)] == references


urls = st.text("ab,/()=:\u00a0", min_size=1).filter(lambda url: url == url.strip(","))
spaces = st.text(" \t\n", min_size=1, max_size=2)


@given(st.lists(st.tuples(urls, st.integers(1, 9999), spaces, st.sampled_from([",", ", ", " ,\n"]))))
def test_a_written_srcset_is_read_back(offers):
    srcset = "".join(f"{url}{space}{width}w{comma}" for url, width, space, comma in offers)
    assert parse_srcset(srcset) == [Candidate(url, width) for url, width, _, _ in offers]


@given(st.text("a1wxh.e,() "))
def test_any_srcset_gives_whole_urls(srcset):
    for reference, _, _ in parse_srcset(srcset):
        assert (
            reference and reference in srcset and reference == reference.strip(",") and " " not in reference
        )


@pytest.mark.parametrize(
    ("around", "item"),
    [
        ("{}", "<div><img src={0}.jpg><p>A {0}</p></div>"),
        ("{}", "<article><a href=x><img src={0}.jpg></a><h3>A {0}</h3></article>"),
        ("<table><tr>{}</table>", "<td><img src={0}.jpg><br>A {0}"),
        ("<ul>{}</ul>", "<li><img src={0}.jpg> A {0}"),
    ],
)
def test_an_item_of_a_gallery_has_its_own_label_as_a_caption(around, item):
    page = parsed(around.format("".join(map(item.format, ["dog", "owl", "fox"]))))
    assert [image.caption for image in page.images] == ["A dog", "A owl", "A fox"]
