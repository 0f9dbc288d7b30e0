"""Steering by what pictures show: the real command and model, on a web with meaningless words.

The strategy was developed on seeds 1 to 4.
"""

import argparse
import asyncio
import math
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from benchmarks.crawling.sight_web import HOSTS, Address, PhotoWeb
from benchmarks.support.product import embedded_environment, public_data
from benchmarks.support.servers import scratch
from benchmarks.support.verdicts import verdict
from benchmarks.support.web import LoopbackWeb, host_name
from shapecrawl_runtime.settings import Settings
from shapecrawl_store.factory import open_store
from shapecrawl_store.interface import scan
from shapecrawl_store.tables import URLS

SEEDS = (31, 32, 33)
_NUMBERS = {host_name(number): number for number in range(HOSTS)}
_LONGEST_SECONDS = 3600


def crawl(web: PhotoWeb, data: Path, *options: str, models: bool, most: float = math.inf) -> list[Address]:
    """Its requests in order, until it ends or has made the `most`."""
    origins: list[str] = []
    with LoopbackWeb(lambda origin, path: web.body((origins.index(origin), path), origins)) as server:
        origins += map(server.origin, range(HOSTS))
        command = [sys.executable, "-m", "shapecrawl", "crawl", f"{origins[0]}/", "--scope", "web"]
        command += ["--delay", "0.1", "--outlines", "fast", *options]
        environment, deadline = embedded_environment(data, models=models), time.time() + _LONGEST_SECONDS
        with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as process:
            try:
                while len(server.log) < most and process.poll() is None and time.time() < deadline:
                    time.sleep(0.1)
            finally:
                process.terminate()
    if process.returncode and len(server.log) < most:
        sys.exit(f"The crawl broke off after {len(server.log)} requests: {' '.join(command)}")
    return [(_NUMBERS[hit.host], hit.path) for hit in server.log]


async def kept_in(data: Path) -> list[Address]:
    store = await open_store(Settings(data=data, kafka=None, mongo=None), write=False)
    try:
        rows = [row async for rows in scan(store, URLS, {"kind": "image"}) for row in rows]
    finally:
        await store.close()
    return [
        (_NUMBERS[row.host.partition(":")[0]], "/" + row.url.split("/", 3)[3])
        for row in rows
        if row.state == "fetched"
    ]


def compare(seeds: Sequence[int]) -> bool:
    print("\nDogs in the first quarter of a web's requests, and what the whole crawl keeps")
    print("seed  on the web  breadth  by sight  times  kept  precision  recall", flush=True)
    gains, shares = [], []
    for seed in seeds:
        web = PhotoWeb(sorted(public_data("photos").glob("*.jpg")), seed)
        quarter, dogs = web.requests // 4, set(filter(web.shows_dog, web.pictures))
        with scratch() as folder:
            plain = crawl(web, folder / "breadth", models=False, most=quarter)
            steered = crawl(web, folder / "sight", "--topic", "dog", models=True)
            kept = asyncio.run(kept_in(folder / "sight"))
        by_breadth, by_sight = (len(dogs.intersection(asked[:quarter])) for asked in (plain, steered))
        right = len(dogs.intersection(kept))
        precision, recall = right / max(len(kept), 1), right / len(dogs)
        gains.append((by_breadth, by_sight))
        shares += [precision, recall]
        counts = f"{len(dogs):>10}  {by_breadth:>7}  {by_sight:>8}  {by_sight / max(by_breadth, 1):>5.1f}"
        print(f"{seed:<4}  {counts}  {len(kept):>4}  {precision:>9.2f}  {recall:>6.2f}", flush=True)
    by_breadth, by_sight = map(sum, zip(*gains, strict=True))
    gain, least = by_sight / max(by_breadth, 1), min(shares)
    return all(
        [
            verdict(f"sight fetches {gain:.1f} times breadth's dogs; at least 3", gain >= 3),
            verdict(f"its lowest precision or recall is {least:.2f}; at least 0.85", least >= 0.85),
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks sight", description=__doc__)
    parser.add_argument("seeds", nargs="*", type=int, default=SEEDS)
    if not compare(parser.parse_args().seeds):
        sys.exit(1)
