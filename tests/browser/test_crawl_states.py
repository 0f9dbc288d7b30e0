"""What the crawl pages say when a crawl fails or waits, embedded and in a cluster."""

import contextlib
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from scripts.browser import WebServer
from tests.support.deployment import Deployment
from tests.support.web import Reply, Web


@pytest.fixture(params=["embedded", "cluster"])
def server(request, tmp_path):
    with contextlib.ExitStack() as running:
        variables = {}
        if request.param == "cluster":
            variables = request.getfixturevalue("cluster_env")
            cluster = running.enter_context(Deployment(tmp_path, variables))
            # In a thread, since Playwright takes up this one's event loop.
            with ThreadPoolExecutor(1) as thread:
                thread.submit(cluster.start, names=["fetcher", "parser", "indexer"]).result()
        yield running.enter_context(WebServer(tmp_path / "server", **variables))


def start(page, name, seed, most_pages=""):
    page.goto("/crawls")
    for label, text in {"Seeds": seed, "Name": name, "Delay": "0", "Most pages": most_pages}.items():
        page.locator("#new-crawl").get_by_label(label).fill(text)
    page.get_by_role("button", name="Start crawl").click()
    expect(page.get_by_role("heading", level=1)).to_have_text(name)


def press(page, name, within="body"):
    page.locator(within).get_by_role("button", name=re.compile(f"^{name}")).click()


def test_a_crawl_that_fails_or_waits_says_so_and_can_be_helped(visit, server):
    """One story, since a cluster is dear to start."""
    page = visit("/crawls", refusals=("ERR_CONNECTION", "ERR_EMPTY_RESPONSE"))
    with Web() as web:
        _fail_and_reach_a_limit(page, web)
        _wait_for_a_host(page, web)
    _pause_everything(page)
    if not server.variables["SHAPECRAWL_KAFKA"]:
        _outlast_an_outage(page, server)


def _fail_and_reach_a_limit(page, web):
    state, obstacles = page.locator("#state"), page.locator("#obstacles")
    site = web.site({"/p/*": lambda request: f"Page {request.path}"}, host="127.0.0.21")
    seed = site.url("/my%20album.html")
    start(page, "album", site.url("/my album.html"), most_pages="2")
    expect(state).to_have_text("Failed")
    expect(obstacles).to_contain_text(re.compile(f"{seed} failed: .*404.*Check the address"))
    expect(page.locator("#seed-list a")).to_have_text([seed])
    page.get_by_role("link", name="Errors: 1").click()
    expect(page.get_by_role("link", name=seed)).to_be_visible()
    page.get_by_role("link", name=seed).click()
    expect(page.get_by_role("region", name="album")).to_contain_text("It is a seed.")
    page.get_by_role("link", name="album", exact=True).click()

    site.routes["/my album.html"] = "".join(f"<a href=/p/{n}>on</a>" for n in range(4))
    press(page, "Try again")
    expect(state).to_have_text("Held at its page limit")
    expect(obstacles).to_contain_text(re.compile(r"“Most pages” is reached: \d addresses"))
    page.get_by_role("link", name="Raise the limit").click()
    expect(page.get_by_label("Most pages")).to_be_focused()
    expect(page.get_by_label("Most pages")).to_have_value("2")
    page.get_by_label("Most pages").fill("10")
    press(page, "Save changes")
    expect(state).to_have_text("Finished")
    expect(page.get_by_role("link", name="Pages: 5")).to_be_visible()
    expect(obstacles).to_be_empty()

    page.get_by_label("Add seeds").fill(site.url("/lost"))
    press(page, "Save changes")
    expect(state).to_have_text("Ended without some seeds")
    expect(page.get_by_label("Add seeds")).to_have_value("")
    press(page, "Remove the seed")
    expect(state).to_have_text("Finished")
    expect(page.locator("#seed-list a")).to_have_text([seed])


def _wait_for_a_host(page, web):
    obstacles, hosts = page.locator("#obstacles"), page.locator("#hosts")
    site = web.site({"/": Reply(status=429, headers={"Retry-After": "7200"})}, host="127.0.0.22")
    start(page, "busy", site.url())
    expect(obstacles).to_contain_text(re.compile(f"Waiting for {site.host} until .*asked us to slow down"))
    expect(page.locator("#state")).to_have_text("Waiting")
    page.once("dialog", lambda question: question.accept("30"))
    press(page, "Slow", "#hosts")
    expect(hosts.locator("tbody")).to_contain_text("slowed to 30 s")
    press(page, "Undo slow", "#hosts")
    expect(hosts.locator("tbody")).not_to_contain_text("slowed")

    press(page, "Block", "#hosts")
    expect(obstacles).to_contain_text("an operator has blocked it")
    expect(page.locator("#state")).to_have_text("Waiting")
    press(page, "Unblock", "#obstacles")
    expect(page.locator("#outcome")).to_contain_text("The site’s own wait still holds until")
    expect(obstacles).to_contain_text("asked us to slow down")
    assert site.paths().count("/") == 1


def _pause_everything(page):
    notice = page.get_by_text("Everything is paused.")
    assert page.request.put("/api/v1/pause").ok
    for path in ("/", "/hosts", "/review", "/why", "/crawls/busy", "/crawls"):
        page.goto(path)
        expect(notice).to_be_visible()
    press(page, "Resume everything")
    expect(notice).to_be_hidden()


def _outlast_an_outage(page, server):
    page.goto("/?text=otters")
    expect(page.locator("#results .state:not(.loading)")).to_be_visible()
    watching = page.context.new_page()
    watching.goto("/crawls/album")
    expect(watching.locator("#state")).not_to_be_empty()
    server.kill()
    page.get_by_role("searchbox").fill("voles")
    page.get_by_role("searchbox").press("Enter")
    complaints = [one.get_by_text("The server cannot be reached.").first for one in (page, watching)]
    for complaint in complaints:
        expect(complaint).to_be_visible()
    server.start()
    for complaint in complaints:
        expect(complaint).to_be_hidden()
