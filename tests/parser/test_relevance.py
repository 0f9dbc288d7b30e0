import pytest

from tests.parser.reading import SITE, parsed, paths


def kept(page):
    assert {image.refusal for image in page.images} <= {None, "off_topic"}
    return paths(image for image in page.images if not image.refusal)


@pytest.mark.parametrize(
    ("text", "match", "matches", "images"),
    [
        ("Barns", None, True, ["1.png"]),
        ("Barns", "all", False, []),
        ("An owl in a barn", "all", True, ["1.png"]),
        ("Ships", "any", False, []),
        ("Ships", "off", False, ["1.png"]),
    ],
)
def test_match_decides_whose_images_are_kept(text, match, matches, images):
    page = parsed(f"<p>{text}<img src=1.png>", topic="barn owls", match=match)
    assert (page.matches, kept(page)) == (matches, images)


def test_without_a_subject_nothing_is_judged():
    page = parsed("<p>Ships<img src=1.png>", match="all")
    assert (page.relevance, page.matches, kept(page), page.images[0].relevance) == (
        None,
        False,
        ["1.png"],
        None,
    )


def test_an_images_own_words_keep_it_and_can_complete_its_pages():
    html = """<p>Ships<img src=1.png alt="An owl"><img src=BarnOwl02.png><img src=3.png>
        <p><a href=4.jpg>Owls</a><p><a href=5.jpg>Masts</a>"""
    assert kept(parsed(html, topic="owl")) == ["1.png", "BarnOwl02.png", "4.jpg"]
    assert kept(parsed(html, topic="owl mast", match="all")) == []
    assert kept(parsed(html, topic="ship mast", match="all")) == ["5.jpg"]


@pytest.mark.parametrize(
    ("html", "matches"),
    [
        ("<nav>Owls</nav><p>Ships", False),
        ("<div><a href=a>Cats</a> | <b><a href=b>Owls</a></b> (12)</div><p>Ships", False),
        ("<div>Owls</div><main>Ships</main>", False),
        ("<p>Ships, and <em><a href=b>owls</a></em>.", True),
        ("<h2><a href=b>Owls</a></h2>", True),
        ("<title>Owls</title>", True),
    ],
)
def test_a_word_in_a_menu_is_not_the_pages_own(html, matches):
    page = parsed(html, topic="owl")
    assert page.matches == bool(page.relevance) == matches


def test_an_image_is_the_more_relevant_the_closer_the_words_stand():
    filler = "<p>" + "Rain fell again. " * 30
    # Two neighbouring paragraphs with an image each would be a gallery, and "Owl" a caption.
    html = f"<img src=1.png alt=owl>{filler}<p>Owl<img src=2.png>{filler}<p><img src=3.png>"
    page = parsed(html, topic="owl")
    named, beside, far = (image.relevance for image in page.images)
    assert 1 >= named > beside > far > 0


def test_a_sitemaps_images_stand_on_their_own_words():
    images = "".join(
        f"<image><loc>{SITE}{n}.png</loc><caption>{words}</caption></image>"
        for n, words in enumerate(["Owls", "Ships"])
    )
    page = parsed(f"<urlset><url><loc>{SITE}a</loc>{images}</url></urlset>", kind="sitemap", topic="owl")
    assert kept(page) == ["0.png"]


def test_an_opt_out_is_not_called_off_topic():
    (image,) = parsed("<meta name=robots content=noimageindex><img src=1.png>", topic="owl").images
    assert image.refusal == "noimageindex"


def test_a_caption_about_something_else_outweighs_the_page():
    captions = ["An owl", "A ship", "Photo 3", "IMG_0412.JPG", "", "Корабль"]
    html = "".join(f"<figure><img src={n}.png><figcaption>{text}</figure>" for n, text in enumerate(captions))
    assert kept(parsed(f"<h1>Owls</h1>{html}", topic="owl")) == ["0.png", "2.png", "3.png", "4.png"]
