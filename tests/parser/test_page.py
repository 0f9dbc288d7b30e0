import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shapecrawl_parser.page import MAX_IMAGES, MAX_LINKS, MAX_TEXT_LENGTH, PageContent, read_page
from shapecrawl_schemas.crawls import CrawlSettings
from shapecrawl_web.urls import canonical_link

SITE = "http://site.test/"
FILLER = "<p>" + "lorem ipsum " * 40 + "</p>"


def read(html: str, **crawl) -> PageContent:
    return read_page(html.encode(), SITE + "page.html", "text/html; charset=utf-8", CrawlSettings(**crawl))


def paths(found) -> list[str]:
    return [item.url.removeprefix(SITE) for item in found]


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<title>T</title><p>one</p><p>t<b>w</b><a href=x>o</a><br>three", "one two three"),
        ("<table><tr><td>a<td>b</table><ul><li>c<li>d</ul><h1>e</h1>f", "a b c d e f"),
        ("a <script>x</script><style>x</style><!-- x --><template><a href=x>x</a></template> b", "a b"),
        ("a <div hidden><h1>x</h1>x</div><span style='color:red; DISPLAY : none'>x</span> b", "a b"),
        ("a <p style='display&#58;none'>x</p> b", "a b"),
        ("<body style='display:none'>shown by a script", "shown by a script"),
        ("<title>T</title><main>no body tag</main>", "no body tag"),
        ("<p>a</p></body></html><p>after the end", "a after the end"),
        ("a&nbsp;\n b &amp; c&#27;[2J", "a b & c[2J"),
        (
            '<?xml version="1.0" encoding="utf-8"?><html><head><script src="a"/></head><body>é</body></html>',
            "é",
        ),
        ("<p>a<iframe src='x' /><script>$('<script/>').load(x)</script> b", "a b"),
        ("<table>before<tr><td>a</td></tr></table>", "before a"),
        ("<b hidden>x<p>x</b>a<!-- x -->b</p>", "ab"),
        ("", ""),
        ("<!-- nothing -->", ""),
    ],
)
def test_visible_text(html, text):
    assert read(html).text == text


def test_title():
    assert read("<title> A \n &amp; B </title><h1>C</h1>").title == "A & B"
    assert read("<svg><title>icon</title></svg><h1><img src=a></h1><h1>Heading</h1>").title == "Heading"


def test_keywords_weigh_frequency_and_place_and_ignore_the_meta_tag():
    page = read(
        "<title>Owls</title><meta name=keywords content='casino casino'><h2>Feathers</h2>"
        "<p>the the the the the the 2024 2024 2024 2024 night mice night owl"
    )
    assert page.keywords == ["owls", "feathers", "night", "mice"]


def test_links_are_canonical_unique_and_in_order():
    page = read(
        "<a href='b#1'></a><a href=' ./x/../b?utm_source=z#2 '>Bee</a><a href=b>x</a><a href='#top'>up</a>"
        "<a href='mailto:a@b.org'>mail</a><a href='http://['>bad</a><a name=n>anchor</a>"
        "<a href='//Other.test:80'><img src=i.png alt='Logo'></a><a href='?p=2&copy=1' title='More'></a>"
        "<nav hidden><a href=menu>Menu</a></nav></html><a href=late>Late</a>"
    )
    assert list(zip(paths(page.links), (link.text for link in page.links), strict=True)) == [
        ("b", "Bee"),
        ("http://other.test/", "Logo"),
        ("page.html?p=2&copy=1", "More"),
        ("menu", ""),
        ("late", "Late"),
    ]


@pytest.mark.parametrize(
    "html",
    [
        "<frameset><frame src=to></frameset>",
        "<body>Frames follow.<FRAMESET cols='*'><FRAME SRC=to></FRAMESET>",
        "<frameset></frameset><a href=to>",
        "<template><template><a href=to></template></template>",
        "<svg><template><a href=to>",
        "<iframe src=to></iframe>",
        "<map><area href=to></map>",
        "<link rel=stylesheet href=a.css><link rel='Next' href=to>",
        "<meta http-equiv=Refresh content='0; URL=to'>",
        "<meta http-equiv=refresh content=\"5;url='to'\"><meta http-equiv=refresh content='30'>",
    ],
)
def test_links_other_than_anchors(html):
    assert paths(read(html).links) == ["to"]


def test_an_anchor_that_is_left_open_ends_where_a_browser_ends_it():
    page = read("<p><a href=a>Barn <p>owl<a href=b/>Wren</a> and more")
    assert [(link.url, link.text) for link in page.links] == [(SITE + "a", "Barn"), (SITE + "b/", "Wren")]


@pytest.mark.parametrize("link", ["<a href=/>home</a>", "<a href= />home</a>", "<a id='a' href=/>home</a>"])
def test_a_slash_that_is_an_attributes_value_closes_no_tag(link):
    assert [(one.url, one.text) for one in read(link).links] == [(SITE, "home")]


def test_the_first_base_with_an_address_counts_and_a_bad_one_is_ignored():
    page = read("<base target=_top><base href=/docs/><base href=/no/><a href=a>a</a><img src=b.png>")
    assert paths(page.links + page.images) == ["docs/a", "docs/b.png"]
    assert paths(read("<base href='http://['><a href=a>a</a>").links) == ["a"]


def test_links_are_scored_by_anchor_and_by_surroundings():
    html = (
        f"<a href=a>here</a>{FILLER}<a href=a>Owls</a>{FILLER}"
        f"<p>An owl hunts: <a href=b>read on</a></p>{FILLER}<a href=c>Tax</a>"
    )
    page = read(html, topic="owl")
    anchored, surrounded, unrelated = page.links
    assert (anchored.text, anchored.score) == ("Owls", 1)
    assert surrounded.score == 0 < surrounded.context
    assert unrelated.score == unrelated.context == 0
    assert 0 < page.relevance < 1
    assert read(html, topic="ships").relevance == 0
    assert read(html).relevance is None


def test_an_image_has_its_words():
    (image,) = read(
        f"far {FILLER}before<figure><a href=more><img src=owl.png alt=' An\nowl ' title=Tyto></a>"
        f"<figcaption>At <b>dusk</b><script>x</script></figcaption>tail</figure>after{FILLER} far"
        "<img src=owl.png><img src=''><img><img src='data:image/gif;base64,AA'>"
    ).images
    assert (image.url, image.alt, image.caption, image.title) == (
        SITE + "owl.png",
        "An owl",
        "At dusk",
        "Tyto",
    )
    assert "before At dusk tail after" in image.nearby
    assert set(image.nearby.split()) == {"lorem", "ipsum", "before", "At", "dusk", "tail", "after"}


@pytest.mark.parametrize(
    ("html", "captions"),
    [
        ("<div class=wp-caption><img src=a><p class=wp-caption-text>A</p></div>", ["A"]),
        ("<div class=figure><p class=title>A</p><div><div><div><img src=a></div></div></div></div>", ["A"]),
        (
            "<figure><img src=a><img src=b><figcaption>Both</figcaption></figure><img src=c>",
            ["Both", "Both", ""],
        ),
        ("<div><img src=a><div><img src=b><p class=caption>B</p></div></div>", ["", "B"]),
        ("<div><img src=a><img src=b><p class=caption>Whose?</p></div>", ["", ""]),
    ],
)
def test_captions(html, captions):
    assert [image.caption for image in read(html).images] == captions


def test_a_link_to_an_image_file_is_an_image():
    html = (
        "<a href='big.JPG?v=2'><img src=small.jpg alt=Owl></a><a href=map.png>The map</a>"
        "<a href='view?file=a.png'>a</a><a href='/wiki/File:Owl.jpg'>b</a><a href='http://a.png'>c</a>"
    )
    page = read(html)
    assert paths(page.images) == ["big.JPG?v=2", "map.png"]
    assert [image.alt for image in page.images] == ["Owl", "The map"]
    assert paths(page.links) == ["view?file=a.png", "wiki/File:Owl.jpg", "http://a.png/"]
    without = read(html, images=False)
    assert (without.images, without.links) == ([], page.links)


@pytest.mark.parametrize("depth", [300, 390, 600, 30_000])
@pytest.mark.parametrize("opening", ["<div>", "<font size=2>", "<table><td>", "<div hidden=''></div><b>"])
def test_deep_nesting_loses_nothing(opening, depth):
    page = read(f"first {opening * depth}<a href='a?b&amp;c'>1 &lt; 2</a><script>a<b</script><img src=i>last")
    assert page.text == "first 1 < 2 last"
    assert paths(page.links + page.images) == ["a?b&c", "i"]


@pytest.mark.parametrize(
    "opening",
    ["<div hidden>", "<h1><span>", "<a href=x><span>", "<figure><figcaption>", "<math><script><desc>"],
)
def test_deep_nesting_of_the_elements_that_are_read(opening):
    page = read(f"{opening * 1000}<a href=a>a</a><img src=i>")
    assert paths(page.links[-1:] + page.images) == ["a", "i"]


def test_what_follows_a_huge_inline_image_is_read():
    assert paths(read(f"<img src='data:image/png;base64,{'A' * 11_000_000}'><a href=a>a</a>").links) == ["a"]


def test_limits():
    links = "".join(f"<a href={number}>link</a> " for number in range(MAX_LINKS + 2))
    page = read(links + "".join(f"<img src={number}.png>" for number in range(MAX_IMAGES + 3)))
    assert MAX_TEXT_LENGTH - 1 <= len(page.text) <= MAX_TEXT_LENGTH
    assert (len(page.links), page.links_left_out, page.links[-1].text) == (MAX_LINKS, 2, "link")
    assert (len(page.images), page.images_left_out) == (MAX_IMAGES, 3)


TAGS = (
    "a img p h1 title svg svg:a template iframe frame base meta figure figcaption html body select textarea"
)
SOUP = [
    form.format(tag)
    for tag in TAGS.split()
    for form in ("<{}>", "</{}>", "<{} href=x src=y>", "<{} hidden>", "<{}/>")
] + ["owl", " ", "\x00", "\x7f", "&#1;", "&#xD800;", "\uffff", "<", "<!--", "<?x?>", "<![CDATA[", "<a \x01=>"]


@settings(max_examples=200)
@given(st.lists(st.sampled_from(SOUP), max_size=25).map("".join))
def test_any_tag_soup_is_read(soup):
    page = read("<a href=first>owl</a> " + soup, topic="owl")
    assert (page.links[0].url, page.links[0].text) == (SITE + "first", "owl")
    assert page.text.startswith("owl")
    assert not any(character < " " or character == "\x7f" for character in page.text + page.title)


def test_canonical_is_given_only_if_it_is_another_url():
    assert read("<base href=/d/><link rel=Canonical href='a?utm_source=x'>").canonical == SITE + "d/a"
    assert read("<link rel=canonical href='page.html#top'>").canonical is None
    assert read("<link rel=canonical href='http://['><a rel=canonical href=b>b</a>").canonical is None


def test_www_and_index_are_dropped_from_page_links_on_request():
    html = "<a href=//www.site.test/a/index.html>a</a><a href=/a/>a</a><img src=//www.site.test/index.php>"
    assert paths(read(html).links) == ["http://www.site.test/a/index.html", "a/"]
    assert paths(read(html, drop_www=True).links) == ["a/index.html", "a/"]
    page = read(html, drop_www=True, drop_index=True)
    assert paths(page.links + page.images) == ["a/", "http://www.site.test/index.php"]


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from(["a", "B.c", "/", "../", ".", "#", "-"]), min_size=1, max_size=6).map("".join),
    st.sampled_from(["", "d/e/f?g=/h", "%7e//d;jsessionid=1/"]),
)
def test_plain_paths_resolve_like_any_other(reference, base):
    expected = {canonical_link(reference, SITE + base)} - {None}
    assert {link.url for link in read(f"<base href='/{base}'><a href='{reference}'>").links} == expected
