import pytest
from playwright.sync_api import expect

from scripts.browser import WebServer
from tests.support.deployment import Deployment

TOKEN, READ_TOKEN = "full-0123456789abcdef", "read-0123456789abcdef"


@pytest.fixture(scope="module")
def server(browser, tmp_path_factory):
    tokens = {"SHAPECRAWL_TOKEN": TOKEN, "SHAPECRAWL_READ_TOKEN": READ_TOKEN}
    with WebServer(tmp_path_factory.mktemp("server"), **tokens) as started:
        started.deployment = Deployment(started.folder)
        yield started


def sign_in(page, token):
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")


def test_the_token_decides_what_a_page_offers(visit, server):
    page = visit("/crawls", refusals=[401])
    sign_in(page, "a guess")
    expect(page.get_by_label("Token")).to_have_attribute("aria-invalid", "true")
    expect(page.get_by_role("heading", name="Crawls")).to_be_hidden()

    sign_in(page, READ_TOKEN)
    expect(page.get_by_text("No crawls yet")).to_be_visible()
    expect(page.get_by_text("Read only")).to_be_visible()
    expect(page.get_by_role("button", name="Start crawl")).to_be_hidden()

    page.get_by_role("button", name="Sign out").click()
    sign_in(page, TOKEN)
    expect(page.get_by_role("button", name="Start crawl")).to_be_visible()

    headers = {"Authorization": f"Bearer {TOKEN}"}
    assert page.request.put("/api/v1/pause", headers=headers).ok
    for_all = [page.get_by_role("button", name=name) for name in ("Resume everything", "Reprocess")]
    page.reload()
    for control in for_all:
        expect(control).to_be_visible()
    made = server.deployment.run("token", "add", "shop", "--role", "write", "--crawl", "shop-*")
    page.get_by_role("button", name="Sign out").click()
    sign_in(page, made.stdout.strip())
    expect(page.get_by_label("Name", exact=True)).to_have_attribute("placeholder", "shop-*")
    expect(page.get_by_text("Everything is paused.").first).to_be_visible()
    expect(page.get_by_role("heading", name="Work on stored images")).to_be_visible()
    for control in for_all:
        expect(control).to_be_hidden()

    page.context.clear_cookies()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
