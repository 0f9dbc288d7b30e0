"""What the commands say of a site that blocks the crawler, or is ailing."""

import time

import pytest

from shapecrawl_runtime.settings import load_settings
from shapecrawl_store.factory import open_store
from shapecrawl_store.tables import HOSTS, TALLIES, URLS, HostRow, TallyRow, UrlRow, url_id
from tests.support.web import Reply, redirect

CHALLENGE = Reply("Just a moment", 403, {"cf-mitigated": "challenge"})
LOGIN = "<title>Sign in</title><form method=post><input name=user><input type=password name=pass></form>"


def test_a_blocked_crawl_fails_and_the_same_command_fetches_the_rest(operator, web):
    shell = operator
    site = web.site({"/": "".join(f"<a href=/p/{n}>on</a>" for n in range(40)), "/p/*": CHALLENGE})
    crawl = "crawl", site.url(), "--delay", 0
    assert f"{site.host} blocks the crawler, which left 40 pages" in shell(*crawl, status=1).stderr
    assert "blocked by a site" in shell("status").stdout
    assert "Its host blocks the crawler" in shell("why", site.url("/p/0")).stdout

    site.routes["/p/*"] = lambda request: f"Page {request.path}"
    assert "41 fetched, 0 queued" in shell(*crawl).stderr
    [status] = shell.documents("status", "--json")
    assert (status["troubled_hosts"], status["crawls"][0]["errors"]) == ([], 0)


@pytest.mark.parametrize(
    ("wall", "words"), [(CHALLENGE, "bot challenge"), (LOGIN, "login page")], ids=["challenge", "login"]
)
def test_a_seed_that_leads_to_a_wall_fails_every_time(shell, web, wall, words):
    site = web.site({"/": redirect("/login"), "/login": wall})
    for arguments in ([site.url()], [site.url()], []):
        assert words in shell("crawl", *arguments, "--delay", 0, status=1).stderr


async def test_an_outage_shows_between_holds_as_errors_and_not_as_fresh(shell, monkeypatch):
    monkeypatch.setenv("SHAPECRAWL_DATA", str(shell.folder / "data"))
    host, now = "127.0.0.9", time.time()

    def row(path, **fields):
        url = f"http://{host}/{path}"
        fields |= {"state": "fetched", "surveyed": True, "observed_at": now}
        return UrlRow(url_id("a", url), "a", url, host, 0, **fields)

    store = await open_store(load_settings(), write=True)
    doubted = row("bad", reason="images_missing", missing=True)
    await store.put(URLS, [row("good"), doubted, row("old.png", kind="image", unshown=True)])
    await store.put(TALLIES, [TallyRow("a/0", "a", {"page:fetched": 2, "page:fetched:images_missing": 1})])
    await store.put(HOSTS, [HostRow(host, 0, crawl_delay=90, ailing_since=now - 600)])
    await store.close()

    [crawl] = shell.documents("status", "--json")[0]["crawls"]
    assert (crawl["errors"], crawl["in_doubt"], crawl["troubled_hosts"][0]["kind"]) == (1, 1, "ailing")
    assert crawl["revisits"]["freshness"] == pytest.approx(0.5)
    assert f"{host} is ailing" in shell("status").stdout
    [listed] = shell.documents("host", "list", "--json")
    assert (listed["fetched"], listed["errors"], listed["hold"]) == (2, 1, None)
    told = shell("why", doubted.url).stdout
    assert all(words in told for words in ("without its images", "confirms", "Its host is ailing")), told
    assert "No page shows" in shell("why", f"http://{host}/old.png").stdout
    assert "still asks for 90 s" in shell("host", "slow", host, "off").stderr
