"""The search page with the real models, on pictures whose names say nothing."""

import os
import re
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from scripts.browser import WebServer, by_hand, draw, star_corners
from shapecrawl.sample_site import STAR_PATH, write_site
from tests.support.web import Web

PICTURES = 6


@pytest.fixture(scope="module")
def server(browser, models, tmp_path_factory):
    """The star is 0.png."""
    site, pictures = tmp_path_factory.mktemp("site"), tmp_path_factory.mktemp("pictures")
    write_site(site)
    star = site / STAR_PATH[1:]
    others = sorted(set(star.parent.glob("*.png")) - {star})
    for number, file in enumerate([star, *others][:PICTURES]):
        file.rename(pictures / f"{number}.png")
    unstarted = WebServer(tmp_path_factory.mktemp("server"), **models)
    command = [sys.executable, "-m", "shapecrawl", "add", pictures]
    subprocess.run(command, env=os.environ | unstarted.variables, check=True, timeout=300)
    with unstarted as started:
        yield started


def test_a_drawing_is_named_and_words_and_examples_go_by_meaning(visit):
    page = visit("/")
    first = page.locator("#results:not([aria-busy]) .card").first
    star = re.compile(r"/0\.png$")
    draw(page, by_hand(star_corners()))
    expect(first.locator(".source span")).to_have_attribute("title", star, timeout=180_000)
    expect(page.locator("#results .notice")).to_have_count(0)

    page.get_by_role("group", name="Taken for").get_by_role("link", name="star", exact=True).click()
    expect(page).to_have_url(re.compile(r"/\?text=star$"))
    expect(first.locator(".source span")).to_have_attribute("title", star)
    page.get_by_label("Compare").select_option("Words only")
    expect(page.get_by_text("Nothing was found")).to_be_visible()
    page.get_by_label("Compare").select_option("meaning")

    first.get_by_role("link", name="More like this").click()
    expect(page).to_have_url(re.compile(r"/\?like=\w{64}&by=meaning$"))
    expect(first).to_be_visible()
    expect(page.get_by_label("Compare")).to_have_value("meaning")

    page.get_by_role("link", name="Crawl for more like this").click()
    expect(page.get_by_text("like the example of your search")).to_be_visible()
    with Web() as web:
        page.get_by_label("Seeds").fill(web.site({"/": "Nothing to see."}).url())
        page.get_by_role("button", name="Start crawl").click()
        expect(page).to_have_url(re.compile(r"/crawls/.+"), timeout=60_000)
        expect(page.locator("#about")).to_contain_text("Like: an image")
        expect(page.locator("#pages-title")).to_have_text("Pages")
    page.get_by_role("link", name="Crawls").first.click()
    expect(page.get_by_text("Like: an image")).to_be_visible()
