"""CPU for 1,000 images beside img2dataset, which only downloads and resizes them."""

import argparse
import json
import sys
from collections import defaultdict
from functools import partial
from pathlib import Path

from benchmarks import peers
from benchmarks.support import image_sets
from benchmarks.support.product import embedded_environment
from benchmarks.support.servers import scratch
from benchmarks.support.usage import ROUNDS, Cost, cost_of, median
from benchmarks.support.web import LoopbackWeb

COUNT, HOSTS = 1000, 10
PEER = "img2dataset"


def ours(outlines: str, urls: list[str], folder: Path) -> tuple[Cost, int]:
    (folder / "urls.txt").write_text("\n".join(urls))
    command = [sys.executable, "-m", "shapecrawl", "crawl", "--seeds", "urls.txt", "--delay", 0]
    cost = cost_of([*command, "--outlines", outlines], folder, embedded_environment(folder / "data"))
    return cost, len(list((folder / "data" / "images").glob("*/*")))


def peer(urls: list[str], folder: Path) -> tuple[Cost, int]:
    """With its defaults: one process, 256 pixels, and files in a folder."""
    (folder / "urls.txt").write_text("\n".join(urls))
    cost = cost_of(
        [peers.installed(PEER), "--url_list=urls.txt", "--output_folder=out"], folder, peers.environment()
    )
    return cost, sum(json.loads(file.read_text())["successes"] for file in folder.glob("out/*_stats.json"))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks images", description=__doc__)
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    rounds = parser.parse_args().rounds
    default, fast = {"shapecrawl": partial(ours, "fine")}, {"shapecrawl, `fast`": partial(ours, "fast")}
    print(
        "| images | program | stored | CPU s | wall s | peak MB | times its CPU |\n|---|---"
        + "|---:" * 5
        + "|"
    )
    for made, programs in ((image_sets.drawings, default), (image_sets.photographs, default | fast)):
        files, costs, stored = made(COUNT), defaultdict[str, list[Cost]](list), {}
        with LoopbackWeb(lambda _, path, files=files: files.get(path)) as web:
            urls = [web.origin(number % HOSTS) + path for number, path in enumerate(files)]
            for name, program in [(PEER, peer), *programs.items()] * rounds:
                with scratch() as folder:
                    cost, stored[name] = program(urls, folder)
                costs[name].append(cost)
        for name, cost in zip(costs, map(median, costs.values()), strict=True):
            ratio = cost.cpu / median(costs[PEER]).cpu
            print(
                f"| {made.__name__} | {name} | {stored[name]:,} | {cost.cells()} | {ratio:.1f} |", flush=True
            )
