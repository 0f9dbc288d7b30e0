"""Removing an image, its licences, and a site that blocks the crawler, on a server with tokens."""

import hashlib

import httpx
import pytest
from playwright.sync_api import expect

from scripts.browser import WebServer
from tests.browser.test_sign_in import READ_TOKEN, TOKEN
from tests.support.deployment import eventually
from tests.support.pictures import blob_png
from tests.support.serving import crawl_to_the_end
from tests.support.web import Reply, Web


def bearing(token):
    return {"Authorization": f"Bearer {token}"}


@pytest.fixture(scope="module")
def server(browser, tmp_path_factory):
    tokens = {"SHAPECRAWL_TOKEN": TOKEN, "SHAPECRAWL_READ_TOKEN": READ_TOKEN}
    with WebServer(tmp_path_factory.mktemp("server"), **tokens) as started:
        yield started


@pytest.fixture
def api(server):
    with httpx.Client(
        base_url=f"{server.address}/api/v1", headers=bearing(TOKEN), timeout=60, trust_env=False
    ) as client:
        yield client


def test_only_a_writer_removes_an_image_and_only_after_a_question(visit, api):
    with Web() as web:
        crawl_to_the_end(api, "one", web.site({"/": "<img src=/a.png>", "/a.png": blob_png(1)}).url(), 1)
    path = f"/images/{hashlib.sha256(blob_png(1)).hexdigest()}"
    reader = visit(path, extra_http_headers=bearing(READ_TOKEN))
    expect(reader.get_by_role("heading", name="Copies")).to_be_visible()
    expect(reader.get_by_text("Remove for good")).to_be_hidden()
    assert api.delete(path, headers=bearing(READ_TOKEN)).status_code == 403
    assert api.delete(f"/images/{'0' * 64}").status_code == 404

    page = visit(path, extra_http_headers=bearing(TOKEN))
    page.once("dialog", lambda question: question.dismiss())
    page.get_by_role("button", name="Remove for good").click()
    assert api.get(f"{path}/original").status_code == 200
    page.once("dialog", lambda question: question.accept())
    page.get_by_role("button", name="Remove for good").click()
    expect(page.get_by_text("The image is removed")).to_be_visible()
    assert api.get(f"{path}/original").status_code == 404
    assert api.delete(path).status_code == 204


def test_a_block_is_shown_and_can_be_tried_again(visit, api):
    with Web() as web:
        site = web.site(
            {"/": "".join(f"<a href=/p/{n}>on</a>" for n in range(40)), "/p/*": Reply(status=403)}
        )
        crawl_to_the_end(api, "walled", site.url(), 0)
        hosts = visit("/hosts", extra_http_headers=bearing(TOKEN))
        expect(hosts.get_by_role("row").filter(has_text=site.host).first).to_contain_text(
            "blocks the crawler"
        )
        page = visit("/crawls/walled", extra_http_headers=bearing(TOKEN))
        expect(page.get_by_text("Blocked by a site")).to_be_visible()
        expect(page.get_by_text(f"Blocking the crawler: {site.host}")).to_be_visible()

        site.routes["/p/*"] = lambda request: f"Page {request.path}"
        page.get_by_role("button", name="Try again").click()
        expect(page.get_by_text("Finished", exact=True)).to_be_visible()
        expect(page.get_by_text("Blocking the crawler")).to_be_hidden()


def test_pages_that_disagree_on_a_licence_are_each_named(visit, api):
    licence = "https://licences.example/by/4.0/"
    with Web() as web:
        free = f"<link rel=license href={licence}><p>Free to use</p><img src=/a.png>"
        site = web.site({"/": "<a href=/free>more</a><img src=/a.png>", "/free": free, "/a.png": blob_png(2)})
        crawl_to_the_end(api, "licensed", site.url(), 1)
    path = f"/images/{hashlib.sha256(blob_png(2)).hexdigest()}"
    eventually(lambda: api.get(path).json()["licence_conflict"])
    page = visit(path, extra_http_headers=bearing(TOKEN))
    expect(page.get_by_text(f"{licence} on {site.url('/free')}")).to_be_visible()
    expect(page.get_by_text("Its pages disagree")).to_be_visible()
