import gzip

import pytest

from tests.fetcher.rig import png, verdict
from tests.support.web import Reply

XML = b'<?xml version="1.0"?><urlset/>'


def typed(body, content_type):
    return Reply(body, headers={"Content-Type": content_type})


async def test_the_sitemaps_of_robots_txt_are_named_when_asked(web, rig):
    rules = "Sitemap: /a.xml # b\nUser-agent: *\nDisallow: /no\nSITEMAP:http://b.test/é\nSitemap: ftp://c\nSitemap:"
    site = web.site({"/robots.txt": rules, "/": "<p>"})
    assert (await rig.fetch(site.url())).fetch.sitemaps is None
    for path in ("/", "/missing", "/no"):
        result = await rig.fetch(site.url(path), ask_sitemaps=True)
        assert result.fetch.sitemaps == [site.url("/a.xml"), "http://b.test/%C3%A9"]
    assert (await rig.fetch(web.site().url(), ask_sitemaps=True)).fetch.sitemaps == []


async def test_a_long_list_fits_beside_the_largest_body(web, start):
    rig = await start(max_record_bytes=2**20)
    rules = "".join(f"Sitemap: /{n}.xml\n" for n in range(9000))
    site = web.site({"/robots.txt": rules, "/*": b"a" * rig.settings.max_body_bytes})
    page = await rig.fetch(site.url("/" + "a" * 4000), ask_sitemaps=True)
    assert len(page.fetch.sitemaps) > 800 and rig.records[0].size < 2**20


async def test_a_sitemap_is_passed_on_as_it_is_under_any_type(web, rig):
    site = web.site()
    for body in (XML, b"http://a.test/\n", b"<rss/>", gzip.compress(XML), "<feed/>".encode("utf-16")):
        for content_type in ("text/html", "image/png", "application/x-gzip", ""):
            site.routes["/s"] = typed(body, content_type)
            assert (await rig.fetch(site.url("/s"), kind="sitemap")).kind == "sitemap"
            assert rig.records[-1].value == body
    site.routes["/s"] = png()
    assert await rig.verdict(site.url("/s"), kind="sitemap") == "filtered type"


async def test_a_seed_may_be_a_sitemap_or_a_feed_but_a_link_may_not(web, rig):
    site = web.site()
    for reply in (
        typed(XML, "text/xml"),
        typed(XML, "text/plain"),
        typed("<rss/>", "application/rss+xml"),
        typed("<feed/>", "application/atom+xml"),
        typed(gzip.compress(XML), "application/gzip"),
        typed(gzip.compress(XML), "application/octet-stream"),
    ):
        site.routes["/s"] = reply
        assert await rig.verdict(site.url("/s")) == "RawPage"
        assert await rig.verdict(site.url("/s"), page=site.url()) == "filtered type"


@pytest.mark.parametrize(("kind", "coding"), [("sitemap", "gzip"), ("page", "identity")])
async def test_a_sitemap_too_large_for_a_record_goes_on_as_gzip(web, rig, kind, coding):
    body = XML.ljust(50 * 2**20)
    site = web.site()
    for text, expected in ((body + b" ", "filtered too_large"), (body, "RawPage")):
        sent = gzip.compress(text, 1) if coding == "gzip" else text
        site.routes["/s"] = Reply(sent, headers={"Content-Type": "text/xml", "Content-Encoding": coding})
        assert verdict(await rig.fetch(site.url("/s"), kind=kind)) == expected
    intact = gzip.decompress(rig.records[-1].value) == body
    assert intact
