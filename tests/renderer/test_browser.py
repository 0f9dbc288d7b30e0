"""The real browser under pages that hang, grow or try to get out."""

import asyncio
import contextlib
import subprocess
import time

import pytest
from playwright.async_api import async_playwright

from shapecrawl_renderer import chromium
from shapecrawl_renderer.browser import Browser
from shapecrawl_renderer.errors import RenderFailed, ScriptsPending
from shapecrawl_renderer.resources import Resources
from shapecrawl_runtime.bus.memory import MemoryBus
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.rendering import UnrenderedPage
from shapecrawl_schemas.urls import Fetch
from tests.e2e.scripted_web import Trap
from tests.support.servers import need_program

pytestmark = pytest.mark.external

PAGE = UnrenderedPage(url="http://127.0.0.1:9/page", visit=0, fetch=Fetch(at=time.time()))
GOOD = "<body><script>document.body.appendChild(new Image()).src = 'made' + '.png'</script>"


@contextlib.asynccontextmanager
async def browser_with(**limits):
    """No fetcher answers it."""
    need_program("chromium")
    settings = Settings(**limits)
    browser = Browser(settings, Resources(MemoryBus(settings)))
    try:
        yield browser
    finally:
        await browser.close()


@pytest.mark.parametrize(
    ("html", "limits", "failure", "cause"),
    [
        ("<script>for (;;);</script>", {"work_timeout": 8}, RenderFailed, "hung"),
        (
            "<script>held = []; for (let n = 0; n < 20; n++) held.push(new Uint8Array(5e7).fill(1));"
            "for (;;);</script>",
            {"render_memory": 600},
            RenderFailed,
            "SHAPECRAWL_RENDER_MEMORY",
        ),
        (
            "<script src=/late.js></script>",
            {"render_timeout": 8},
            ScriptsPending,
            "SHAPECRAWL_RENDER_TIMEOUT",
        ),
    ],
    ids=["hangs", "grows", "waits"],
)
async def test_a_bad_page_costs_only_itself(html, limits, failure, cause):
    async with browser_with(**limits) as browser:
        with pytest.raises(failure, match=cause):
            await browser.render(PAGE, html)
        browser._settings = Settings()  # The short limits are not meant for a good page on a busy machine.
        assert 'src="made.png"' in (await browser.render(PAGE, GOOD)).html


async def test_a_page_cannot_leave_or_drop_its_opt_out():
    html = """<meta name=robots content=noimageindex><body><img src=a.png>
        <script>document.querySelector("meta").remove();
        onload = () => location = "/else" + "where"</script>"""
    async with browser_with() as browser:
        rendered = await browser.render(PAGE, html)
    assert '<meta name="robots" content="noimageindex">' in rendered.html
    assert '<a href="http://127.0.0.1:9/elsewhere">' in rendered.html
    assert 'src="a.png"' in rendered.html


@pytest.mark.parametrize("layer", ["none", "flags", "namespace"])
async def test_each_outer_layer_keeps_the_browser_in_by_itself(layer, tmp_path):
    """Without interception, policy or page script. With no layer, the same page does get out."""
    program = need_program("chromium")
    if layer == "namespace":
        if subprocess.run([*chromium.NAMESPACE, "true"], capture_output=True).returncode:
            pytest.skip("this machine allows no namespaces, so the renderer does without this layer")
        (tmp_path / "confined").write_text(f'#!/bin/sh\nexec {" ".join(chromium.NAMESPACE)} {program} "$@"')
        (program := tmp_path / "confined").chmod(0o700)
    attempts = """async (trap) => {
        new WebSocket(`ws://${trap}/`);
        fetch(`http://${trap}/`).catch(() => {});
        window.peer = new RTCPeerConnection({iceServers: [{urls: `stun:${trap}`}]});
        peer.createDataChannel("x");
        await peer.setLocalDescription();
    }"""
    with Trap() as trap:
        async with async_playwright() as driver:
            flags = chromium.FLAGS if layer == "flags" else []
            browser = await driver.chromium.launch(executable_path=program, args=flags)
            # A file, since a page from the web may not reach loopback anyway.
            (tmp_path / "page.html").write_text("<p>")
            page = await browser.new_page()
            await page.goto((tmp_path / "page.html").as_uri())
            await page.evaluate(attempts, trap.address)
            for _ in range(200 if layer == "none" else 20):
                if layer == "none" and "tcp" in trap.reached():
                    break
                await asyncio.sleep(0.1)
            await browser.close()
        assert bool(trap.reached()) == (layer == "none")
