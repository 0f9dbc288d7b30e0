import itertools
from collections import Counter

import pytest

from tests.e2e.hostile_web import CRAWL_DELAY, HostileWeb

DELAY = 0.01
PATIENCE = {"SHAPECRAWL_FETCH_TIMEOUT": "3", "SHAPECRAWL_RETRY_DELAY": "0.1"}


# Each of a trap's hundreds of pages waits for the one before, which is slow on a busy machine.
@pytest.mark.timeout(600)
@pytest.mark.parametrize("mode", ["embedded", "cluster"])
def test_one_crawl_survives_every_fault_and_accounts_for_every_url(mode, request, web):
    hostile, deployment = HostileWeb(web), request.getfixturevalue(mode)
    deployment.variables |= PATIENCE
    report = deployment.start().run("crawl", *hostile.seeds, "--delay", DELAY, timeout=500).stderr

    pages = {page["url"]: page for page in deployment.lines("export", "pages", "--all")}
    assert hostile.good_pages - {url for url, page in pages.items() if page["state"] == "fetched"} == set()
    assert {
        url for image in deployment.lines("export", "images") for url in image["urls"]
    } == hostile.good_images
    assert pages[hostile.greek]["title"] == "Ελλάδα"

    (status,) = deployment.lines("status", "--json")
    assert {host["host"] for host in status["parked_hosts"]} == hostile.parked
    assert all(f"{host} is parked" in report for host in hostile.parked)
    assert status["dead_letters"] == 0
    counted = Counter()
    for group in status["crawls"][0]["left_out"]:
        counted[group["reason"]] += group["urls"]
    assert Counter(hostile.left_out.values()) <= counted
    assert counted["trap"] and "" not in counted
    for url, page in pages.items():
        assert page["reason"] == hostile.left_out.get(url, page["reason"]), url
        assert page["state"] != "queued" or url.split("/")[2].split(":")[0] in hostile.parked, url

    asked = Counter(site.url(path) for site in web.sites for path in site.paths())
    assert hostile.never_asked & asked.keys() == set()
    assert {url: asked[url] for url in hostile.asked_once} == dict.fromkeys(hostile.asked_once, 1)
    assert max(len(trap.log) for trap in hostile.traps) < 300
    assert {host: min(gaps) for host, gaps in web.gaps().items() if gaps and min(gaps) < DELAY} == {}
    assert min(hostile.careful.gaps()[1:]) >= CRAWL_DELAY
    throttled = [pair for pair in itertools.pairwise(hostile.throttling.log) if pair[0].status in (429, 503)]
    assert [after.start - before.end >= 1 for before, after in throttled] == [True, True]
