"""Two teams on one server, whose crawls `ours` and `theirs-1` have one image in common."""

import hashlib
import io
import json
import zipfile
from types import SimpleNamespace
from unittest import mock

import pytest
from fastapi import FastAPI
from fastapi.routing import APIRoute

from shapecrawl.modes.spool import Spool
from shapecrawl_control.access.tokens import new_token
from shapecrawl_control.jobs import read_jobs
from shapecrawl_control.requests import CrawlChange, Note
from shapecrawl_runtime.settings import load_settings
from shapecrawl_schemas.access import CrawlSet, Deed
from shapecrawl_schemas.crawls import Command
from shapecrawl_search.access.requests import check_request
from shapecrawl_search.access.store import Forbidden, LimitedStore
from shapecrawl_search.api.app import build_app
from shapecrawl_store.backends.sqlite import SqliteStore
from shapecrawl_store.interface import scan
from shapecrawl_store.tables import JOBS, LISTINGS, REMOVALS, Appearances, JobRow, ListingRow
from shapecrawl_store.tables.access import TOKENS
from tests.support.deployment import Deployment, eventually
from tests.support.pictures import blob_png
from tests.support.serving import answer, crawl_to_the_end, serving
from tests.support.web import Web

MAIN = "main-0123456789abcdef"
OURS, SHARED, LATER, UPLOADED = (blob_png(seed) for seed in range(1, 5))
THEIRS = SHARED + b"\n"
"""A copy of the shared image, so it would be folded into that one, and be listed on its page."""
LICENCE = "https://creativecommons.org/licenses/by-nd/4.0/"
WEBHOOK = "http://127.0.0.2:9/hook?key=hunter2"


def sha(data):
    return hashlib.sha256(data).hexdigest()


def bearing(token):
    return {"Authorization": f"Bearer {token}"}


def writer(deployment, name, crawls):
    """As `token add` does it, without the cost of starting the command."""
    token, request = new_token(name, "write", [crawls])
    waiting = Spool(deployment.folder / "data").put_request(request)
    eventually(lambda: not waiting.exists())
    return token


@pytest.fixture(scope="module")
def teams(tmp_path_factory):
    with Web() as web, Deployment(tmp_path_factory.mktemp("teams")) as deployment:
        page = "<title>Farm</title><img src=a.png alt=apple><img src=b.png alt=basket>"
        our_site = web.site({"/": page, "/a.png": OURS, "/b.png": SHARED})
        page = (
            f"<title>Zebra</title><a rel=license href={LICENCE}>Terms</a><a href=zebra-lost>More</a>"
            "<img src=zebra-1.png alt=zebra><img src=zebra-2.png alt='zebra quagga'>"
        )
        routes = {"/": page, "/zebra-1.png": THEIRS, "/zebra-2.png": SHARED, "/zebra-3.png": LATER}
        their_site = web.site(routes | {"/later": "<img src=zebra-3.png alt=zebra>"}, host="127.0.0.2")
        with serving(deployment, SHAPECRAWL_TOKEN=MAIN, SHAPECRAWL_LEAST_DELAY="0") as client:
            ours, theirs = writer(deployment, "us", "ours"), writer(deployment, "them", "theirs-*")
            client.headers.update(bearing(ours))
            crawl_to_the_end(client, "ours", our_site.url(), 2, faces=True)
            client.headers.update(bearing(theirs))
            crawl_to_the_end(client, "theirs-1", their_site.url(), 2, faces=True)
            watch = {"name": "zebras", "search": {"text": "zebra", "crawl": "theirs-1"}}
            answer(client.post("watches", json=watch), 201)
            seeds = [their_site.url("/later"), their_site.url("/dead?key=hunter2")]
            answer(client.patch("crawls/theirs-1", json={"seeds": seeds}))
            eventually(lambda: answer(client.get("watches/zebras/matches"))["matches"])
            eventually(lambda: answer(client.get("crawls/theirs-1"))["done"])
            eventually(lambda: not answer(client.post("passes/catch-up", json={}))["jobs"])
            del client.headers["Authorization"]
            yield SimpleNamespace(
                client=client, deployment=deployment, ours=ours, theirs=theirs, site=their_site
            )


def routes_of_the_app():
    """Not from the OpenAPI document, which leaves some out."""
    with mock.patch.object(
        FastAPI, "include_router", autospec=True, side_effect=FastAPI.include_router
    ) as spy:
        build_app(SimpleNamespace(settings=load_settings(), store=None))
    routes = [route for call in spy.call_args_list for route in call.args[1].routes]
    routes += [route for route in spy.call_args.args[0].routes if isinstance(route, APIRoute)]
    return {f"{method} {route.path.removeprefix('/api/v1/')}" for route in routes for method in route.methods}


def content_of(response):
    if response.content.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(response.content)) as archive:
            return b"".join(name.encode() + archive.read(name) for name in archive.namelist())
    return response.content


def test_no_route_tells_or_changes_anything_of_another_team(teams):
    """Each request goes out twice: with our token, and then with one that has the right."""
    client, covered = teams.client, set()
    secret, shared, host = sha(THEIRS), sha(SHARED), "127.0.0.2"
    traces = ["zebra", "quagga", "theirs", host, "by-nd", secret, sha(LATER), sha(UPLOADED)]

    def twice(route, path, status, shows="", rightful=teams.theirs, **request):
        method = route.split()[0]
        covered.add(route)
        ours = client.request(method, path, headers=bearing(teams.ours), **request)
        assert ours.status_code == status, (route, ours.text)
        # An error may repeat what was asked.
        asked = f"{path} {request}" if status >= 400 else ""
        told = content_of(ours).lower()
        assert [one for one in traces if one.encode() in told and one not in asked] == [], (route, told)
        right = client.request(method, path, headers=bearing(rightful), **request)
        assert right.is_success, (route, right.text)
        assert (shows.encode() if isinstance(shows, str) else shows) in content_of(right), route
        return ours, right

    def get(route, status, shows="", path=None, **params):
        path = path or route.format(sha256=secret, like=secret, name="theirs-1", host=host)
        return twice(f"GET {route}", path, status, shows, params=params)

    for params in ({"like": sha(SHARED)}, {"polygon": "0,0 9,0 5,8"}, {"format": "png"}):
        ours, _ = get("search", 200, secret, **params)
        assert ours.json()["searched"] == 2
    for by in ("colour", "texture", "part"):
        get("search", 200, "zebra", like=shared, by=by)
    get("search", 404, secret, like=secret)
    unknown = answer(client.get("search", params={"good": "0" * 64}, headers=bearing(teams.ours)))
    assert get("search", 200, secret, good=secret)[0].json() == unknown
    for params in (
        {"text": "quagga"},
        {"text": teams.site.url("/zebra-2.png")},
        {"host": host},
        {"licence": "cc-by-nd"},
        {"crawl": "theirs-1"},
    ):
        ours, theirs = (
            answer(client.get("search", params=params, headers=bearing(token)))
            for token in (teams.ours, teams.theirs)
        )
        assert (ours["total"], ours["searched"]) == (0, 0), params
        assert shared in json.dumps(theirs["results"]), params
    get("search", 200, '"suggestion":"quagga"', text="quaga")
    twice("POST search", "search", 200, "zebra", json={"like": shared, "good": [secret], "bad": [sha(LATER)]})
    twice("POST search/image", "search/image?by=copy", 200, "zebra", content=SHARED)
    twice("POST search/examples", "search/examples", 200, shared, content=SHARED)
    answer(client.post("search/examples", content=UPLOADED, headers=bearing(teams.theirs)))
    get("search/examples/{like}", 404, "thumbnail")
    get("search/examples/{like}", 404, "thumbnail", f"search/examples/{sha(UPLOADED)}")

    # Theirs first, so that their answers are in the cache.
    for route in ("images/keywords", "images/groups", "crawls", "hosts", "jobs"):
        answer(client.get(route, headers=bearing(teams.theirs)))
    assert get("images", 200, secret)[0].json()["total"] == 2
    assert get("images", 200, secret, crawl="theirs-1")[0].json()["total"] == 0
    assert "basket" in get("images/keywords", 200, "quagga")[0].text
    get("images/groups", 200, secret)
    get("images/{sha256}", 404, "zebra")
    ours, theirs = get("images/{sha256}", 200, "by-nd", f"images/{shared}")
    assert [copy["sha256"] for copy in theirs.json()["copies"]] == [secret]
    assert (ours.json()["text"], ours.json()["crawls"], "basket" in theirs.text) == (
        "basket",
        ["ours"],
        False,
    )
    get("images/{sha256}/thumbnail", 404, b"\xff\xd8")
    get("images/{sha256}/original", 404, THEIRS)
    twice("POST images", "images", 403, rightful=MAIN, content=blob_png(6))

    verdict = f"reviews/{secret}"
    twice("PUT reviews/{sha256}", verdict, 404, json={})
    twice("PUT reviews/{sha256}", f"reviews/{shared}", 403, rightful=MAIN, json={})
    assert get("reviews", 200, '"reviewed":2')[0].json()["reviewed"] == 1
    get("reviews/sample", 200, secret)

    exports = "exports/{records}.{extension}"
    for name in (
        "images.jsonl",
        "images.csv",
        "images.zip",
        "pages.csv",
        "broken-links.csv",
        "reviews.jsonl",
    ):
        get(exports, 200, "zebra", f"exports/{name}")
    assert get(exports, 200, shared, "exports/images.jsonl", text="quagga")[0].text == ""
    get(exports, 422, "zebra", "exports/images.jsonl", crawl="theirs-1")
    twice("POST exports", "exports", 200, '"count":2', json={"unique": True})
    plans = [
        answer(client.post("exports", json={"hashes": [secret]}, headers=bearing(token)))
        for token in (teams.ours, teams.theirs)
    ]
    assert [(plan["count"], len(plan["left_out"])) for plan in plans] == [(0, 1), (1, 0)]
    download = plans[1]["download"].removeprefix("/api/v1/")
    get("exports/downloads/{key}", 404, "zebra", download)
    get("exports/downloads/{key}/report", 404, '"count":1', f"{download}/report")
    twice("DELETE reviews/{sha256}", verdict, 404)

    assert [one["name"] for one in get("crawls", 200, "theirs-1")[0].json()["crawls"]] == ["ours"]
    get("crawls/{name}", 404, "theirs-1")
    get("crawls/{name}/pages", 404, "Zebra")
    get("crawls/{name}/urls", 404, host, count="seeds")
    get("crawls/{name}/history", 404, "fetched")
    assert get("hosts", 200, host)[0].json()["total"] == 1
    get("hosts", 200, host, crawl="theirs-1")
    client.post(f"hosts/{host}/block", headers=bearing(MAIN)).raise_for_status()
    get("hosts/{host}", 404, "blocked")
    covered.add("GET why")
    known, unknown, rightful = (
        answer(client.get("why", params={"url": url}, headers=bearing(token))) | {"url": ""}
        for url, token in (
            (teams.site.url(), teams.ours),
            ("http://127.0.0.3/", teams.ours),
            (teams.site.url(), teams.theirs),
        )
    )
    assert (known, rightful["crawls"][0]["crawl"]) == (unknown, "theirs-1")
    for action, body in (
        ("block", None),
        ("slow", {"delay": 0}),
        ("parallel", {"requests": 1}),
        ("unblock", None),
    ):
        twice(f"POST hosts/{{host}}/{action}", f"hosts/127.0.0.2/{action}", 403, rightful=MAIN, json=body)
    twice("PUT pause", "pause", 403, rightful=MAIN)
    get("pause", 200, "true")
    twice("DELETE pause", "pause", 403, rightful=MAIN)

    seeds = {"seeds": [teams.site.url()]}
    twice("POST crawls", "crawls", 403, json={"name": "theirs-2", **seeds, "settings": {"images": False}})
    twice("PATCH crawls/{name}", "crawls/theirs-1", 404, json={"settings": {"max_pages": 9}})
    twice("POST crawls/{name}/{action}", "crawls/theirs-2/stop", 404)
    twice(
        "DELETE crawls/{name}/seeds",
        "crawls/theirs-1/seeds",
        404,
        params={"url": teams.site.url("/dead?key=hunter2")},
    )
    twice("POST passes", "passes", 403, json={"name": "theirs-2", **seeds, "settings": {"images": False}})
    twice("POST passes/end", "passes/end", 422, host, json={"name": "theirs-1"})
    twice("POST passes/catch-up", "passes/catch-up", 200, json={})

    twice("POST reprocessings", "reprocessings", 403, rightful=MAIN, json={"faces": True})
    _, started = twice("POST reprocessings", "reprocessings", 422, json={"crawl": "theirs-1", "faces": True})
    get("reprocessings/{id}", 404, "theirs-1", f"reprocessings/{started.json()['id']}")
    get("jobs", 200, "jobs")

    get("watches", 200, "zebras")
    get("watches/{name}", 404, "zebra", "watches/zebras")
    get("watches/{name}/matches", 404, sha(LATER), "watches/zebras/matches")
    watch = {"name": "more", "search": {"text": "nothing", "crawl": "theirs-1"}, "webhook": WEBHOOK}
    twice("POST watches", "watches", 403, "whsec_", json=watch)
    twice("POST watches", "watches", 403, rightful=MAIN, json={"name": "any", "search": {"text": "nothing"}})
    taken = {"name": "zebras", "search": {"crawl": "ours"}}
    answer(client.post("watches", json=taken, headers=bearing(teams.ours)), 409)
    twice("DELETE watches/{name}", "watches/zebras", 404)

    twice("DELETE images/{sha256}", f"images/{secret}", 404)
    twice("DELETE images/{sha256}", f"images/{shared}", 403, rightful=MAIN)
    twice("DELETE crawls/{name}", "crawls/theirs-2", 404)
    assert "crawl.start" in get("audit", 200, "crawl.delete")[0].text
    get("audit", 200, "watch.remove", crawl="theirs-1")
    get("session", 200, "theirs-*")

    for method, path in (("GET", "standing"), ("POST", "questions"), ("GET", "snapshot")):
        covered.add(f"{method} indexes/{path}")
        count = {"method": "count_vectors", "space": "shape", "model": ""} if method == "POST" else None
        assert client.request(method, f"indexes/{path}", json=count, headers=bearing(MAIN)).is_success
        answer(client.request(method, f"indexes/{path}", json=count, headers=bearing(teams.ours)), 403)
    # The next test signs in and out.
    assert routes_of_the_app() == covered | {"POST session", "DELETE session"}


def test_a_revoked_token_and_its_sessions_end_and_the_log_tells_who_did_what(teams):
    client, run = teams.client, teams.deployment.run
    token = run("token", "add", "intern", "--crawl", "ours").stdout.strip()
    session = answer(client.post("session", json={"token": token}))
    assert (session["access"], session["name"], session["crawls"]) == ("read", "intern", ["ours"])
    assert [one["name"] for one in answer(client.get("crawls"))["crawls"]] == ["ours"]
    answer(client.get("crawls/theirs-1"), 404)
    answer(client.post("crawls/ours/pause"), 403)
    answer(client.get("audit"), 403)
    copied = dict(client.cookies)
    client.delete("session")
    answer(client.get("crawls", headers={"Cookie": "=".join(*copied.items())}), 401)

    client.post("session", json={"token": token})
    run("token", "revoke", "intern")
    answer(client.get("crawls"), 401)
    answer(client.get("crawls", headers=bearing(token)), 401)
    client.cookies.clear()
    assert [one["name"] for one in teams.deployment.lines("token", "list", "--json")] == ["them", "us"]

    log = teams.deployment.lines("audit", "--json")
    assert log == answer(client.get("audit?limit=200", headers=bearing(MAIN)))["entries"]
    told = [(one["who"] if one["via"] == "api" else "", one["action"], one["subject"]) for one in log]
    assert told[:2] == [("", "token.revoke", "intern"), ("", "token.add", "intern")]
    assert [one for one in told if one[0] == "us"] == [("us", "crawl.start", "ours")]
    assert ("them", "watch.add", "zebras") in told
    assert not any(secret in json.dumps(log) for secret in ("hunter2", "whsec_", "sct_"))
    for file in filter(lambda path: path.is_file(), teams.deployment.folder.rglob("*")):
        assert not any(one.encode() in file.read_bytes() for one in (token, teams.ours)), file


async def test_a_few_rows_are_found_among_many_of_others_and_only_their_jobs_count(tmp_path):
    hashes = sorted(sha(bytes(number)) for number in range(1200))
    ours, added = hashes[700::200], hashes[700]
    seen = {one: Appearances(crawls=["ours" if one in ours else "theirs"]) for one in hashes}
    seen[added].urls = ["file:///home/private.png"]
    store = await SqliteStore.open(tmp_path, write=True)
    try:
        await store.put(LISTINGS, [ListingRow(one, 0, True, seen[one], at) for at, one in enumerate(hashes)])
        failed = [JobRow(one, one, 0, "outlines", "shaper", "", 0, state="failed") for one in hashes]
        await store.put(JOBS, failed)
        limited = LimitedStore(store, CrawlSet.of(["ours"]))
        assert [row.id async for rows in scan(limited, LISTINGS, size=2) for row in rows] == ours
        oldest = await limited.find(LISTINGS, {"live": True}, order=["changed_at"], limit=2)
        assert [(row.id, row.appearances.urls) for row in oldest] == [(one, []) for one in ours[:2]]
        overview = await read_jobs(limited)
        assert [one.failed for one in overview.jobs] == [3]
        assert [(one.images, one.example) for one in overview.failures] == [(3, ours[0])]
    finally:
        await store.close()


async def test_what_has_no_rule_is_refused():
    crawls = CrawlSet.of(["_*", "ours"])
    for table in (TOKENS, REMOVALS):
        with pytest.raises(Forbidden):
            await LimitedStore(None, crawls).get(table, ["any"])
    for request in (
        Note(noted=Deed(action="any", crawl="ours")),
        CrawlChange(name="_all", state="paused"),
        CrawlChange(name="ours", bandwidth=1),
        Command(action="purge", subject="ours", at=0),
    ):
        with pytest.raises(Forbidden):
            await check_request(request, crawls, None)
