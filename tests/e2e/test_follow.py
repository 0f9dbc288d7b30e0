"""`crawl --follow` against a site that changes while it is watched."""

import itertools
import time
from collections import Counter
from urllib.request import urlopen

import pytest

from scripts.servers import free_ports
from tests.support.deployment import eventually
from tests.support.pictures import blob_png
from tests.support.web import Reply

LIVELY = [f"/lively{n}" for n in range(3)]
STILL = [f"/still{n}" for n in range(3)]
TICKING = [f"/ticking{n}" for n in range(3)]


def word(number):
    return "".join(chr(ord("a") + int(digit)) for digit in str(number))


def changing_site(web):
    requests = itertools.count()

    def lively(request):
        return f"<p>Today's word is {word(int(time.time() / 1.5))}"

    def still(request):
        same = request.headers.get("if-none-match") == '"v1"'
        return Reply("" if same else f"<p>All about {request.path}", 304 if same else 200, {"ETag": '"v1"'})

    def ticking(request):
        n = next(requests)
        return (
            f"<p>All about {request.path}<p>Generated at {time.strftime('%Y-%m-%d %H:%M:%S')}"
            f'<input type="hidden" name="csrf" value="{n}"><div class="advert">Buy {word(n)}</div>'
        )

    routes = dict.fromkeys(LIVELY, lively) | dict.fromkeys(STILL, still) | dict.fromkeys(TICKING, ticking)
    routes |= {"/swapping": '<img src="/logo.png" alt="logo">', "/doomed": '<img src="/old.png" alt="relic">'}
    home = "".join(f'<a href="{path}">link</a>' for path in routes)
    return web.site({**routes, "/": home, "/logo.png": blob_png(1), "/old.png": blob_png(2)})


@pytest.mark.parametrize("mode", ["embedded", "cluster"])
def test_following_spends_its_visits_on_changes_and_keeps_search_current(mode, request, web):
    site, deployment, (port,) = changing_site(web), request.getfixturevalue(mode), free_ports(1)
    deployment.start()
    if deployment.clustered:
        port = next(service.port for service in deployment.services if service.name == "indexer")
    options = ("--delay", 0, "--budget", 12 * 86_400, "--min-revisit", 0.1, "--max-revisit", 4)
    own_metrics = {} if deployment.clustered else {"SHAPECRAWL_METRICS_PORT": str(port)}
    deployment.launch("crawl", site.url(), "--follow", *options, **own_metrics)

    def found(words):
        (answer,) = deployment.lines("search", "--text", words, "--json")
        return [result["sha256"] for result in answer["results"]]

    eventually(lambda: site.paths().count("/logo.png") > 1)
    records = len(deployment.lines("export", "pages", "--all"))
    (logo,), (_,) = eventually(lambda: found("logo")), eventually(lambda: found("relic"))
    site.routes |= {"/logo.png": blob_png(3), "/doomed": Reply(status=404)}
    eventually(lambda: found("logo") not in ([], [logo]) and not found("relic"))
    assert len(found("logo")) == 1

    eventually(lambda: len(site.log) > 220)
    lately = Counter(site.paths()[100:])
    assert min(lately[path] for path in LIVELY) > 1.5 * max(lately[path] for path in STILL + TICKING)
    assert {one.status for one in site.log[100:-1] if one.path in STILL} == {304}
    span = site.log[-1].start - site.log[100].start
    assert len(site.log) - 100 < 12 * (span + 1) * 1.1, "the budget was overspent"

    pages = {page["url"]: page for page in deployment.lines("export", "pages", "--all")}
    assert len(pages) == records
    assert {pages[site.url(path)]["changes"] for path in STILL + TICKING} == {0}
    assert pages[site.url("/doomed")]["state"] == "gone"
    (status,) = deployment.lines("status", "--json")
    assert 0 < status["crawls"][0]["revisits"]["changed_share"] < 1
    (story,) = deployment.lines("why", site.url(LIVELY[0]), "--json")
    (fate,) = story["crawls"]
    assert any(stretch["changed"] for stretch in fate["history"]) and fate["changes_a_day"] > 86_400 / 10
    with urlopen(f"http://127.0.0.1:{port}/metrics") as answer:
        assert 'shapecrawl_freshness_ratio{crawl="default"} 0.' in answer.read().decode()
