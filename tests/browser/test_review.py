import json
import os
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from scripts.browser import WebServer
from tests.support.deployment import eventually
from tests.support.faces import family_album


@pytest.fixture(scope="module")
def server(tmp_path_factory, test_data):
    album = tmp_path_factory.mktemp("album")
    for name, data in family_album(test_data).items():
        (album / name).write_bytes(data)
    with WebServer(tmp_path_factory.mktemp("server")) as started:
        command = [sys.executable, "-m", "shapecrawl", "add", "--faces", "--outlines", "fast", album]
        subprocess.run(command, env=os.environ | started.variables, check=True, timeout=120)
        yield started


def opened(visit, path):
    page = visit("/hosts")
    eventually(lambda: page.request.get("/api/v1/reviews").json()["examined"] == 3)
    page.goto(path)
    return page


def test_a_reviewer_marks_by_keyboard_and_gets_precision_and_recall(visit):
    page = opened(visit, "/review")
    place, accuracy, press = page.locator("#place"), page.get_by_label("Accuracy"), page.keyboard.press

    expect(place).to_contain_text("Image 1 of 3")
    press("2")
    expect(page.get_by_role("button", name="2: no face")).to_be_visible()
    press("Enter")
    expect(place).to_have_text("Image 2 of 3 · Nothing found")
    for key in ("m", "m", "Delete", "ArrowRight", "+", "Enter"):
        press(key)
    expect(place).to_contain_text("Image 3 of 3")
    sheet = page.locator("#sheet").bounding_box()
    x, y = sheet["x"] + sheet["width"] / 2, sheet["y"] + 20
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 40, y + 40)
    page.mouse.up()
    press("Enter")
    expect(place).to_contain_text("That was the last one")

    for _ in range(2):
        expect(accuracy).to_contain_text("From 3 of 3 images: 4 right, 1 wrong, 2 missed")
        expect(accuracy.get_by_role("definition")).to_have_text(["80%", "67%"])
        page.reload()
    expect(page.get_by_role("button", name="2: no face")).to_be_visible()

    link = page.get_by_role("link", name="JSON Lines").get_attribute("href")
    marks = [json.loads(line) for line in page.request.get(link).text().splitlines()]
    (added,) = (one for one in marks if not one["right"])
    ((left, top, width, height),) = added["missed"]
    assert left + width / 2 > added["width"] / 2
    assert abs(top + height / 2 - added["height"] / 2) <= 1
    # An image in which the reviewer saw a face no longer counts as free of them.
    assert page.request.get("/api/v1/exports/images.jsonl?max_faces=0").text() == ""


def test_a_review_is_withdrawn_and_a_double_click_saves_one(visit):
    page = opened(visit, "/review")
    place, accuracy = page.locator("#place"), page.get_by_label("Accuracy")
    for image in page.request.get("/api/v1/reviews/sample").json()["images"]:
        assert page.request.delete(f"/api/v1/reviews/{image['sha256']}").status == 204
    page.reload()
    expect(place).to_contain_text("Image 1 of 3")
    # The second half comes only once the next image is there to be approved.
    page.get_by_role("button", name="Save and next").click()
    expect(place).to_contain_text("Image 2 of 3")
    page.get_by_role("button", name="Save and next").dispatch_event("click", {"detail": 2})
    page.get_by_role("button", name="Back").click()
    expect(place).to_contain_text("Image 1 of 3")
    expect(accuracy).to_contain_text("From 1 of 3 images")
    page.get_by_role("button", name="Withdraw review").click()
    expect(accuracy).to_contain_text("From 0 of 3 images")
    expect(place).not_to_contain_text("Reviewed")


def test_marks_that_do_not_fit_the_image_are_refused(visit):
    api = opened(visit, "/review").request
    sha256 = api.get("/api/v1/reviews/sample").json()["images"][0]["sha256"]
    for name in ("wrong", "missed"):
        answer = api.put(f"/api/v1/reviews/{sha256}", data={name: [[0, 0, 9000, 9]]})
        assert (answer.status, list(answer.json()["fields"])) == (422, [name])


def test_search_filters_by_faces_and_compares_crops(visit):
    page = opened(visit, "/?min_faces=3")
    expect(page.locator("#status")).to_have_text("1 result")
    page.get_by_role("link", name="three.jpg").first.click()
    page.get_by_role("link", name="Face 1").click()
    expect(page.locator("#status")).to_have_text("2 results")
    expect(page.locator(".card").first).to_contain_text("three.jpg")
