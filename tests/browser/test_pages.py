"""The crawl pages and what all pages share, on one server whose crawl was started from the form."""

import io
import re
import threading

import pytest
from PIL import Image
from playwright.sync_api import expect

from scripts.browser import WebServer, served
from tests.browser.sample import (
    IMAGES,
    PHONE,
    cards,
    write_hostile_site,
)
from tests.support.deployment import eventually


@pytest.fixture(scope="module")
def gate():
    """Holds the site back until the crawl has been seen running."""
    return threading.Event()


@pytest.fixture(scope="module")
def site(tmp_path_factory, gate):
    folder = tmp_path_factory.mktemp("site")
    write_hostile_site(folder)
    with served(folder, gate) as address:
        yield address


@pytest.fixture(scope="module")
def server(browser, tmp_path_factory):
    with WebServer(tmp_path_factory.mktemp("server")) as started:
        yield started


@pytest.fixture(scope="module", autouse=True)
def watched(browser, server, site, gate):
    """The page that started the crawl, left open until the crawl has ended."""
    page = browser.new_page(base_url=server.address)
    page.goto("/")
    expect(page.get_by_text("No images yet")).to_be_visible()
    page.get_by_role("link", name="Start a crawl").click()
    expect(page.get_by_text("No crawls yet")).to_be_visible()
    page.get_by_label("Seeds").fill(f"{site}\n\n{site}hostile.html\n")
    page.get_by_label("Topic", exact=True).fill("shapes")
    page.get_by_label("Name").fill("sample")
    page.get_by_label("Delay").fill("0,01")
    page.get_by_label("Most pages").fill("1,000")
    page.get_by_text("More limits").click()
    page.get_by_label("Images must match").select_option("off")
    page.get_by_role("button", name="Start crawl").click()
    expect(page.locator("#state")).to_have_text("Running")
    gate.set()
    expect(page.locator("#state")).to_have_text("Finished", timeout=120_000)
    eventually(
        lambda: len(page.request.get("/api/v1/search?text=shapes&limit=50").json()["results"]) >= IMAGES - 1
    )
    yield page
    page.close()


def figure(page, name):
    return page.locator(".figures div").filter(has_text=name).locator("dd")


def test_a_crawl_is_watched_to_its_end(watched, site):
    expect(watched.locator("#about")).to_contain_text("0.01 s between requests · At most 1,000 pages")
    expect(figure(watched, "Images")).to_have_text(str(IMAGES))
    expect(figure(watched, "Pages")).to_have_text("7")
    expect(watched.locator("#images a")).to_have_count(20)
    expect(watched.locator("#pages").get_by_role("link", name="Sky shapes")).to_have_attribute(
        "href", f"{site}sky.html"
    )
    expect(watched.locator("#hosts tbody tr")).to_contain_text("127.0.0.1")
    expect(watched.locator("#left-out")).to_contain_text("1 page refused")
    for chart in ("Harvest rate", "Freshness"):
        expect(watched.get_by_role("img", name=re.compile(rf"{chart}: .* \d+% now"))).to_be_visible()


def test_the_forms_errors_stand_beside_their_fields(visit, site):
    page = visit("/crawls", refusals=(400, 409, 422))
    seeds, pages, depth = map(page.get_by_label, ("Seeds", "Most pages", "Most links deep"))
    seeds.fill("ftp://127.0.0.1/")
    page.get_by_role("button", name="Start crawl").click()
    expect(seeds).to_have_accessible_description(re.compile("ftp"))
    expect(seeds).to_be_focused()
    seeds.fill(site)
    pages.fill("many")
    page.get_by_text("More limits").click()
    depth.fill("-1")
    page.get_by_text("More limits").click()
    page.get_by_role("button", name="Start crawl").click()
    expect(page.locator("[aria-invalid=true]")).to_have_count(2)
    expect(pages).to_have_value("many")
    expect(pages).to_have_accessible_description("Give a whole number.")
    expect(depth).to_be_visible()


def test_a_crawl_is_paused_resumed_stopped_and_deleted(visit, tmp_path):
    (tmp_path / "index.html").write_text('<a href="a">a</a> <a href="b">b</a>')
    with served(tmp_path) as slow_site:
        # The page may ask for the crawl once more while it is being deleted.
        page = visit("/crawls", refusals=(404,))
        page.get_by_label("Seeds").fill(slow_site)
        page.get_by_label("Delay").fill("20")
        page.get_by_role("button", name="Start crawl").click()
        expect(page.get_by_role("heading", level=1)).to_have_text("127.0.0.1")
        for action, state in (("Pause", "Paused"), ("Resume", "Running"), ("Stop", "Stopped")):
            page.locator("#controls").get_by_role("button", name=action).press("Enter")
            expect(page.locator("#state")).to_have_text(state)
            expect(page.locator("#controls :focus")).to_have_count(1)
        page.on("dialog", lambda question: question.accept())
        page.get_by_role("button", name="Delete").click()
        expect(page.get_by_role("article").get_by_role("heading")).to_have_text(["sample"])


def test_stored_images_are_reprocessed_from_a_crawls_page(visit):
    page = visit("/crawls/sample", refusals=(422,))
    work = page.get_by_role("region", name="Work on stored images")
    expect(work).to_contain_text(f"Kept for the models, which are off on this server: {IMAGES} jobs.")
    for task, outcome in (
        ("Best outlines, with models", "needs.* models"),
        ("Look for faces", f"Finished: {IMAGES} of {IMAGES} jobs done"),
    ):
        work.get_by_role("combobox").select_option(task)
        work.get_by_role("button", name="Reprocess").click()
        expect(work.get_by_role("status")).to_contain_text(re.compile(outcome))


def test_a_host_is_blocked_and_unblocked(visit):
    page = visit("/hosts")
    row = page.locator("tbody tr").first
    row.get_by_role("button", name="Block").click()
    expect(row.locator(".badge")).to_have_text("blocked")
    row.get_by_role("button", name="Unblock").click()
    expect(row.locator(".badge")).to_have_count(0)


def test_every_page_fits_a_phone_and_follows_its_colours(visit):
    page = visit("/?text=trapezium", **PHONE)
    image = cards(page).get_by_role("link").first.get_attribute("href")
    loaded = {
        "/": ".chip",
        "/?text=shapes": ".card",
        image: ".facts",
        "/crawls": ".figures",
        "/crawls/sample": ".chart",
        "/hosts": "tbody tr",
    }
    for path, content in loaded.items():
        page.goto(path)
        expect(page.locator(content).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 375, path
    shades = []
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        shades.append(Image.open(io.BytesIO(page.screenshot())).convert("L").resize((1, 1)).getpixel((0, 0)))
    assert shades[0] > 200 and shades[1] < 60
