import hashlib
import time
from importlib.metadata import version

import pytest

from shapecrawl_runtime.errors import Unavailable
from shapecrawl_schemas.records import Record
from tests.fetcher.rig import png, verdict
from tests.support.web import Reply, redirect


def typed(body, content_type):
    return Reply(body, headers={"Content-Type": content_type})


async def test_a_page_carries_its_task_and_how_the_request_went(web, start):
    rig = await start(contact="ops@example.org")
    headers = {"Content-Type": "text/html; charset=koi8-r", "ETag": '"1"', "Set-Cookie": "a=b"}
    headers["Cache-Control"] = "s-max-age=5, public, Max-Age=60"
    site = web.site({"/*": Reply(b"<p>\xf0", headers=headers), "/robots.txt": ""})
    rig.resolver.names["site.test"] = [site.host]
    url = f"http://site.test:{site.port}/a%2Fb|c?x=%7e&y=[1]"
    page = await rig.fetch(url, crawl="cats", visit=7)
    assert page.reference() == {"url": url, "crawl": "cats", "visit": 7, "revision": 0}
    assert (rig.records[0].key, rig.records[0].value) == (url.encode(), b"<p>\xf0")
    assert page.fetch.model_dump(exclude={"at", "seconds"}, exclude_none=True) == {
        "http_status": 200,
        "content_type": "text/html; charset=koi8-r",
        "size": 4,
        "body_hash": hashlib.sha256(b"<p>\xf0").hexdigest(),
        "etag": '"1"',
        "max_age": 60,
        "crawl_delay": 0,
    }
    await rig.fetch(url)
    assert site.log[-1].path == "/a%2Fb|c?x=%7e&y=[1]"
    assert site.log[-1].headers == {
        "host": f"site.test:{site.port}",
        "user-agent": f"shapecrawl/{version('shapecrawl')} (+ops@example.org)",
        "accept": "*/*",
        "accept-encoding": "gzip, deflate, br",
        "cookie": "a=b",
    }


async def test_an_image_is_probed_and_keyed_by_its_hash(web, rig):
    site = web.site({"/a.png": png()})
    image = await rig.fetch(site.url("/a.png"), kind="image", page=site.url(), text="a fox")
    assert (image.format, image.width, image.height) == ("png", 64, 48)
    assert (image.page, image.text) == (site.url(), "a fox")
    assert rig.records[0].key.decode() == image.sha256 == hashlib.sha256(png()).hexdigest()
    assert rig.records[0].value == png()


async def test_bodies_go_by_what_they_are(web, rig):
    cases = [
        ("page", typed(png(), "image/png"), "FoundImage"),
        ("page", typed(png(), "text/html"), "FoundImage"),
        ("page", typed("BMW and others", "text/html"), "RawPage"),
        ("page", typed("", "text/html"), "RawPage"),
        ("page", typed("\n<!DOCTYPE html>", ""), "RawPage"),
        ("page", typed("<p>", "Application/XHTML+XML"), "RawPage"),
        ("page", typed(b"PK\x03\x04", "application/octet-stream"), "filtered type"),
        ("page", typed("<p>", "text/plain"), "filtered type"),
        ("image", typed(png(), "application/octet-stream"), "FoundImage"),
        ("image", typed(png(32, 32), "image/jpeg"), "FoundImage"),
        ("image", typed(png(500, 31), "image/png"), "filtered too_small"),
        ("image", typed(png()[:20], "image/png"), "filtered bad_image"),
        ("image", typed("<p>Sorry", "text/html"), "filtered type"),
        ("image", typed("", "image/png"), "filtered type"),
        ("sitemap", typed("<urlset/>", "application/xml"), "RawPage"),
    ]
    site = web.site({f"/{n}": reply for n, (_, reply, _) in enumerate(cases)})
    found = [await rig.verdict(site.url(f"/{n}"), kind=kind) for n, (kind, _, _) in enumerate(cases)]
    assert found == [expected for _, _, expected in cases]


async def test_a_crawl_without_images_gets_none(web, rig):
    await rig.configure(images=False)
    site = web.site({"/a.png": png(), "/b": png(), "/c.png": png()})
    assert await rig.verdict(site.url("/a.png")) == "filtered type"
    assert await rig.verdict(site.url("/b")) == "filtered type"
    assert await rig.verdict(site.url("/c.png"), kind="image") == "filtered no_images"
    assert "/c.png" not in site.paths()


async def test_each_status_has_its_outcome(web, rig):
    expected = {
        204: "filtered empty",
        206: "failed bad_response",
        301: "failed bad_redirect",
        304: "failed bad_response",
        400: "failed client_error",
        403: "failed forbidden",
        404: "gone not_found",
        408: "failed client_error retry",
        410: "gone gone",
        429: "failed throttled retry",
        500: "failed server_error retry",
        501: "failed server_error",
        503: "failed throttled retry",
        999: "failed bad_response",
    }
    site = web.site({f"/{status}": Reply(status=status) for status in expected})
    for status, outcome in expected.items():
        result = await rig.fetch(site.url(f"/{status}"))
        assert (verdict(result), result.fetch.http_status, result.not_before) == (outcome, status, None)
    assert {record.key for record in rig.records} == {site.host.encode()}


async def test_a_redirect_is_reported_as_written_and_not_followed(web, rig):
    site = web.site({"/a/b": redirect("../κ?utm_source=x#top"), "/mail": redirect("mailto:a")})
    result = await rig.fetch(site.url("/a/b"))
    assert (result.outcome, result.location) == ("redirected", site.url("/%CE%BA?utm_source=x"))
    assert await rig.verdict(site.url("/mail")) == "failed bad_redirect"
    assert site.paths() == ["/robots.txt", "/a/b", "/mail"]


async def test_unchanged_by_validator_or_by_hash(web, rig, tmp_path):
    (tmp_path / "index.html").write_text("<p>")
    site = web.site(tmp_path)
    first = (await rig.fetch(site.url())).fetch
    again = await rig.fetch(site.url(), etag=first.etag, last_modified="then", last_hash=first.body_hash)
    assert (again.outcome, again.fetch.http_status) == ("unchanged", 304)
    assert (again.fetch.body_hash, again.fetch.last_modified) == (first.body_hash, "then")
    assert site.log[-1].headers["if-modified-since"] == "then"
    assert await rig.verdict(site.url(), last_hash=first.body_hash) == "unchanged same_hash"
    assert await rig.verdict(site.url(), last_hash="0" * 64, etag="é\r\nX: y") == "RawPage"


@pytest.mark.parametrize(
    ("value", "crawl"),
    [(b"\xef\xbb\xbf%b?utm_source=x#y\r\n", "default"), (b'{"url": "%b", "crawl": "cats"}', "cats")],
)
async def test_a_seed_is_passed_on_without_a_request(web, rig, value, crawl):
    site = web.site()
    await rig.bus.publish([Record("urls.todo", None, value % site.url("/a").encode())])
    [seed] = await rig.results(1)
    assert (seed.outcome, seed.url, seed.crawl, seed.visit) == ("discovered", site.url("/a"), crawl, None)
    assert seed.discovery.seed and seed.at == pytest.approx(time.time(), abs=60)
    assert rig.records[0].key == site.host.encode() and not site.log


async def test_a_seed_that_is_no_url_is_a_dead_letter(rig):
    await rig.bus.publish([Record("urls.todo", None, text) for text in (b"site.test", b"ftp://site.test/")])
    assert [letter.reason for letter in await rig.results(2)] == ["bad_record"] * 2


async def test_an_outage_of_the_bus_costs_the_site_no_second_request(web, rig, monkeypatch):
    site, publish, outages = web.site({"/": "<p>"}), rig.bus.publish, [Unavailable("down")]

    async def flaky(records, **options):
        if records[0].topic == "pages.raw" and outages:
            raise outages.pop()
        await publish(records, **options)

    monkeypatch.setattr(rig.bus, "publish", flaky)
    assert await rig.verdict(site.url()) == "RawPage"
    assert not outages and not web.repeats()


async def test_images_are_filtered_by_format_and_by_their_shorter_side(web, rig):
    site = web.site({"/wide.jpg": png(200, 50), "/big.png": png(51, 51)})
    await rig.configure(formats=["JPG"])
    assert await rig.verdict(site.url("/wide.jpg"), kind="image") == "filtered format"
    await rig.configure(formats=["gif", ".PNG"], max_size=50)
    assert await rig.verdict(site.url("/wide.jpg"), kind="image") == "FoundImage"
    assert await rig.verdict(site.url("/big.png"), kind="image") == "filtered too_big"
