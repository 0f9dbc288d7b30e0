"""What a rendered page costs, beside the same crawl without rendering and beside plain Playwright."""

import argparse
import contextlib
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.support.product import embedded_environment
from benchmarks.support.usage import Cost
from tests.support.web import Web

_SCRIPT = """
fetch("/data" + location.pathname).then((answer) => answer.json()).then((cards) => {
  root.innerHTML = cards.map((card) =>
    `<figure><img src="${card.image}" width=400 height=300><figcaption>${card.text}</figcaption></figure>`
  ).join("");
});
"""
_CARDS = 30
_PLAYWRIGHT = """
import shutil, sys
from playwright.sync_api import sync_playwright
with sync_playwright() as driver:
    browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
    for url in sys.argv[1:]:
        page = browser.new_page(viewport={"width": 1280, "height": 2000})
        page.goto(url, wait_until="networkidle")
        assert "<figure>" in page.content()
        page.close()
    browser.close()
"""


def _cost(program: str, urls: list[str]) -> Cost:
    with tempfile.TemporaryDirectory(prefix="shapecrawl-benchmark-") as folder:
        command = [sys.executable, "-c", _PLAYWRIGHT, *urls]
        if program != "plain Playwright":
            options = [*program.split(), "--delay", "0", "--no-images", "--no-sitemaps"]
            command = [sys.executable, "-m", "shapecrawl", "crawl", *urls, *options]
        environment = embedded_environment(Path(folder, "data")) | {"SHAPECRAWL_BROWSERS": "1"}
        return _with_browsers(command, Path(folder), environment)


def _with_browsers(command: list[str], folder: Path, environment: dict[str, str]) -> Cost:
    """A killed browser's processes are nobody's children, so they are sampled while they live."""
    seconds, peak, start = dict[int, float](), 0.0, time.monotonic()
    process = subprocess.Popen(command, cwd=folder, env=environment, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        family, memory = [process.pid], 0.0
        for pid in family:
            with contextlib.suppress(OSError, IndexError):
                for task in Path(f"/proc/{pid}/task").iterdir():
                    family += map(int, (task / "children").read_text().split())
                fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
                seconds[pid] = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
                memory += int(re.findall(r"Pss:\s*(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())[0])
        peak = max(peak, memory / 1024)
        time.sleep(0.05)
    if process.returncode:
        raise RuntimeError(f"{command[:4]} failed")
    return Cost(sum(seconds.values()), time.monotonic() - start, peak)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks rendering", description=__doc__)
    parser.add_argument("--pages", type=int, default=20)
    pages = parser.parse_args().pages
    cards = [{"image": f"/{number}.png", "text": f"Picture {number}"} for number in range(_CARDS)]
    routes = {
        "/page/*": "<!doctype html><title>Gallery</title><div id=root></div><script src=/app.js></script>",
        "/app.js": _SCRIPT,
        "/data/*": json.dumps(cards),
    }
    print("| program | CPU s for one page | CPU ms for each further page | peak MiB |\n|---|---:|---:|---:|")
    with Web() as web:
        site = web.site(routes)
        urls = [site.url(f"/page/{number}") for number in range(pages + 1)]
        for program in "--render off", "--render auto", "plain Playwright":
            one = _cost(program, urls[:1])
            site.log.clear()
            many = _cost(program, urls)
            ran = sum(path.startswith("/data/") for path in site.paths())
            assert ran == (0 if program == "--render off" else len(urls)), f"{ran} pages ran their script"
            each = (many.cpu - one.cpu) / pages * 1000
            print(f"| {program} | {one.cpu:.1f} | {each:,.0f} | {many.memory:,.0f} |")
