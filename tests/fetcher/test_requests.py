"""A request is the one that a browser would make."""

import asyncio
import threading

import pytest

from shapecrawl_fetcher.http.cookies import CookieJars
from shapecrawl_fetcher.http.identity import referer
from shapecrawl_fetcher.politeness import gate
from tests.fetcher.rig import png, until, verdict
from tests.support.web import Reply


@pytest.mark.parametrize(
    ("page", "url", "expected"),
    [
        ("https://me:pw@a.test/p?q=1#top", "https://a.test/i", "https://a.test/p?q=1"),
        ("https://a.test/p?q=1", "https://b.test/i", "https://a.test/"),
        ("https://a.test:8443/p", "https://a.test/i", "https://a.test:8443/"),
        ("http://a.test/p", "https://a.test/i", "http://a.test/"),
        ("https://a.test/p", "http://a.test/i", None),
        ("file:///home/ada/a.html", "http://a.test/i", None),
    ],
)
def test_the_referer_follows_the_default_policy(page, url, expected):
    assert referer(page, url).get("Referer") == expected


async def test_only_an_image_has_a_referer_and_that_makes_it_no_conditional_request(web, rig):
    site = web.site({"/a.png": png(), "/b.png": Reply(status=304), "/p": "<p>"})
    await rig.fetch(site.url("/a.png"), kind="image", page=site.url("/from"))
    await rig.fetch(site.url("/p"), page=site.url("/from"))
    assert [request.headers.get("referer") for request in site.log] == [None, site.url("/from"), None]
    assert await rig.verdict(site.url("/b.png"), kind="image", page=site.url()) == "failed bad_response"


async def test_the_request_line_is_as_written(web, rig):
    site = web.site({"/*": png(), "/robots.txt": ""})
    targets = [
        "/%7Ea%2fb?c=1%2c1",
        "/a?",
        "/a?x={1}|^`\\[]",
        "//a//b;c?&&=",
        "/100%?%zz=%u00e9",
        "/a+b?c+d%20e?",
    ]
    for target in targets:
        await rig.fetch(site.url(target), kind="image")
    assert site.paths()[1:] == targets


async def test_header_names_are_spelt_as_browsers_spell_them(rig):
    heads = []

    async def serve(reader, writer):
        heads.append(await reader.readuntil(b"\r\n\r\n"))
        writer.write(b"HTTP/1.0 404 None\r\n\r\n")
        writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/"
        await rig.fetch(url + "a.png", kind="image", page=url)
    names = [line.partition(b":")[0] for line in heads[-1].strip().splitlines()[1:]]
    assert names == [b"Host", b"User-Agent", b"Accept", b"Accept-Encoding", b"Referer"]


@pytest.mark.parametrize(
    "label", ["jpg", "", "text/html", "application/json", "application/x-download", "text/xml"]
)
@pytest.mark.parametrize("kind", ["image", "page"])
async def test_bytes_decide_what_is_an_image(web, rig, kind, label):
    headers = {"Content-Type": label, "Content-Disposition": "attachment"}
    site = web.site({"/a": Reply(png(), headers=headers), "/b": Reply(b"%PDF-1.7", headers=headers)})
    assert await rig.verdict(site.url("/a"), kind=kind, page=site.url()) == "FoundImage"
    assert await rig.verdict(site.url("/b"), kind="image") == "filtered type"


@pytest.mark.parametrize(
    ("lines", "url", "expected"),
    [
        (["a=1"], "https://a.test/dir/other", "a=1"),
        (["a=1"], "https://a.test/directory", ""),
        (["a=1; Path=/", "b=2; path=/x/"], "https://a.test/x/y?z", "b=2 a=1"),
        (["a=1; Path=/; Secure", "b=2; Path=/"], "http://a.test/", "b=2"),
        (["a=1", "a=2"], "https://a.test/dir", "a=2"),
        (["a=1", "a=; Max-Age=0", "b=1; Max-Age=5", "c=1; Max-Age=50"], "https://a.test/dir", "c=1"),
        (["a=1; Expires=Thu, 01-Jan-1970 00:00:00 GMT", "b=2; Expires=never"], "https://a.test/dir", "b=2"),
        (["a=1; Max-Age=50; Expires=Thu, 01 Jan 1970 00:00:00 GMT"], "https://a.test/dir", "a=1"),
        (["a=1; Domain=.A.test", "b=2; Domain=b.test"], "https://a.test/dir", "a=1"),
        (['a={"b":"é="}', "c=\x00", "d", "e=" + "x" * 5000], "https://a.test/dir", 'a={"b":"é="}'),
    ],
)
def test_a_cookies_attributes_are_obeyed(lines, url, expected):
    jars = CookieJars()
    jars.keep("a.test", "https://a.test/dir/page", [line.encode() for line in lines], now=1000)
    assert " ".join(map("=".join, jars.pairs("a.test", url, now=1010))) == expected


def test_jars_are_bounded():
    jars, url = CookieJars(capacity=104), "http://a.test/"
    jars.keep("many", url, [b"c%d=1" % n for n in range(500)], 0)
    jars.keep("large", url, [b"c%d=%s" % (n, b"x" * 3000) for n in range(9)], 0)
    assert [name for name, _ in jars.pairs("large", url, 0)] == ["c7", "c8"]
    assert len(jars.pairs("many", url, 0)) == 100
    jars.keep("third", url, [b"a=1", b"b=1", b"c=1"], 0)
    assert [len(jars.pairs(name, url, 0)) for name in ("many", "large", "third")] == [100, 0, 3]


async def test_a_redirect_to_itself_is_asked_again_with_its_cookie_at_the_hosts_pace(web, rig):
    def check(request):
        passed = "seen=é".encode().decode("latin-1") in request.headers.get("cookie", "")
        return "<p>" if passed else Reply(status=302, headers={"Location": "/", "Set-Cookie": "seen=é"})

    def endless(request):
        return Reply(status=302, headers={"Location": "/loop", "Set-Cookie": f"n={len(site.log)}"})

    site, other = web.site({"/": check, "/loop": endless}), web.site({"/": "<p>"})
    assert await rig.verdict(site.url(), delay=0.05) == "RawPage"
    assert await rig.verdict(site.url("/loop"), delay=0.05) == "redirected"
    assert site.paths() == ["/robots.txt", "/", "/", *["/loop"] * 3] and min(site.gaps()) >= 0.05
    await rig.fetch(other.url())
    assert "cookie" not in other.log[-1].headers


async def test_a_slow_address_is_bounded_and_starves_no_other(web, start, monkeypatch):
    released = threading.Event()
    slow = web.site({"/*": lambda request: released.wait(20) and "<p>", "/robots.txt": ""})
    quick = web.site({"/": "<p>"})
    rig = await start(connections=3, address_connections=2)
    rig.resolver.names.update({f"n{n}.test": [slow.host] for n in range(13)})
    await rig.send(*(f"http://n{n}.test:{slow.port}/" for n in range(12)))
    await until(lambda: slow.paths().count("/") == 2)
    assert await rig.verdict(quick.url()) == "RawPage"
    monkeypatch.setattr(gate, "LONGEST_WAIT", 0.2)
    assert await rig.verdict(f"http://n12.test:{slow.port}/") == "deferred host_busy"
    monkeypatch.undo()
    assert slow.paths().count("/") == 2
    released.set()
    assert [verdict(result) for result in await rig.results(12)] == ["RawPage"] * 12
    assert slow.paths().count("/") == 12
