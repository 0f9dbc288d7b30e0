"""CPU for the GIMP manual's pages and images beside Scrapy's CrawlSpider and ImagesPipeline, on one core."""

import argparse
import sys
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote

from benchmarks import peers
from benchmarks.support.product import debian_data, embedded_environment
from benchmarks.support.servers import scratch
from benchmarks.support.usage import ROUNDS, Cost, cost_of, median, one_core
from benchmarks.support.web import LoopbackWeb
from tests.support.real_sites import without_foreign_images

PEER = "Scrapy"


def ours(seed: str, folder: Path) -> tuple[Cost, int]:
    command = [sys.executable, "-m", "shapecrawl", "crawl", seed, "--delay", 0]
    cost = cost_of(command, folder, embedded_environment(folder / "data"))
    return cost, len(list((folder / "data" / "images").glob("*/*")))


def scrapy(seed: str, folder: Path, *settings: str) -> tuple[Cost, int]:
    command = [peers.installed("scrapy"), "runspider", peers.FOLDER / "site_spider.py", "-o", "pages.jsonl"]
    cost = cost_of([*command, "-a", f"seed={seed}", *settings], folder, peers.environment())
    return cost, len(list((folder / "images" / "full").iterdir()))


def scrapy_with_thumbnails(seed: str, folder: Path) -> tuple[Cost, int]:
    return scrapy(seed, folder, "-s", 'IMAGES_THUMBS={"small": [160, 160]}')


def manual(every: int) -> dict[str, bytes]:
    """Its files by path. Of the pages, only the first and every so many others."""
    folder = debian_data("gimp-help-en", "usr/share/gimp/2.0/help/en")
    files = {
        quote(f"/{file.relative_to(folder)}"): file.read_bytes()
        for file in sorted(folder.rglob("*"))
        if file.is_file()
    }
    pages = [path for path in files if path.endswith(".html")]
    for path in set(pages) - {"/index.html", *pages[::every]}:
        del files[path]
    return {
        path: without_foreign_images(body) if path.endswith((".html", ".css")) else body
        for path, body in files.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks whole-site", description=__doc__)
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    parser.add_argument("--every", type=int, default=1, help="serve only every so many pages; others are 404")
    parser.add_argument("--thumbnails", action="store_true", help="also run Scrapy with a thumbnail of each")
    options = parser.parse_args()
    programs: dict[str, Callable[[str, Path], tuple[Cost, int]]] = {PEER: scrapy, "shapecrawl": ours}
    if options.thumbnails:
        programs[f"{PEER}, with thumbnails"] = scrapy_with_thumbnails
    files, costs, counts = manual(options.every), defaultdict[str, list[Cost]](list), {}
    with LoopbackWeb(lambda _, path: files.get(path)) as web, one_core():
        for name, program in [*programs.items()] * options.rounds:
            web.log.clear()
            with scratch() as folder:
                cost, stored = program(f"{web.origin(0)}/index.html", folder)
            costs[name].append(cost)
            fetched = {hit.path for hit in web.log if hit.path in files}
            pages = sum(path.endswith(".html") for path in fetched)
            counts[name] = f"{pages:,} | {len(fetched) - pages:,} | {stored:,}"
            print(f"{name}: {cost.cells()}", file=sys.stderr)
    print("| crawler | pages | other files | images stored | CPU s | wall s | peak MB | times Scrapy's CPU |")
    print("|---" + "|---:" * 7 + "|")
    for name, rounds in costs.items():
        cost = median(rounds)
        print(f"| {name} | {counts[name]} | {cost.cells()} | {cost.cpu / median(costs[PEER]).cpu:.2f} |")
