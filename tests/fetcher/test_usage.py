"""Content-Signal, Content-Usage and TDMRep, as the fetcher reads them."""

import json

import pytest

from shapecrawl_fetcher import fetch
from shapecrawl_fetcher.politeness.robots import Robots
from shapecrawl_fetcher.politeness.tdmrep import TdmRules
from tests.fetcher.rig import png, verdict
from tests.support.web import TDMREP, Reply, redirect

ALL = "User-agent: *\n"
PARTS = ALL + "Content-Usage: train-ai=n\nContent-Usage: /free/ train-ai=y\nContent-Usage: /*.gif$ search=n"


def tdmrep(*rules):
    return json.dumps([{"location": location, "tdm-reservation": value} for location, value in rules])


@pytest.fixture
async def rig(start):
    return await start(data_set_opt_outs="notrain,notdm")


@pytest.mark.parametrize(
    ("text", "path", "words"),
    [
        (ALL + "Content-Signal: search=yes,ai-train=no\nAllow: /", "/a", "notrain"),
        (ALL + "content-signal : Search = NO, ai-input=no # ai-train=no", "/a", "nosearch"),
        (ALL + "Content-Signal: ai-input=no, ai-train=none", "/a", ""),
        ("Content-Signal: ai-train=no\n" + ALL + "Allow: /", "/a", "notrain"),
        ("User-agent: other\nContent-Signal: search=no\n\n" + ALL + "Allow: /", "/a", ""),
        (ALL + "Content-Usage: train-ai=n\nUser-agent: shapecrawl\nContent-Usage: train-ai=y", "/a", ""),
        (ALL + "Content-Usage: train-ai=n\nContent-Usage: train-ai=y", "/a", "notrain"),
        (ALL + "Content-Usage: train-ai=n\nContent-Signal: /a ai-train=yes", "/a", "notrain"),
        (ALL + "Content-Usage: bots=n, search=y", "/a", "notrain"),
        (ALL + "Content-Usage: train-ai=y;search=n", "/a", ""),
        (ALL + "Content-Signal: search=yes;ai-train=no", "/a", "notrain"),
        (ALL + "Content-Usage: /café/\ttrain-ai=n", "/caf%c3%a9/a", "notrain"),
        (PARTS, "/a", "notrain"),
        (PARTS, "/free/a", ""),
        (PARTS, "/a.gif", "nosearch"),
        (PARTS, "/a.gif?b", "notrain"),
    ],
)
def test_preferences_in_robots_txt(text, path, words):
    assert Robots(text.encode()).usage.refusals("http://site.test" + path) == set(words.split())


@pytest.mark.parametrize(
    ("text", "reserved"),
    [
        (tdmrep(("/", 1), ("/a/b.jpg", 0)), True),
        (tdmrep(("/a/", 0), ("/", 1)), False),
        (tdmrep(("/%61/*.jpg$", "1")), True),
        (tdmrep(("/A/", 1), ("/a$", 1), ("/a/", 2)), False),
        ("\ufeff" + tdmrep(("/", 1)), True),
        (tdmrep(("/" + "*a" * 5000, 1)), False),
        ("<!doctype html>", False),
        ("[" * 100_000, False),
        ('[null, {"location": 1}]', False),
    ],
    ids=range(9),
)
def test_the_first_matching_rule_of_tdmrep_json_decides(text, reserved):
    assert TdmRules(text.encode()).reserves("http://site.test/a/b.jpg") == reserved


async def test_the_file_is_asked_for_once_and_politely_and_a_header_supersedes_it(web, rig):
    site = web.site(
        {
            TDMREP: redirect("/tdm.json"),
            "/tdm.json": tdmrep(("/own/", 1)),
            "/own/a": "<p>",
            "/own/b": Reply("<p>", headers={"TDM-Reservation": "0"}),
            "/c": Reply("<p>", headers={"TDM-Reservation": "1", "Content-Usage": "train-ai=n"}),
        }
    )
    said = [(await rig.fetch(site.url(p), delay=0.05)).fetch.directives for p in ("/own/a", "/own/b", "/c")]
    assert said == [["notdm"], None, ["notrain", "notdm"]]
    assert site.paths() == ["/robots.txt", TDMREP, "/tdm.json", "/own/a", "/own/b", "/c"]
    assert min(site.gaps()) >= 0.05


async def test_the_file_is_not_asked_for_in_vain(web, rig):
    barred = web.site({"/robots.txt": ALL + "Disallow: /.well-known/", "/": "<p>"})
    elsewhere = web.site({TDMREP: redirect(barred.url(TDMREP)), "/": "<p>"})
    assert [await rig.verdict(site.url()) for site in (barred, elsewhere)] == ["RawPage"] * 2
    await rig.configure(images=False)
    wordy = web.site({"/": "<p>"})
    assert await rig.verdict(wordy.url()) == "RawPage"
    assert not barred.tdmrep_log and not wordy.tdmrep_log


async def test_an_outage_of_the_file_lifts_no_reservation(web, rig, monkeypatch):
    monkeypatch.setattr(fetch, "ROBOTS_SECONDS", 0)
    site = web.site({TDMREP: tdmrep(("/", 1)), "/": "<p>"})
    for _ in range(2):
        assert (await rig.fetch(site.url())).fetch.directives == ["notdm"]
        site.routes[TDMREP] = Reply(status=500)
    assert site.paths().count(TDMREP) == 2


async def test_a_refusal_of_search_drops_an_image(web, rig):
    site = web.site({"/a.png": Reply(png(), headers={"Content-Signal": "search=no"})})
    assert await rig.verdict(site.url("/a.png"), kind="image") == "filtered nosearch"


async def test_a_reservation_that_comes_or_goes_is_news_even_after_a_304(web, rig, tmp_path, monkeypatch):
    monkeypatch.setattr(fetch, "ROBOTS_SECONDS", 0)
    (tmp_path / "a.png").write_bytes(png())
    site = web.site({"/a.png": tmp_path / "a.png"})
    first = (await rig.fetch(site.url("/a.png"), kind="image")).fetch
    held = {"kind": "image", "etag": first.etag, "last_hash": first.body_hash}
    for usage, stored, expected in [
        ("train-ai=n", None, ("FoundImage", ["notrain"])),
        ("train-ai=n", ["notrain"], ("unchanged not_modified", ["notrain"])),
        ("train-ai=y", ["notrain"], ("FoundImage", None)),
    ]:
        site.routes["/robots.txt"] = f"{ALL}Content-Usage: {usage}"
        result = await rig.fetch(site.url("/a.png"), reserved=stored, **held)
        assert (verdict(result), result.fetch.directives) == expected


async def test_a_vector_is_neither_too_small_nor_too_big(web, rig):
    drawing = '<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{0}"><circle r="9"/></svg>'
    site = web.site({f"/{side}.svg": drawing.format(side) for side in (16, 900, 50_000)})
    await rig.configure(min_size=32, max_size=500)
    for path in site.routes:
        assert await rig.verdict(site.url(path), kind="image") == "FoundImage"
