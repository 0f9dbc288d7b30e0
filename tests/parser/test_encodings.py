import re

import pytest
from w3lib.encoding import resolve_encoding

from shapecrawl_parser.html.dom import parse_html
from shapecrawl_parser.page import read_page
from shapecrawl_schemas.crawls import CrawlSettings

URL = "http://site.test/"
# The parser's README explains them.
KNOWN_DIFFERENCES = re.compile(rb'<(script|style).*<meta|"Content-Type "|<meta charset=euc-jp$')


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Καλημέρα", "iso-8859-7"),
        ("Привет", "windows-1251"),
        ("Привет", "koi8-r"),
        ("Καλημέρα", "windows-1253"),
        ("こんにちは", "euc-jp"),
        ("こんにちは", "iso-2022-jp"),
        ("こんにちは", "shift_jis"),
    ],
)
def test_header_meta_and_bom_in_a_browsers_order(text, encoding):
    pages = [
        (f"<meta charset={encoding}><p>{text}".encode(encoding), "text/html"),
        (f"<meta charset=utf-8><p>{text}".encode(encoding), f"text/html; charset={encoding}"),
        (f"<p>{text}".encode("utf-8-sig"), f"text/html; charset={encoding}"),
        (f"<p>{text}".encode("utf-16"), "text/html"),
        (f"<p>{text}".encode(), "text/html; charset=nonsense"),
    ]
    assert [read_page(body, URL, kind, CrawlSettings()).text for body, kind in pages] == [text] * len(pages)


def test_a_query_is_sent_in_the_pages_encoding_and_a_path_in_utf8():
    body = "<a href='я?q=я&amp;r=&#233;'>x</a>".encode("cp1251")
    (link,) = read_page(body, URL, "text/html; charset=windows-1251", CrawlSettings()).links
    assert link.url == URL + "%D1%8F?q=%FF&r=%26%23233%3B"


def test_the_html5lib_cases(test_data):
    cases = [
        case
        for path in sorted((test_data / "html5lib-encoding").glob("*.dat"))
        for case in re.findall(rb"#data\n(.*?)\n#encoding\n(\S+)", path.read_bytes(), re.DOTALL)
    ]
    assert len(cases) == 82
    different = []
    for body, label in cases:
        _, encoding = parse_html(body, URL, "text/html")
        # The cases take windows-1252 for a page that declares nothing, and w3lib UTF-8 if that fits.
        undeclared = label.lower() == b"windows-1252" and encoding == "utf-8" and body.isascii()
        if encoding != resolve_encoding(label.decode()) and not undeclared:
            different.append(body)
    assert [body for body in different if not KNOWN_DIFFERENCES.search(body)] == []
    assert len(different) <= 6


@pytest.mark.parametrize("tail", ["<meta", "<META", "<meta ", "<meta charset=", "<a href='", "<!--"])
def test_a_page_that_is_cut_off_in_a_tag(tail):
    assert read_page(f"<p>owl{tail}".encode(), URL, "text/html", CrawlSettings()).text == "owl"
