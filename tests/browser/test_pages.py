"""The pages in Chromium, on one server whose crawl was started from the form."""

import io
import itertools
import json
import re
import threading
from html import escape

import pytest
from PIL import Image
from playwright.sync_api import expect

from scripts.browser import WebServer, by_hand, draw, on_pad, served, star_corners
from shapecrawl.sample_site import STAR_PATH, star_query, write_site
from shapecrawl.sample_site.drawing import paint, silhouette
from tests.support.deployment import eventually

HOSTILE_ALT = '<img src=x onerror="document.title=1"> trapezium ' + "W" * 150
HOSTILE_TITLE = "</title><script>document.title=2</script><b>shapes</b>"
IMAGES = 32
PHONE = {"viewport": {"width": 375, "height": 740}, "has_touch": True}


@pytest.fixture(scope="module")
def gate():
    """Holds the site back until the crawl has been seen running."""
    return threading.Event()


@pytest.fixture(scope="module")
def site(tmp_path_factory, gate):
    """The sample site, with a hostile page that shows one picture in two sizes."""
    folder = tmp_path_factory.mktemp("site")
    write_site(folder)
    for side in (200, 120):
        paint(silhouette([(0, 0), (3, 0), (9, 5), (-1, 5)], (), side), "#205060", "#fff").save(
            folder / f"{side}.png"
        )
    images = "".join(f'<img src="/{side}.png" alt="{escape(HOSTILE_ALT)}">' for side in (200, 120))
    (folder / "hostile.html").write_text(f"<title>{escape(HOSTILE_TITLE)}</title><p>Shapes</p>{images}")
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


def cards(page):
    return page.locator("#results:not([aria-busy]) .card")


def expect_first(page, name):
    expect(cards(page).first.locator(".name")).to_contain_text(name)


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


def test_a_drawn_star_finds_the_star_and_its_address_can_be_shared(visit, site):
    page = visit("/")
    draw(page, by_hand(star_corners()))
    expect_first(page, "Star.")
    expect(cards(page).first.locator(".outline")).to_be_visible()
    source = cards(page).first.locator(".source a")
    expect(source).to_have_attribute("href", f"{site}sky.html")
    expect(source).to_have_attribute("rel", "noopener noreferrer")

    shared = visit(page.url)
    expect(cards(shared).locator(".name")).to_have_text(cards(page).locator(".name").all_text_contents())
    expect(shared.locator("#pad .stroke")).to_be_visible()
    cards(shared).first.locator(".name").click()
    expect(shared.get_by_role("link", name=site + STAR_PATH[1:])).to_be_visible()
    expect(shared.get_by_role("link", name="sure")).to_contain_text(
        re.compile("backdrop|transparency|gradient")
    )


def test_a_star_may_be_drawn_in_five_crossing_lines(visit):
    page = visit("/")
    tips = star_corners()[::2]
    draw(page, by_hand([tips[2 * n % 5] for n in range(6)]))
    expect_first(page, "Star.")


def test_strokes_with_gaps_are_one_drawing_and_the_lack_of_models_is_told_once(visit):
    page = visit("/")
    notice = page.locator("#results .notice")
    for (x, y), (u, v) in itertools.pairwise(star_corners()):
        draw(page, [(x + (u - x) * share, y + (v - y) * share) for share in (0.08, 0.92)])
    expect_first(page, "Star.")
    expect(notice).to_contain_text("models")
    tinted, drawn = page.locator("#pad .understood").bounding_box(), on_pad(page, star_corners())
    assert (tinted["x"], tinted["y"]) == pytest.approx(tuple(map(min, zip(*drawn, strict=True))), abs=12)
    page.reload()
    expect(page.locator("#pad .stroke")).to_have_count(10)
    expect_first(page, "Star.")
    expect(notice).to_have_count(0)
    expect(page.get_by_label("Compare").locator("option")).to_have_text(
        ["The whole shape", "A part of a shape"]
    )


def test_a_finger_draws_in_two_strokes_and_undo_takes_back_one(visit):
    page = visit("/", **PHONE)
    touch = page.context.new_cdp_session(page)
    corners = star_corners()
    for stroke in (corners[:6], corners[:4:-1]):
        for step, (x, y) in enumerate(on_pad(page, stroke)):
            kind = "touchMove" if step else "touchStart"
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y}]})
        touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    expect(page.locator("#pad .stroke")).to_have_count(2)
    expect_first(page, "Star.")
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("#pad .stroke")).to_have_count(1)
    page.get_by_role("button", name="Clear").click()
    expect(page.get_by_role("heading", name="Keywords")).to_be_visible()


def test_a_part_shows_the_sections_that_matched(visit):
    page = visit("/")
    draw(page, star_corners()[:8])
    page.get_by_label("Compare").select_option("part")
    expect(cards(page).filter(has_text="Star.").locator(".section")).to_be_visible()


def test_the_keyboard_searches_and_history_goes_back_and_forth(visit):
    page = visit("/")
    page.get_by_role("button", name="Heart").press("Enter")
    expect_first(page, "Heart.")
    page.get_by_role("button", name="Clear").press("Space")
    page.get_by_role("searchbox").fill("crescent")
    page.keyboard.press("Enter")
    expect_first(page, "Moon.")
    page.go_back()
    page.go_back()
    expect_first(page, "Heart.")
    expect(page.get_by_role("searchbox")).to_have_value("")
    page.go_forward()
    expect(page.locator("#pad .stroke")).to_have_count(0)


@pytest.mark.parametrize("way", ["choose", "drop", "paste"])
def test_an_image_is_an_example(visit, tmp_path, way):
    star_query(file := tmp_path / "query.jpg")
    page = visit("/")
    expect(page.get_by_role("heading", name="Keywords")).to_be_visible()
    if way == "choose":
        with page.expect_file_chooser() as chooser:
            page.get_by_role("button", name="Choose image").click()
        chooser.value.set_files(file)
    else:
        hand_over = """([way, bytes]) => {
            const data = new DataTransfer();
            data.items.add(new File([new Uint8Array(bytes)], "query.jpg", {type: "image/jpeg"}));
            const Kind = way === "drop" ? DragEvent : ClipboardEvent;
            dispatchEvent(new Kind(way, {dataTransfer: data, clipboardData: data}));
        }"""
        page.evaluate(hand_over, [way, list(file.read_bytes())])
    expect_first(page, "Star.")
    expect(page.locator("#example .outline")).to_be_visible()


def test_marks_refine_and_results_lead_to_more(visit):
    page = visit("/")
    page.get_by_role("button", name="Circle").click()
    first = cards(page).first.locator(".name").text_content()
    page.get_by_role("button", name=f"Bad result: {first}").click()
    cards(page).nth(1).get_by_role("button", name="Good result").click()
    second = cards(page).nth(1).locator(".name").text_content()
    page.get_by_role("button", name="Refine").click()
    expect_first(page, second)
    page.reload()
    expect(page.locator("#marks")).to_contain_text("1 good, 1 bad")
    expect(page.get_by_role("button", name=f"Good result: {second}")).to_have_attribute(
        "aria-pressed", "true"
    )
    page.get_by_role("button", name="Clear marks").click()
    expect_first(page, first)
    cards(page).nth(1).get_by_role("link", name="More like this").click()
    expect(page).to_have_url(re.compile(r"/\?like=\w{64}$"))
    expect(page.locator("#example .outline")).to_be_visible()


def test_keywords_lead_to_results_that_are_paged_and_filtered(visit):
    page = visit("/")
    page.locator(".chip").first.click()
    expect(cards(page).first).to_be_visible()
    page.goto("/?text=shapes")
    expect(cards(page)).to_have_count(24)
    cards(page).first.get_by_role("button", name="Good result").click()
    page.get_by_role("link", name="Next").click()
    expect(page.locator("#marks")).to_contain_text("1 good, 0 bad")
    expect(page.get_by_role("status")).to_have_text(f"Results 25 to {IMAGES - 1}")
    page.get_by_text("Filters").first.click()
    page.get_by_label("Format").select_option("jpeg")
    expect(page.get_by_text("Nothing was found")).to_be_visible()
    expect(page).to_have_url(re.compile(r"/\?text=shapes&format=jpeg$"))


def test_an_export_holds_the_images_that_have_the_words_themselves(visit):
    page = visit("/?text=trapezium")
    page.get_by_text("Export").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="JSON Lines").click()
    assert sorted(json.loads(line)["width"] for line in download.value.path().read_text().splitlines()) == [
        120,
        200,
    ]


def test_hostile_words_stay_text(visit):
    page = visit("/?text=trapezium")
    expect(cards(page).locator(".name")).to_have_text([HOSTILE_ALT])
    cards(page).locator(".name").click()
    expect(page.get_by_role("heading", level=1)).to_have_text(HOSTILE_ALT)
    expect(page.get_by_text(HOSTILE_TITLE, exact=True)).to_be_visible()
    expect(page.locator("section").filter(has_text="Copies").get_by_role("link")).to_have_count(1)
    expect(page.locator("main :is(img, script, b)")).to_have_count(0)
    page.goto("/crawls/sample")
    expect(page.get_by_role("link", name=HOSTILE_TITLE)).to_be_visible()
    expect(page.locator("main :is(img, script, b)")).to_have_count(0)


def test_only_web_addresses_become_links(visit):
    addresses = [
        "HTTPS://a.example/",
        "javascript:alert(1)//https://",
        " data:text/html,x",
        "file:///a.png",
        "//a",
    ]
    tags = visit("/hosts").evaluate(
        "async (all) => all.map((await import('/static/common/dom.js')).outsideLink).map((n) => n.tagName)",
        addresses,
    )
    assert tags == ["A", "SPAN", "SPAN", "SPAN", "SPAN"]


def test_a_slow_answer_does_not_replace_a_newer_one(visit):
    page, held = visit("/"), []
    page.route(re.compile(r"/api/v1/search\?text=crescent"), lambda route: held.append(route))
    with page.expect_event("requestfailed", lambda request: "crescent" in request.url):
        for words in ("crescent", "chimney"):
            page.get_by_role("searchbox").fill(words)
            page.keyboard.press("Enter")
        expect_first(page, "House.")
        for route in held:
            route.continue_()
    expect_first(page, "House.")


def test_errors_name_their_cause_and_a_search_can_be_tried_again(visit):
    page = visit('/?text="unclosed', refusals=(400, 404, 415, 422, "ERR_INTERNET_DISCONNECTED"))
    expect(page.locator("#results").get_by_role("alert")).to_contain_text("quotation mark")
    page.get_by_label("Example image").set_input_files(
        {"name": "a.png", "mimeType": "image/png", "buffer": b"words"}
    )
    expect(page.locator("#query-error")).to_contain_text("image")
    page.context.set_offline(True)
    page.get_by_role("searchbox").fill("crescent")
    page.keyboard.press("Enter")
    expect(page.get_by_text("The server cannot be reached.")).to_be_visible()
    expect(page.get_by_role("button", name="Try again")).to_be_visible()
    page.context.set_offline(False)
    expect_first(page, "Moon.")
    for path in (f"/images/{'0' * 64}", "/crawls/missing"):
        page.goto(path)
        expect(page.get_by_text("Not found")).to_be_visible()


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
        page = visit("/crawls")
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
