import httpx
import pytest
from playwright.sync_api import expect

from scripts.browser import WebServer, chromium, served
from tests.browser.sample import IMAGES, write_hostile_site
from tests.support.deployment import eventually
from tests.support.servers import need_program

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    """Not for the session: while Playwright runs, no async test can."""
    with chromium(need_program("chromium")) as started:
        yield started


@pytest.fixture(scope="session")
def hostile_site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    write_hostile_site(folder)
    with served(folder) as address:
        yield address


@pytest.fixture(scope="module")
def crawled_server(tmp_path_factory, hostile_site):
    """Has that site as the crawl `sample`. Shared, so only for tests that change no image."""
    seeds = [hostile_site, f"{hostile_site}hostile.html"]
    with (
        WebServer(tmp_path_factory.mktemp("server")) as started,
        httpx.Client(base_url=f"{started.address}/api/v1/", timeout=60, trust_env=False) as api,
    ):
        api.post(
            "crawls", json={"name": "sample", "seeds": seeds, "settings": {"delay": 0}}
        ).raise_for_status()
        eventually(lambda: api.get("search?text=shapes").json().get("searched") == IMAGES)
        yield started


@pytest.fixture
def visit(browser, server):
    """Opens a path as a new visitor. No page may log an error, or ask anything of another origin."""
    contexts, faults = [], []

    def opened(path, refusals=(), **options):
        def on_console(message):
            expected = any(str(refusal) in message.text for refusal in refusals)
            if message.type == "error" and not (expected and message.text.startswith("Failed to load")):
                faults.append(f"{message.text} at {message.location['url']}")

        def on_request(request):
            if not request.url.removeprefix("blob:").startswith(f"{server.address}/"):
                faults.append(f"a request for {request.url}")

        contexts.append(context := browser.new_context(base_url=server.address, **options))
        context.on("console", on_console)
        context.on("request", on_request)
        context.on("weberror", lambda failure: faults.append(str(failure.error)))
        page = context.new_page()
        page.goto(path)
        return page

    yield opened
    for context in contexts:
        context.close()
    assert faults == []
