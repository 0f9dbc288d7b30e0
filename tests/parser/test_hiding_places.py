"""Pictures that are not in the `src` of an `<img>`."""

import base64
import html
import io
import json
from urllib.parse import quote

import pytest
from PIL import Image

from shapecrawl_schemas.urls import MAX_INLINE_BYTES
from shapecrawl_vision.files.svg_rendering import render
from shapecrawl_web.relevance import file_words
from tests.parser.reading import SITE, parsed, parts_of, paths
from tests.support.pictures import blob_png

TRIANGLE = '<polygon points="100,10 190,150 10,150"/>'
SIGNED = '<img src="/a.jpg?w=1&amp;s=2">'
BY = "https://creativecommons.org/licenses/by/4.0/"


def renditions(markup, **crawl):
    images = parsed(markup, **crawl).images
    return [" ".join([one.url, *(one.alternatives or ())]).replace(SITE, "") for one in images]


def data(body, media_type="image/png"):
    return f"data:{media_type};base64,{base64.b64encode(body).decode()}"


def plain_png(*size):
    file = io.BytesIO()
    Image.new("RGBA", size).save(file, "png")
    return file.getvalue()


def attribute(document):
    return f'"{html.escape(json.dumps(document))}"'


def files_of(markup, **options):
    *before, page = parts_of(markup, **options)
    return {part.file.url: part.file.body for part in before}, page


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<img src=s.jpg srcset='m.jpg 400w, l.jpg 900w'>", ["l.jpg m.jpg s.jpg"]),
        ("<a href=l.jpg><img src=s.jpg data-src=m.jpg></a>", ["l.jpg m.jpg s.jpg"]),
        ("<img src=m.jpg data-thumb=s.jpg data-zoom-image=l.jpg>", ["l.jpg m.jpg s.jpg"]),
        ("<div data-full=l.jpg><img src=s.jpg></div>", ["l.jpg s.jpg"]),
        ("<img src=x.png data-src=a.jpg><img src=x.png data-src=b.jpg>", ["a.jpg", "b.jpg"]),
        ("<img src=s.jpg data-src=a_{width}x.jpg data-widths=[36,72]>", ["a_72x.jpg a_36x.jpg s.jpg"]),
        ("<img data-src=a_%7Bsize%7D.jpg data-size=big>", ["a_big.jpg"]),
        ("<img src=s.jpg data-src=a_{width}x.jpg>", ["s.jpg"]),
        ("<img src=s.jpg data-src=/__WIDTH__/a.jpg data-a=/%size%/a.jpg data-b=/:width/a.jpg>", ["s.jpg"]),
        (f"<p data-x={attribute(['/i/%s.jpg', '/i/*.png', '/[size]/a.jpg'])}>", []),
        ("<img :src=item.image x-bind:src=p.url v-lazy=a.src :data-src=\"'/a.jpg'\"><p hx-get=/a.jpg>", []),
        ("<img resource=/wiki/File:Owl.jpg src=s.jpg srcset='l.jpg 2x'>", ["l.jpg s.jpg"]),
        ("<img src=a.jpg data-pin-media=pin.jpg data-dark-src=dark.jpg>", ["a.jpg dark.jpg"]),
        ("<img src=s.jpg data-src='/my photos/l.jpg'>", ["my%20photos/l.jpg s.jpg"]),
        ("<p data-images='/a.jpg, /b.jpg'><p data-slides=c.jpg|d.jpg>", ["a.jpg", "b.jpg", "c.jpg", "d.jpg"]),
        ("<p data-bg=/l_mark.png,w_9/a.jpg>", ["l_mark.png,w_9/a.jpg"]),
        (f"<p data-x={attribute({'srcSet': '/s.jpg?w=1 1x,/l.jpg 2x'})}>", ["l.jpg s.jpg?w=1"]),
        (f"<p data-x={attribute([SIGNED])}>", ["a.jpg?w=1&s=2"]),
        ("<img src='{{ photo }}'><img src=/${id}.jpg><img src='<%= a %>'><img src=\"'+a+'.jpg\">", []),
        (
            f"<img src=s.jpg data-src={attribute({'small': 'm.jpg', 'large': 'l.jpg'})}>",
            ["l.jpg m.jpg s.jpg"],
        ),
        (f"<img data-x={attribute({'/s.jpg': [9, 9], '/l.jpg': [99, 99]})}>", ["l.jpg s.jpg"]),
        (f"<img src=s.jpg data-src={attribute({'id': 7})}>", ["s.jpg"]),
    ],
)
def test_renditions_come_best_first_and_never_as_templates(markup, expected):
    assert renditions(markup) == expected


@pytest.mark.parametrize(
    "markup",
    [
        "<img src=wait.gif zoomfile=owl.jpg>",
        "<img src=wait.gif x-any-name='s.jpg 1x, owl.jpg 2x'>",
        "<section any-name=owl.jpg></section>",
        "<li data-whatever='url(owl.jpg)'>",
        "<div data-bgset='s.jpg 100w, owl.jpg 200w'></div>",
        f"<div data-settings={attribute({'background': {'url': '/owl.jpg'}})}></div>",
        "<body background=owl.jpg>",
        "<video poster=owl.jpg src=film.mp4 data-src=/film.webm></video>",
        "<amp-img src=s.jpg srcset='owl.jpg 2x'><noscript><img src=s.jpg></noscript></amp-img>",
        "<object data=owl.jpg></object><object data=paper.pdf></object>",
        "<embed src=owl.jpg>",
        "<model-viewer poster=owl.jpg></model-viewer>",
        "<html style='background:url(owl.jpg)'><p>",
        r"<style>.bg-\[\'a\'\]{background:url(owl.jpg)}</style><p class=bg-[&#x27;a&#x27;]>",
        r'<script>window.__NUXT__=(function(a){a.b=[{c:"/y"+a+".jpg"}]}("\u002Fowl.jpg"))</script>',
        '<script>__sveltekit_1 = {}; start({data: [{src: "/owl.jpg"}]})</script>',
        '<script type=application/json><!--{"a": "/owl.jpg"}--></script>',
        "<input type=image src=owl.jpg><input value=other.jpg>",
        "<svg width=300 height=200><image xlink:href=owl.jpg /></svg>",
        "<link rel=icon href=s.ico><link rel=apple-touch-icon href=owl.jpg>",
        "<link rel=preload as=image href=owl.jpg><link rel=preload as=font href=a.woff>",
        "<p style='--photo: url(owl.jpg)'>",
        '<p style=\'background:image-set("s.jpg" 1x, "owl.jpg" 3x, "m.jpg" 2x)\'>',
        "<style>.a{background:url(owl.jpg)} .b{background:url(b.jpg)}</style><p class='x a'>",
        '<script id=__NEXT_DATA__ type=application/json>{"a": [{"b": "\\/owl.jpg", "c": "/x"}]}</script>',
        '<script>var a = 1; window.state = {"photo": {"thumb": "/s.jpg", "full": "/owl.jpg"}};</script>',
        '<script>self.push([1, "4:[\\"$\\", {\\"src\\": \\"/owl.jpg\\"}]"])</script>',
    ],
)
def test_a_picture_is_found_wherever_it_is_kept(markup):
    assert paths(parsed(markup).images) == ["owl.jpg"]
    assert not parsed(markup, images=False).images


@pytest.mark.parametrize(
    "path",
    [
        "%7B3F2504E0-4F89-11D3-9A0C-0305E82C3301%7D/a.jpg",
        "tex?x%5E%7B2%7D",
        r"tex?\frac{a}{b}",
        "a?b[size]=9",
    ],
)
def test_braces_that_belong_to_an_address_make_no_template_of_it(path):
    assert paths(parsed(f"<img src='{path}'>").images) == [path]


def test_an_address_without_a_suffix_needs_a_name_that_speaks_of_pictures():
    markup = "<img lazy-src=/p/1><div data-bg=/p/2></div><div data-url=/p/3 data-src=/p/4></div>"
    markup += "<img data-src=get.php?id=5><img data-image=true data-lazy=1 alt=a.jpg data-filename=b.jpg>"
    assert sorted(paths(parsed(markup).images)) == ["get.php?id=5", "p/1", "p/2"]


def test_json_adds_words_to_a_picture_of_the_markup_and_no_second_picture():
    markup = "<img src='/_next/image?url=%2Fa.jpg&w=640'><script type=application/json>"
    (image,) = parsed(markup + '{"src": "/a.jpg", "alt": "Owl", "note": "see /b.jpg or /c"}</script>').images
    assert (image.url, image.alt) == (SITE + "_next/image?url=%2Fa.jpg&w=640", "Owl")


def test_a_data_picture_comes_before_its_page_under_a_short_url():
    body = blob_png(1, 200)
    files, page = files_of(f"<img alt=plot src='{data(body)}'><p style='background:url({data(body)})'>")
    (image,) = page.images
    assert files == {image.url: body} and image.alt == "plot" and len(image.url) < 80


@pytest.mark.parametrize(
    "markup",
    [
        f"<img src={data(blob_png(1, 32))}>",
        f"<img src={data(plain_png(800, 600))}>",
        f"<img src={data(b'no image')}><img src='data:image/png;base64,A'>",
        "<img src='data:image/svg+xml," + quote('<svg viewBox="0 0 800 600"></svg>') + "'>",
        f"<img src={data(blob_png(1, 200))} data-src=owl.jpg>",
        f"<img src=owl.jpg style='background:url({data(blob_png(1, 200))})'>",
        f"<svg width=24 height=24 viewBox='0 0 200 160'>{TRIANGLE}</svg>",
        f"<svg height=1em viewBox='0 0 200 160'>{TRIANGLE}</svg>",
        f"<svg aria-hidden=true viewBox='0 0 512 512'>{TRIANGLE}</svg>",
        f"<button><svg viewBox='0 0 512 512'>{TRIANGLE}</svg></button>",
        f"<svg><symbol id=a>{TRIANGLE}</symbol></svg>",
        "<svg width=200 height=200><use href=sprite.svg#a /></svg>",
    ],
    ids=lambda markup: markup[:24],
)
def test_icons_spacers_and_previews_are_no_pictures(markup):
    files, page = files_of(markup)
    assert not files and paths(page.images) in ([], ["owl.jpg"])


def test_a_drawing_stands_by_itself_with_what_it_borrows():
    sprite = f"<svg hidden><symbol id=t viewBox='0 0 200 160'>{TRIANGLE}</symbol>"
    sprite += "<linearGradient id=g><stop stop-color=red /></linearGradient></svg>"
    drawing = "<svg width=400 height=320 onload=x() @click=y><title>Roof</title><script>x()</script>"
    files, page = files_of(sprite + drawing + "<use xlink:href=#t fill='url(#g)' /></svg>")
    (image,) = page.images
    assert image.alt == "Roof" and b"x()" not in files[image.url]
    picture = render(files[image.url], 400, Image.open).convert("RGBA")
    assert picture.getpixel((200, 200)) == (255, 0, 0, 255) and picture.getpixel((20, 20))[3] == 0


@pytest.mark.parametrize(
    ("css", "colour"),
    [
        (".roof{fill:red}", (255, 0, 0)),
        ("p, #plan > svg .roof {fill: rgb(0, 0, 255); color: red}", (0, 0, 255)),
        (
            ".other .roof, .roof:hover{fill:red} .roof{fill:var(--a)} @media print{.roof{fill:red}}",
            (0, 255, 0),
        ),
    ],
)
def test_a_drawing_keeps_the_paint_that_its_page_gives_it(css, colour):
    drawing = f"<svg width=200 height=160 fill=lime><g class=roof>{TRIANGLE}</g></svg>"
    files, _ = files_of(f"<style>{css}</style><div id=plan>{drawing}</div>")
    (file,) = files.values()
    assert render(file, 200, Image.open).convert("RGB").getpixel((100, 100)) == colour


@pytest.mark.parametrize("options", [{"directives": ["noimageindex"]}, {"topic": "owl"}])
def test_a_refused_pictures_file_does_not_leave_the_parser(options):
    files, page = files_of(f"<img src={data(blob_png(1, 200))}><link rel=stylesheet href=a.css>", **options)
    assert not files and page.images[0].refusal and not (page.styles and page.styles.sheets)


def test_the_largest_inline_file_fits_a_record_and_a_larger_one_is_reported():
    largest = blob_png(1, 200).ljust(MAX_INLINE_BYTES, b"\0")
    files, page = files_of(f"<img src={data(largest)}><img src={data(largest + b'.')}>")
    assert list(files.values()) == [largest]
    assert [image.refusal for image in page.images] == [None, "inline_too_large"]


@pytest.mark.parametrize(
    "path",
    [
        "_next/image?url=%2Fphotos%2Fred-fox.jpg&w=640",
        "thumb.php?w=9&file=red-fox.jpg",
        "fetch/w_9/https%3A%2F%2Fa.test%2Fred-fox.jpg%3Fv%3D1",
        "media/red-fox.jpg/v1/fill/w_9/file.webp",
        "red-fox.jpg?mark=logo.png",
        "ab12/" + b"https://a.test/red-fox.jpg".hex(),
        "sig/rs:fit:9/"
        + base64.urlsafe_b64encode(b"https://a.test/red-fox.jpg").decode().rstrip("=")
        + ".webp",
    ],
)
def test_a_resizers_url_gives_the_words_of_its_file(path):
    assert file_words(SITE + path) == "red-fox"


@pytest.mark.parametrize(
    ("markup", "licences"),
    [
        (f"<figure><img src=a><a href={BY}deed.de>CC</a></figure><img src=b>", [BY, None]),
        (f"<img src=a><footer><p><a href={BY}><img src=badge></a></footer>", [BY, BY]),
        (f"<img src=a><link rel=license href=/own><a href={BY}>CC</a>", [SITE + "own"]),
        (f"<img src=a><a href={BY}>one</a><a href={BY.replace('by', 'by-nc')}>or another</a>", [None]),
        ("<img src=a><a href=https://creativecommons.org/about/>CC</a>", [None]),
    ],
)
def test_a_plain_link_to_a_known_licence_counts(markup, licences):
    assert [image.licence for image in parsed(markup).images] == licences
