import pytest

from shapecrawl_fetcher.http import transfer
from tests.fetcher.rig import png, verdict
from tests.support.web import Reply


def tagged(body, tag, **headers):
    return Reply(body, headers={"X-Robots-Tag": tag, **headers})


async def test_a_page_carries_the_words_of_all_headers_that_apply(web, rig):
    head = b"HTTP/1.1 200 OK\r\nX-Robots-Tag: otherbot: none\r\nx-robots-tag: ShapeCrawl: NoFollow\r\n"
    site = web.site({"/": lambda request: request.send(head + b"X-ROBOTS-TAG: noai, noarchive\r\n\r\n<p>")})
    assert (await rig.fetch(site.url())).fetch.directives == ["nofollow", "noai", "noarchive"]


@pytest.mark.parametrize("kind", ["image", "page"])
async def test_an_image_that_opts_out_is_dropped_before_its_body(web, rig, kind, monkeypatch):
    monkeypatch.setattr(transfer, "PEEK_SECONDS", 0.02)

    def headers_alone(request):
        head = f"HTTP/1.1 200 OK\r\nContent-Type: image/png\r\nX-Robots-Tag: nofollow, {request.path[1:]}"
        request.send(head.encode() + b"\r\n\r\n")
        request.hang()

    site = web.site({"/robots.txt": "", "/*": headers_alone})
    for word in ("noindex", "noimageindex", "NoAI", "noimageai", "none"):
        assert await rig.verdict(site.url(f"/{word}"), kind=kind) == f"filtered {word.lower()}"


async def test_the_words_are_a_setting(web, start):
    rig = await start(opt_outs="NoArchive; nofollow")
    site = web.site({f"/{word}": tagged(png(), word) for word in ("noai", "nofollow", "noarchive")})
    found = [await rig.verdict(site.url(path)) for path in site.routes]
    assert found == ["FoundImage", "FoundImage", "filtered noarchive"]


async def test_a_change_of_the_header_alone_is_noticed(web, rig):
    tag = ""

    def page(request):
        if "if-none-match" in request.headers:
            return Reply(status=304, headers={"X-Robots-Tag": tag})
        return tagged(png() if tag == "noai" else "<p>", tag, ETag='"1"')

    site = web.site({"/": page})
    last = (await rig.fetch(site.url())).fetch
    for tag in ("noindex", "nofollow", ""):
        result = await rig.fetch(site.url(), etag=last.etag, last_hash=last.body_hash)
        last = result.fetch
        assert (verdict(result), last.directives) == ("RawPage", tag.split() or None)
    tag = "noai"
    assert await rig.verdict(site.url(), kind="image", etag='"1"') == "filtered noai"


@pytest.mark.parametrize("media_type", ["text/html", "image/png", "application/octet-stream", "text/plain"])
@pytest.mark.parametrize("top", ["<!DOCTYPE html>", "<!-- down -->\n<html>", "<?xml version='1.0'?><html>"])
async def test_a_page_in_place_of_an_image_is_no_opt_out(web, rig, media_type, top):
    def back_soon(request):
        if "if-none-match" in request.headers:
            return Reply(status=304, headers={"X-Robots-Tag": "noindex"})
        return tagged(f"{top}<h1>Back soon</h1><svg></svg>", "noindex", **{"Content-Type": media_type})

    site = web.site({"/a.png": back_soon})
    for etag in (None, '"1"'):
        result = await rig.fetch(site.url("/a.png"), kind="image", etag=etag)
        assert verdict(result) in ("filtered type", "filtered not_an_image")
        assert result.fetch.directives is None


@pytest.mark.parametrize("media_type", ["text/html", "application/octet-stream"])
async def test_a_mislabelled_image_still_opts_out(web, rig, media_type):
    site = web.site({"/a.png": tagged(png(), "noai", **{"Content-Type": media_type})})
    assert await rig.verdict(site.url("/a.png"), kind="image") == "filtered noai"


@pytest.mark.parametrize("kind", ["image", "page"])
async def test_the_opt_outs_of_an_error_do_not_count(web, rig, kind):
    expected = {403: "failed forbidden", 404: "gone not_found", 500: "failed server_error retry"}
    site = web.site({f"/{status}": Reply(png(), status, {"X-Robots-Tag": "none"}) for status in expected})
    for status, outcome in expected.items():
        result = await rig.fetch(site.url(f"/{status}"), kind=kind)
        assert (verdict(result), result.fetch.directives) == (outcome, None)
