"""The search page and an image's page, in Chromium."""

import itertools
import re

import pytest
from playwright.sync_api import expect

from scripts.browser import by_hand, draw, on_pad, star_corners
from shapecrawl.sample_site import STAR_PATH, star_query
from tests.browser.sample import (
    HOSTILE_ALT,
    HOSTILE_TITLE,
    IMAGES,
    PHONE,
    cards,
    expect_first,
)


@pytest.fixture
def server(crawled_server):
    return crawled_server


def test_a_drawn_star_finds_the_star_and_its_address_can_be_shared(visit, hostile_site):
    page = visit("/")
    draw(page, by_hand(star_corners()))
    expect_first(page, "Star.")
    expect(cards(page).first.locator(".outline")).to_be_visible()
    source = cards(page).first.locator(".source a")
    expect(source).to_have_attribute("href", f"{hostile_site}sky.html")
    expect(source).to_have_attribute("rel", "noopener noreferrer")

    shared = visit(page.url)
    expect(cards(shared).locator(".name")).to_have_text(cards(page).locator(".name").all_text_contents())
    expect(shared.locator("#pad .stroke")).to_be_visible()
    cards(shared).first.locator(".name").click()
    expect(shared.get_by_role("link", name=hostile_site + STAR_PATH[1:])).to_be_visible()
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
    expect(page.get_by_role("link", name="Crawl for more")).to_have_attribute(
        "href", re.compile(r"good=\w{64}")
    )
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
    expect(page.locator("#status")).to_have_text(f"Results 25 to {IMAGES - 1} of {IMAGES - 1}")
    page.get_by_text("Filters").first.click()
    page.get_by_label("Format").select_option("jpeg")
    expect(page.get_by_text("Nothing was found")).to_be_visible()
    expect(page).to_have_url(re.compile(r"/\?text=shapes&format=jpeg$"))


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


def test_errors_name_their_cause_and_the_pages_recover_by_themselves(visit):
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
    image = re.compile(r"/api/v1/images/\w{64}$")
    page.route(image, lambda route: route.abort("internetdisconnected"), times=1)
    with page.expect_event("requestfailed", lambda request: bool(image.search(request.url))):
        cards(page).first.locator(".name").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Moon.")
    for path in (f"/images/{'0' * 64}", "/crawls/missing"):
        page.goto(path)
        expect(page.get_by_text("Not found")).to_be_visible()


def test_an_empty_result_names_its_cause_and_leads_on(visit):
    page = visit("/?text=cresent&min_size=10")
    expect(page.locator("#results")).to_contain_text("No image has the word “cresent”.")
    page.get_by_role("link", name="Did you mean “crescent”?").click()
    expect_first(page, "Moon.")
    page.goto("/?text=crescent&min_size=10&format=tiff")
    expect(page.locator("#results")).to_contain_text("No image has the format tiff.")
    page.get_by_role("link", name="Remove the filter “Format”").click()
    expect(page).to_have_url(re.compile(r"text=crescent&min_size=10$"))
    expect_first(page, "Moon.")
    page.goto("/?text=crescent&offset=48")
    page.get_by_role("link", name="Go to the first page").click()
    expect_first(page, "Moon.")


def test_marks_do_not_steer_a_search_for_other_words(visit):
    page = visit("/?text=trapezium")
    cards(page).first.get_by_role("button", name="Bad result").click()
    page.get_by_role("button", name="Refine").click()
    expect(page.locator("#results")).to_contain_text("Every result is marked bad")
    page.get_by_role("searchbox").fill("shapes")
    page.keyboard.press("Enter")
    expect(page.locator("#status")).to_have_text(f"Results 1 to 24 of {IMAGES - 1}")
    expect(page).to_have_url(re.compile(r"/\?text=shapes$"))
    expect(page.locator("#marks")).to_be_hidden()


def test_errors_speak_of_what_the_page_shows(visit):
    page = visit("/?min_size=big", refusals=(404, 422))
    alert = page.locator("#results").get_by_role("alert")
    expect(alert.locator("p")).to_have_text("Least size: Give a whole number.")
    for path, told in (
        ("/?like=abc", "address has an example that cannot be used"),
        (f"/?like={'0' * 64}", "Choose the image again"),
        ("/?polygon=0,0+9,0+5,8&by=words", "the choice under Compare"),
    ):
        page.goto(path)
        expect(alert).to_contain_text(told)
    page.goto("/images/abc")
    expect(page.get_by_text("This address names no image")).to_be_visible()


def test_a_file_is_shown_and_downloaded_by_its_own_name(visit):
    page = visit("/?text=trapezium&min_size=150")
    cards(page).locator(".name").click()
    expect(page.get_by_role("link", name="/toît 200.png")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the original").click()
    assert download.value.suggested_filename == "toît 200.png"


def test_on_a_phone_results_come_into_view_but_not_between_strokes(visit):
    page = visit("/", **PHONE)
    draw(page, star_corners())
    expect_first(page, "Star.")
    assert page.evaluate("scrollY") == 0
    page.locator("#to-results").click()
    expect(cards(page).first).to_be_in_viewport(ratio=1)
    page.get_by_role("button", name="Clear").click()
    page.get_by_role("searchbox").fill("crescent")
    page.keyboard.press("Enter")
    expect_first(page, "Moon.")
    expect(cards(page).first).to_be_in_viewport(ratio=1)
    expect(page.locator("#to-results")).to_be_hidden()


def test_the_search_on_the_screen_can_be_watched(visit):
    page = visit("/")
    page.get_by_role("button", name="Heart").click()
    page.get_by_role("button", name="Watch this search").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Name").fill("hearts")
    dialog.get_by_role("button", name="Watch").click()
    expect(dialog.get_by_role("heading")).to_have_text("Watching as hearts")
