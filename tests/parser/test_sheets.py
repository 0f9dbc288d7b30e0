import pytest

from shapecrawl_parser.read_sheet import read_sheet
from shapecrawl_parser.styles.css import MAX_SHOWN, read_css
from shapecrawl_schemas.crawls import CrawlSettings
from shapecrawl_web.styles import applying
from tests.parser.reading import SITE, parsed

PAGE = "<link rel=stylesheet href=a.css><header id=Top class='hero md:wide'><p class=note>"


def sheet_of(css):
    return read_sheet(css.encode(), SITE + "css/a.css", "text/css", CrawlSettings())[0].sheet


def shown(css, page=PAGE):
    rules = applying(sheet_of(css).rules, parsed(page).styles.names)
    return sorted({rule.url.removeprefix(SITE + "css/") for rule in rules if rule.url})


@pytest.mark.parametrize(
    "css",
    [
        ".hero{background:#fff url( 'a.jpg' ) no-repeat} .other{background:url(b.jpg)}",
        ".other, header#Top > .note::before{content:url(a.jpg)} footer, .hero .other{background:url(b.jpg)}",
        r".md\:wide:not(.other){background:url(a.jpg)} .hero:hover{background:url(b.jpg)}",
        ":is(.other, .hero){background:url(a.jpg)} :where(.x, .y){background:url(b.jpg)}",
        ".hero{.note{background:url(a.jpg)} &.other{background:url(b.jpg)}}",
        "@media (min-width:9em){p{background:url(a.jpg)}} @media print{p{background:url(b.jpg)}}",
        "p{background:url(b.jpg); background-image:image-set('a.jpg' 2x, 'c.jxl' 3x type('image/jxl'))}",
        ":root{--a:url(a.jpg); --b:url(b.jpg); --c:var(--a)} .hero{background:var(--c)} p{cursor:var(--b)}",
        "p{background:var(--none, url(a.jpg))}",
        "@font-face{src:url(b.svg)} p{cursor:url(c.png); filter:url(#d); background:url(a.jpg)}",
        "/* p{background:url(b.jpg)} */ .hero{color:; background:url(a.jpg)",
        "p{background:url(a.jpg)} p" + "{a" * 5000 + "{background:url(b.jpg)",
    ],
    ids=lambda css: css[:24],
)
def test_a_page_gets_the_images_of_the_rules_that_it_uses(css):
    assert shown(css) == ["a.jpg"]


def test_a_frameworks_sheet_gives_a_page_only_what_it_names():
    flags = "".join(f".flag-{n}{{background:url({n}.svg)}}" for n in range(300))
    assert shown(flags, PAGE + '<i class="flag-7">') == ["7.svg"]


def test_the_pages_own_style_may_use_a_sheets_variable():
    assert shown(":root{--a:url(a.jpg)}", PAGE + "<p style='background:var(--a)'>") == ["a.jpg"]


def test_imports_and_links_for_screens_are_followed():
    imports = sheet_of("@import 'b.css'; @import url(/c.css) screen; @import 'd.css' print;").imports
    assert imports == [SITE + "css/b.css", SITE + "c.css"]
    links = ("", "media=print", "media=print onload=x", "disabled")
    page = "".join(f"<link rel=stylesheet href={n} {more}>" for n, more in enumerate(links))
    page += "<link rel='alternate stylesheet' href=4><style>@import '5';</style>"
    assert parsed(page).styles.sheets == [SITE + "0", SITE + "2", SITE + "5"]
    assert parsed(page, images=False).styles is None


def test_many_selectors_times_many_images_stay_bounded():
    css = read_css("a," * 1000 + "b{background:" + "url(a)," * 500 + "red}")
    assert len(css.shown) == MAX_SHOWN
