import pytest
from playwright.sync_api import expect

from scripts.browser import WebServer

TOKEN, READ_TOKEN = "full-0123456789abcdef", "read-0123456789abcdef"


@pytest.fixture(scope="module")
def server(browser, tmp_path_factory):
    tokens = {"SHAPECRAWL_TOKEN": TOKEN, "SHAPECRAWL_READ_TOKEN": READ_TOKEN}
    with WebServer(tmp_path_factory.mktemp("server"), **tokens) as started:
        yield started


def sign_in(page, token):
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")


def test_the_token_decides_what_a_page_offers(visit):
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

    page.context.clear_cookies()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
