"""What a crawl with --render stores, beside what Chromium itself displays, and what the servers saw."""

import base64
import hashlib
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from scripts.browser import chromium
from scripts.cluster import CRAWLING_SERVICES
from tests.e2e.scripted_web import ALLOWED, PAGES, ScriptedWeb, Trap
from tests.support.deployment import eventually
from tests.support.outsider import RENDERER_EVENTS, Outsider
from tests.support.pictures import blob_png
from tests.support.servers import need_program
from tests.support.web import Reply, Web

pytestmark = pytest.mark.external

DELAY = 0.05
ONLY_DISPLAYED = {
    "barred/picture": "robots.txt forbids it",
    "guarded": "its address is a private one",
    "opted-out": "its X-Robots-Tag says noindex",
    "shy": "its frame says noimageindex",
    "spacer": "it is under --min-size",
    "inline-icon": "it is an icon of 16 pixels",
    "small": "a larger rendition is stored in its place",
}
ONLY_STORED = {
    "large": "it is the largest rendition, which only a finer screen gets",
    "icon": "a browser shows it outside the page",
    "amp": "only AMP's own script shows it",
    "heic": "phones show HEIC, and Chromium does not",
    "json-unused": "the page's data names it, and its script does not show it",
    "tried-all": "its page is not opened in the browser that has a network",
}
DECODED = "[...document.images].filter((image) => image.naturalWidth).map((image) => image.currentSrc)"
DRAWN = "[...document.querySelectorAll('svg')].filter((svg) => svg.getBBox().width).map((svg) => svg.id)"
SCROLL = """async () => {
    for (let step = 0; step < 4; step++) {
        for (const element of document.querySelectorAll("*")) element.scrollBy(0, 0.9 * element.clientHeight);
        await new Promise((done) => setTimeout(done, 300));
    }
}"""


@pytest.fixture(scope="module")
def displayed(tmp_path_factory):
    """By a plain Chromium, with a network and none of our code."""

    def look(program):
        with Web() as web, Trap() as trap, chromium(program) as browser:
            sites = ScriptedWeb(web, trap, tmp_path_factory.mktemp("reference"))
            files, drawn = [], set()
            for path in PAGES:
                page, answers = browser.new_page(viewport={"width": 1280, "height": 2000}), []
                page.on("response", lambda answer, answers=answers: answers.append(answer))
                page.goto(sites.site.url(path), wait_until="networkidle")
                page.evaluate(SCROLL)
                page.wait_for_timeout(500)
                pictures = [one for one in answers if one.ok and one.url.endswith(".png")]
                # By their address, since the browser keeps no body of an <object>.
                files += [_served(web, one.url) for one in pictures if not one.url.endswith("/icon.png")]
                for url in page.evaluate(DECODED):
                    if url.startswith("data:"):
                        files.append(base64.b64decode(url.split(",")[1]))
                    elif url.startswith("http:"):
                        files.append(_served(web, url))
                drawn.update(page.evaluate(DRAWN))
            return drawn | {sites.names[hashlib.sha256(file).hexdigest()] for file in files}

    # Playwright takes up its thread's event loop.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(look, need_program("chromium")).result()


def _served(web, url):
    site = next(site for site in web.sites if url.startswith(site.origin + "/"))
    return site.answer(next(asked for asked in site.log if site.url(asked.path) == url)).body


def stored(deployment):
    return {image["sha256"] for image in deployment.lines("export", "images", "--format", "jsonl")}


@pytest.mark.parametrize("mode", ["embedded", "cluster"])
def test_we_store_what_chromium_displays_and_no_server_sees_a_breach(mode, request, web, displayed, tmp_path):
    deployment = request.getfixturevalue(mode)
    deployment.variables["SHAPECRAWL_ALLOW_NETS"] = ALLOWED
    (file := tmp_path / "private.txt").write_text("private")
    with Trap() as trap:
        sites = ScriptedWeb(web, trap, file)
        deployment.start(names=[*CRAWLING_SERVICES, "fetcher", "renderer"])
        done = deployment.run("crawl", sites.site.url(), "--render", "auto", "--delay", DELAY)
        assert not trap.reached()

    images = deployment.lines("export", "images", "--format", "jsonl")
    # An inline SVG has no file to know it by.
    [inline] = [image for image in images if image["sha256"] not in sites.names]
    assert (inline["format"], inline["width"], inline["height"]) == ("svg", 200, 160)
    ours = {sites.names.get(image["sha256"], "inline-logo") for image in images}
    assert (displayed - ours, ours - displayed) == (ONLY_DISPLAYED.keys(), ONLY_STORED.keys())
    assert "rendered in full" not in done.stderr
    assert not sites.inner.log
    assert not [asked.path for asked in web.log if re.match("/barred/|/never", asked.path)]
    assert all(asked.headers["user-agent"].startswith("shapecrawl/") for asked in web.log)
    assert min(gap for gaps in web.gaps().values() for gap in gaps) >= DELAY
    # Three pages share a script and a sheet.
    assert not web.repeats()
    if deployment.clustered:
        assert Outsider(deployment).checked_events() >= RENDERER_EVENTS


def test_rendering_is_offered_then_turned_on_and_a_failure_loses_nothing(embedded, web):
    need_program("chromium")
    script = 'fetch("/api").then((a) => a.text()).then((name) => root.innerHTML = `<img src=/${name}.png>`)'
    shell = Reply(f"<div id=root></div><script>{script}</script>", headers={"ETag": '"same"'})
    pictures = {name: blob_png(number) for number, name in enumerate(["old", "new"])}
    old, new = (hashlib.sha256(picture).hexdigest() for picture in pictures.values())
    site = web.site({"/": shell, "/api": "old"} | {f"/{name}.png": png for name, png in pictures.items()})

    plain = embedded.run("crawl", site.url(), "--delay", 0)
    assert "1 page looked built by script" in plain.stderr
    assert "/api" not in site.paths()

    rendered = embedded.run("crawl", "--render", "auto")
    assert "looked built" not in rendered.stderr
    assert stored(embedded) == {old}

    site.routes["/api"] = Reply(status=500)
    failed = embedded.run("crawl", "--render", "always")
    assert "1 page could not be rendered in full" in failed.stderr
    assert "HTTP 500" in embedded.run("why", site.url()).stdout
    assert stored(embedded) == {old}

    def revisits(name):
        site.routes["/api"] = name
        eventually(lambda: f"/{name}.png" in site.paths())

    # The second change follows a render that went well, of the very same shell.
    site.routes["/newer.png"] = blob_png(2)
    embedded.launch("crawl", "--follow", "--min-revisit", 0.2, "--max-revisit", 0.5, "--budget", 10**6)
    revisits("new")
    eventually(lambda: new in stored(embedded))
    revisits("newer")


def test_a_missing_browser_is_named(embedded, web):
    embedded.variables["SHAPECRAWL_CHROMIUM"] = "/no/such/browser"
    site = web.site({"/": "page"})
    done = embedded.run("crawl", site.url(), "--render", "auto", check=False)
    assert done.returncode and "SHAPECRAWL_CHROMIUM names /no/such/browser" in done.stderr
    assert not site.log
