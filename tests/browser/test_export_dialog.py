"""What the page shows is what its export holds."""

import csv
import io
import json
import re
import zipfile

import pytest
from PIL import Image
from playwright.sync_api import expect

from scripts.browser import by_hand, draw, star_corners
from tests.browser.sample import PHONE, cards, expect_first


@pytest.fixture
def server(crawled_server):
    return crawled_server


def on_screen(page):
    expect(cards(page).first).to_be_visible()
    return cards(page).evaluate_all("(all) => all.map((card) => card.querySelector('a').href.slice(-64))")


def download(dialog, counted):
    expect(dialog.get_by_text(re.compile(f"^{counted} will be exported"))).to_be_visible()
    with dialog.page.expect_download() as started:
        dialog.get_by_role("link", name="Download").click()
    return started.value.path()


def pictures_in(path):
    """Each one's name and size by its hash, in the order of the listing."""
    with zipfile.ZipFile(path) as archive:
        rows = list(csv.DictReader(io.StringIO(archive.read("sources.csv").decode("utf-8-sig"))))
        assert [row["file"] for row in rows] == [name for name in archive.namelist() if ".csv" not in name]
        sizes = [
            None if ".svg" in row["file"] else Image.open(archive.open(row["file"])).size for row in rows
        ]
    return {row["sha256"]: (row["file"], size) for row, size in zip(rows, sizes, strict=True)}


def test_a_drawn_search_is_exported_as_shown_and_without_its_bad_result(visit):
    page = visit("/", refusals=(422,))
    draw(page, by_hand(star_corners()))
    expect_first(page, "Star.")
    first, bad, *rest = on_screen(page)
    cards(page).nth(1).get_by_role("button", name="Bad result").click()
    page.get_by_role("button", name="Export").click()
    dialog = page.get_by_role("dialog")
    assert list(pictures_in(download(dialog, f"{len(rest) + 1} pictures"))) == [first, *rest]
    dialog.get_by_label("What").select_option("best")
    exported = list(pictures_in(download(dialog, "24 pictures")))
    shown = on_screen(page)
    assert exported == shown and bad not in exported

    dialog.get_by_label("How many").fill("some")
    expect(dialog.get_by_role("alert")).to_contain_text("How many: Give a whole number.")
    expect(dialog.get_by_role("link", name="Download")).to_be_disabled()

    scores = [float(text.split()[1]) for text in cards(page).locator(".score").all_text_contents()]
    # Halfway between two scores as they are rounded on the screen.
    least = sorted(scores)[-4] - 0.005
    wanted = [sha256 for sha256, score in zip(shown, scores, strict=True) if score > least]
    dialog.get_by_label("What").select_option("score")
    dialog.get_by_role("textbox", name="Least score").fill(f"{least:.3f}")
    dialog.get_by_label("Save as").select_option("jsonl")
    lines = download(dialog, f"{len(wanted)} records").read_text().splitlines()
    assert [json.loads(line)["sha256"] for line in lines] == wanted


def test_ticks_gather_across_searches_and_what_is_left_out_is_told(visit):
    page = visit("/?text=trapezium&min_size=150", **PHONE)
    ticked = on_screen(page)
    cards(page).get_by_role("checkbox").check()
    page.goto("/?text=crescent")
    ticked.append(on_screen(page)[0])
    cards(page).first.get_by_role("checkbox").check()
    page.get_by_role("button", name="Export ticked").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Shrink").fill("64")
    pictures = pictures_in(download(dialog, "2 pictures"))
    assert list(pictures) == ticked
    assert pictures[ticked[0]] == ("toît 200.png", (64, 64))

    dialog.get_by_text("Licence, outline confidence and time").click()
    dialog.get_by_label("First seen until").fill("2020")
    expect(dialog).to_contain_text("Left out: 2 images that do not pass the filters.")
    expect(dialog.get_by_role("link", name="Download")).to_be_disabled()
    expect(page.locator("#results")).to_contain_text("No image was first seen before 2021-01-01")


def test_copies_are_one_picture_unless_all_are_wanted(visit):
    page = visit("/?text=trapezium")
    shown = on_screen(page)
    page.get_by_role("button", name="Export").click()
    dialog = page.get_by_role("dialog")
    assert list(pictures_in(download(dialog, "1 picture"))) == shown
    expect(dialog).to_contain_text("Left out: 1 copy of another image.")
    dialog.get_by_label("One picture for each group").uncheck()
    names = [name for name, _ in pictures_in(download(dialog, "2 pictures")).values()]
    assert sorted(names) == ["toît 120.png", "toît 200.png"]
