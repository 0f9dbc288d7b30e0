"""Steering by what pictures show: the real command and model, on a web with meaningless words."""

import argparse
import asyncio
import signal
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.crawling.sight_web import HOSTS, Address, PhotoWeb
from benchmarks.support.product import embedded_environment, public_data
from benchmarks.support.servers import scratch
from benchmarks.support.web import LoopbackWeb, host_name
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.pages import OFF_TOPIC
from shapecrawl_store.factory import open_store
from shapecrawl_store.interface import scan
from shapecrawl_store.tables import URLS

_NUMBERS = {host_name(number): number for number in range(HOSTS)}
_LONGEST_SECONDS = 3600


def crawl(web: PhotoWeb, data: Path, requests: int, *options: str, models: bool) -> list[Address]:
    """Its first so many requests. It is stopped once they have come."""
    origins: list[str] = []
    with LoopbackWeb(lambda origin, path: web.body((origins.index(origin), path), origins)) as server:
        origins += map(server.origin, range(HOSTS))
        command = [sys.executable, "-m", "shapecrawl", "crawl", f"{origins[0]}/", "--scope", "web"]
        command += ["--delay", "0.1", "--outlines", "fast", *options]
        environment, deadline = embedded_environment(data, models=models), time.time() + _LONGEST_SECONDS
        with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as process:
            try:
                while len(server.log) < requests and process.poll() is None and time.time() < deadline:
                    time.sleep(0.1)
            finally:
                process.send_signal(signal.SIGINT)
    if len(server.log) < requests:
        sys.exit(f"The crawl made only {len(server.log)} requests: {' '.join(command)}")
    return [(_NUMBERS[hit.host], hit.path) for hit in server.log[:requests]]


async def verdicts_in(data: Path) -> dict[Address, bool]:
    """For each picture that was judged, whether it was kept."""
    store = await open_store(Settings(data=data, kafka=None, mongo=None), write=False)
    try:
        rows = [row async for rows in scan(store, URLS, {"kind": "image"}) for row in rows]
    finally:
        await store.close()
    return {
        (_NUMBERS[row.host.partition(":")[0]], "/" + row.url.split("/", 3)[3]): row.state == "fetched"
        for row in rows
        if row.state == "fetched" or row.reason == OFF_TOPIC
    }


def measure(seed: int) -> str:
    web = PhotoWeb(sorted(public_data("photos").glob("*.jpg")), seed)
    quarter = web.requests // 4
    with scratch() as folder:
        plain = crawl(web, folder / "breadth", quarter, models=False)
        steered = crawl(web, folder / "sight", quarter, "--topic", "dog", models=True)
        verdicts = asyncio.run(verdicts_in(folder / "sight"))
    by_breadth, by_sight = (sum(map(web.shows_dog, set(asked))) for asked in (plain, steered))
    kept = [address for address, wanted in verdicts.items() if wanted]
    right, judged_dogs = sum(map(web.shows_dog, kept)), sum(map(web.shows_dog, verdicts))
    cells = (
        *(seed, sum(map(web.shows_dog, web.pictures)), by_breadth, by_sight),
        f"{by_sight / by_breadth:.1f}" if by_breadth else "-",
        *(len(verdicts), len(kept), f"{right / max(len(kept), 1):.2f}", f"{right / max(judged_dogs, 1):.2f}"),
    )
    return f"| {' | '.join(map(str, cells))} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", nargs="*", type=int, default=[11, 12])
    seeds = parser.parse_args().seeds
    print("| seed | dogs on the web | `breadth` | by sight | times | judged | kept | precision | recall |")
    print("|---" * 9 + "|", flush=True)
    for seed in seeds:
        print(measure(seed), flush=True)


if __name__ == "__main__":
    main()
