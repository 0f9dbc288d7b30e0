import csv
import json
from pathlib import Path
from urllib.parse import unquote_to_bytes

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shapecrawl_web.urls import (
    MAX_URL_LENGTH,
    BadUrl,
    canonical,
    canonical_link,
    domain_of,
    host_of,
    origin_of,
    resolve,
    seed_url,
    without_index,
    without_www,
)

HEX = "0123456789abcdef" * 2
PIECES = [*"/?&=;.%#@:\\ éaF12u", "%2e", "%2F", "%25", "%41", "..", "utm_x", "%75tm_x=1", ";jsessionid=1"]
odd_text = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)


def rows(path: Path) -> list[list[str]]:
    lines = [line for line in path.read_text().split("\n") if line.strip() and not line.startswith("#")]
    return list(csv.reader(lines, skipinitialspace=True))


def test_the_whatwg_cases(test_data):
    cases = json.loads((test_data / "whatwg-url/wpt-urltestdata.json").read_text())
    cases = [case for case in cases if isinstance(case, dict)]
    assert len(cases) > 800
    wrong = []
    for case in cases:
        expected = None
        if case.get("protocol") in ("http:", "https:"):
            after_host = case["href"][case["href"].index("/", len("https://")) :].partition("#")[0]
            origin = f"{case['protocol']}//{case['host']}"
            expected = origin + after_host
            assert origin_of(expected) == origin
            assert host_of(expected) == case["hostname"].removesuffix(".")
        if (url := resolve(case["input"], case["base"])) != expected:
            wrong.append((case["input"], url, expected))
    assert wrong == []


def test_the_crawler_commons_references(test_data):
    cases = rows(test_data / "crawler-commons/url-utils/url-resolve.csv")
    assert len(cases) > 20
    for reference, base, expected in cases:
        plain = expected.partition("#")[0].replace("user:pass@", "") if expected.startswith("http") else None
        assert resolve(reference, base or None) == plain
    for (invalid,) in rows(test_data / "crawler-commons/normalizer/invalidUrls.csv"):
        assert resolve(invalid) is None


def test_the_crawler_commons_normal_forms_but_for_that_librarys_own_policy(test_data):
    def by_their_policy(url: str) -> str:
        """What the parser's README lists as deliberately not done."""
        for character in "[]|^`":
            url = url.replace(character, f"%{ord(character):X}")
        origin, (path, _, query) = origin_of(url), url.removeprefix(origin_of(url)).partition("?")
        while "//" in path:
            path = path.replace("//", "/")
        query = "&".join(sorted(pair.removesuffix("=") for pair in query.split("&") if pair[:1] not in "="))
        return origin.removesuffix(".") + path + (f"?{query}" if query else "")

    cases = rows(test_data / "crawler-commons/normalizer/weirdToNormalizedUrls.csv")
    cases = [(weird, normal) for weird, normal in cases if "://" in weird and host_of(normal)]
    assert len(cases) > 100
    assert [by_their_policy(canonical_link(weird)) for weird, _ in cases] == [normal for _, normal in cases]


@pytest.mark.parametrize(
    "reference",
    ["mailto:a@b.org", "javascript:go()", "data:image/png;base64,AA", "http://[", "//a b/", "file:///a"],
)
def test_what_is_not_a_web_url_resolves_to_none(reference):
    assert resolve(reference, "https://example.org/") is None


def test_credentials_and_fragment_go_but_an_at_sign_in_the_path_stays():
    assert resolve("/@me?to=a@b#top", "https://ann:p@ss@example.org/") == "https://example.org/@me?to=a@b"


def test_the_length_limit():
    longest = "http://a.org/".ljust(MAX_URL_LENGTH, "x")
    assert resolve(longest + "#fragment") == longest
    assert resolve(longest + "x") is None
    assert canonical_link(longest[:-1] + "%") is None


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("/%7euser/%c3%a9", "/~user/%C3%A9"),
        ("/100%", "/100%25"),
        ("/?q=%u4e2d", "/?q=%u4e2d"),
        ("/a?utm_source=x&id=1&FBCLID=y", "/a?id=1"),
        ("/a?gclid=1", "/a"),
        ("/a;jsessionid=AB.node1?p=2", "/a?p=2"),
        (f"/topic.php?t=1&sid={HEX}", "/topic.php?t=1"),
    ],
)
def test_canonical_form(written, expected):
    assert canonical("http://a.org" + written) == "http://a.org" + expected


@pytest.mark.parametrize(
    "path",
    [
        "/A",
        "/a/",
        "//a",
        "/a%2Fb",
        "/index.html",
        "/?b=1&a=2",
        "/?a=",
        "/?a",
        "/?sid=42",
        "/?ref=v2",
        "/a;v=2",
    ],
)
def test_what_may_name_another_resource_stays(path):
    assert canonical("http://www.a.org" + path) == "http://www.a.org" + path


@settings(max_examples=400)
@given(odd_text)
def test_canonical_urls_are_final(text):
    url = canonical(resolve("http://a.org/" + text))
    assert resolve(url) == url
    assert canonical(url) == url


@given(odd_text.filter(lambda text: "tm_x" not in text and "jsessionid" not in text))
def test_a_server_decodes_the_canonical_url_to_the_same_bytes(text):
    url = resolve("http://a.org/" + text + "x")
    assert unquote_to_bytes(canonical(url)).removesuffix(b"?") == unquote_to_bytes(url).removesuffix(b"?")


@pytest.mark.parametrize(
    ("url", "host", "origin", "domain"),
    [
        (
            "https://a.b.example.co.uk:8443/x:1",
            "a.b.example.co.uk",
            "https://a.b.example.co.uk:8443",
            "example.co.uk",
        ),
        ("https://ann.github.io/", "ann.github.io", "https://ann.github.io", "ann.github.io"),
        ("http://www.a.org./", "www.a.org", "http://www.a.org.", "a.org"),
        ("http://127.0.3.4:81/", "127.0.3.4", "http://127.0.3.4:81", "127.0.3.4"),
        ("http://[::1]:81/", "[::1]", "http://[::1]:81", "[::1]"),
        ("http://localhost/", "localhost", "http://localhost", "localhost"),
        ("file:///home/a.png", "", "", ""),
        ("nonsense", "", "", ""),
    ],
)
def test_host_origin_and_domain(url, host, origin, domain):
    assert (host_of(url), origin_of(url), domain_of(host)) == (host, origin, domain)


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        ("example.org", "https://example.org/"),
        ("\ufeff  HTTP://Example.ORG:80/a b#c\r\n", "http://example.org/a%20b"),
        ("<https://example.org/?utm_medium=mail>", "https://example.org/"),
        ('"bücher.example/@ann"', "https://xn--bcher-kva.example/@ann"),
        ("//example.org/a", "https://example.org/a"),
        ("example.org/go?to=http://b.org", "https://example.org/go?to=http://b.org"),
        ("example.org:443", "https://example.org/"),
        ("example.org:8080/a", "http://example.org:8080/a"),
        ("localhost:8000", "http://localhost:8000/"),
        ("127.0.0.1", "http://127.0.0.1/"),
        ("[::1]:81", "http://[::1]:81/"),
    ],
)
def test_seeds_as_people_type_them(typed, url):
    assert seed_url(typed) == url


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        (" ", "empty"),
        ("htp://example.org", "'htp:'"),
        ("ftp://example.org", "only http:// and https://"),
        ("http:/x y", "exactly http://"),
        ("http//example.org", "exactly http://"),
        ("https;//example.org", "exactly http://"),
        ("https://https://example.org", "exactly http://"),
        ("http://", "then a host"),
        ("red cars", "space"),
        ("www,example.org", "no valid name"),
        ("example..org", "no valid name"),
        ("http://300.1.1.1", "no valid name"),
        ("example.org:99999", "port"),
        ("http://example.org:8o", "port"),
        ("https://a.org/ https://b.org/", "more than one"),
        ("./photos", "path"),
        ("C:\\photos", "path"),
        ("example.org/" + "a" * MAX_URL_LENGTH, "longer than 4096"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_seed_names_its_cause(typed, cause):
    with pytest.raises(BadUrl, match=cause):
        seed_url(typed)


@pytest.mark.parametrize("start", ["https://", "", "htp://", "http:/", "//"])
def test_a_password_is_refused_without_being_shown(start):
    with pytest.raises(BadUrl, match="password") as refusal:
        seed_url(f"{start}ann:hunter2@example.org/")
    assert "hunter2" not in str(refusal.value)


@given(st.sampled_from(["", "http://", "a.org"]), odd_text | st.text(max_size=10))
def test_any_seed_is_canonical_or_refused_in_printable_words(start, text):
    try:
        url = seed_url(start + text)
    except BadUrl as refusal:
        assert str(refusal).isprintable()
    else:
        assert host_of(url)
        assert canonical_link(url) == url


@pytest.mark.parametrize(
    ("url", "short"),
    [
        ("http://www.a.org:81/b/index.html?c=/index.html", "http://a.org:81/b/?c=/index.html"),
        ("https://www.www.a.org/Default.aspx", "https://a.org/"),
        ("http://www.co.uk/myindex.html", "http://www.co.uk/myindex.html"),
        ("http://a.org/index.php/b?u=http://www.b.org", "http://a.org/index.php/b?u=http://www.b.org"),
    ],
)
def test_without_www_and_index(url, short):
    assert without_index(without_www(url)) == short
