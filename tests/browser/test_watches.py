import os
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from scripts.browser import WebServer
from tests.support.pictures import blob_png


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with WebServer(tmp_path_factory.mktemp("server"), SHAPECRAWL_MODELS="off") as started:
        yield started


def test_a_search_is_watched_from_its_page_and_its_match_shows(visit, server, tmp_path):
    page = visit("/?text=owl&min_size=10", refusals=[422])
    page.get_by_role("button", name="Watch this search").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Name").fill("night owls")
    dialog.get_by_role("button", name="Watch", exact=True).click()
    expect(dialog.get_by_role("alert")).to_contain_text("A watch's name has")
    dialog.get_by_label("Name").fill("owls")
    dialog.get_by_role("button", name="Watch", exact=True).click()
    dialog.get_by_role("link", name="See its matches").click()
    expect(page.get_by_text("Nothing has matched yet")).to_be_visible()

    for seed, name in enumerate(["barn owl.png", "hen.png"]):
        (tmp_path / name).write_bytes(blob_png(seed))
    command = [sys.executable, "-m", "shapecrawl", "add", *tmp_path.glob("*.png")]
    subprocess.run(command, env=os.environ | server.variables, check=True, timeout=120)
    expect(page.locator("#matches li")).to_contain_text(["barn owl.png"])
    expect(page.get_by_text("1 match", exact=True)).to_be_visible()

    page.on("dialog", lambda question: question.accept())
    page.get_by_role("button", name="Remove owls").click()
    expect(page.get_by_text("No watches yet")).to_be_visible()
