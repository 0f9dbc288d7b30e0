"""A crawl behind a login and cookie checks, and a search for the secrets in all that it leaves behind."""

import base64
import gzip
import pickle
from contextlib import closing

import pytest
from pymongo import MongoClient

from shapecrawl_schemas.topics import TOPICS
from tests.e2e.test_consumers import Outsider
from tests.support.deployment import eventually
from tests.support.pictures import blob_png
from tests.support.web import Reply, redirect

BASIC = base64.b64encode(b"ada:hush-password").decode()


def checked(cookie, content, elsewhere):
    return lambda request: content if cookie in request.headers.get("cookie", "") else redirect(elsewhere)


def setting(cookie, back):
    return Reply(status=302, headers={"Location": back, "Set-Cookie": f"{cookie}; Path=/"})


def private_web(web):
    other = web.site(
        {"/c.png": checked("pass=hush", blob_png(3), "/gate"), "/gate": setting("pass=hush", "/c.png")}
    )
    routes = {
        "/": "<title>Herons</title><img src=a.png><img src=away.png><img src=broken.png><a href=one>one</a>"
        "<a href=bad>bad</a><a href=ping>ping</a>",
        "/a.png": Reply(blob_png(1), headers={"Set-Cookie": "session=hush-renewed"}),
        "/away.png": redirect(other.url("/c.png")),
        "/broken.png": blob_png(2)[:200],
        "/one": checked("seen=hush", "<title>One</title><img src=b.png>", "/two"),
        "/two": redirect("/three"),
        "/three": setting("seen=hush", "/one"),
        "/b.png": blob_png(4),
        "/bad": lambda request: request.send(
            b"HTTP/1.1 200 OK\r\nSet-Cookie: a=hush" + b"h" * 40_000 + b"\r\n\r\n"
        ),
        "/ping": lambda request: setting(f"n={len(site.log)}", "/pong"),
        "/pong": redirect("/ping"),
    }

    def answer(request):
        sent = request.headers
        if (sent.get("authorization"), sent.get("x-key")) != (f"Basic {BASIC}", "hush-key"):
            return Reply(status=401)
        assert "session=hush" in sent["cookie"]
        route = routes.get(request.path, Reply(status=404))
        return route(request) if callable(route) else route

    site = web.site({"/*": answer})
    return site, other


@pytest.mark.parametrize("mode", ["embedded", "cluster"])
def test_no_secret_lands_anywhere(request, web, tmp_path, mode):
    deployment, (site, other) = request.getfixturevalue(mode), private_web(web)
    crawl, file = ("crawl", site.url(), "--delay", 0), tmp_path / "logins.txt"
    if mode == "embedded":
        refused = deployment.run(*crawl, check=False)
        assert refused.returncode == 1 and "SHAPECRAWL_CREDENTIALS" in refused.stderr
    file.write_text(
        f"{site.origin}\nUser: ada\nPassword: hush-password\nX-Key: hush-key\nCookie: session=hush-first"
    )
    archive = deployment.folder / "warc"
    deployment.variables |= {"SHAPECRAWL_LOG_LEVEL": "debug", "SHAPECRAWL_WARC_FOLDER": str(archive)}
    deployment.variables |= {"SHAPECRAWL_CREDENTIALS": str(file), "SHAPECRAWL_WARC_FILE_SECONDS": "1"}
    if mode == "cluster":
        deployment.add("fetcher")
        # Only fetchers open it.
        deployment.variables["SHAPECRAWL_CREDENTIALS"] = str(tmp_path / "missing")
        deployment.start(names=["parser", "shaper", "indexer", "warc"])
    runs = [deployment.run(*crawl), deployment.run("why", site.url("/bad"))]
    assert "not valid HTTP" in runs[-1].stdout
    assert len(deployment.lines("export", "images", "--format", "jsonl")) == 3
    assert 2 <= site.paths().count("/ping") <= 4
    assert [(r.path, r.headers.get("referer"), r.headers.get("cookie")) for r in other.log[1:]] == [
        ("/c.png", site.url(), None),
        ("/gate", site.url(), None),
        ("/c.png", site.url(), "pass=hush"),
    ]
    assert not any({"authorization", "x-key"} & r.headers.keys() for r in other.log)

    def archived():
        return b"".join(gzip.decompress(path.read_bytes()) for path in archive.rglob("*.warc.gz"))

    eventually(lambda: site.url("/b.png").encode() in archived())
    places = {"archive": archived()}
    if mode == "embedded":
        runs.append(deployment.run("doctor"))
        assert f"has logins for {site.origin}" in runs[-1].stdout
    else:
        records = Outsider(deployment).read(*TOPICS)
        places["topics"] = pickle.dumps([(one.key(), one.value(), one.headers()) for one in records])
        with closing(MongoClient(deployment.variables["SHAPECRAWL_MONGO"])) as client:
            database = client[deployment.variables["SHAPECRAWL_DATABASE"]]
            places["store"] = pickle.dumps(
                [list(database[n].find()) for n in database.list_collection_names()]
            )
    places["output"] = "".join(done.stdout + done.stderr for done in runs).encode()
    places["files"] = b"".join(path.read_bytes() for path in deployment.folder.rglob("*") if path.is_file())
    for name, content in places.items():
        assert site.host.encode() in content, name
        assert b"hush" not in content and BASIC.encode() not in content, name


def test_a_revisit_by_a_new_fetcher_goes_round_again(web, embedded):
    routes = {
        "/": checked("seen=1", "<img src=a.png>", "/two"),
        "/two": redirect("/three"),
        "/a.png": blob_png(1),
    }
    site = web.site(routes | {"/three": setting("seen=1", "/")})
    embedded.run("crawl", site.url(), "--delay", 0)
    site.routes |= {"/": checked("seen=1", "<img src=a.png><img src=b.png>", "/two"), "/b.png": blob_png(2)}
    following = embedded.launch(
        "crawl", "--follow", "--min-revisit", 1, "--max-revisit", 2, "--budget", 12 * 86_400
    )
    eventually(lambda: "/b.png" in site.paths() or following.poll())
    assert "/b.png" in site.paths()
