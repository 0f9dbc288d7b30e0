"""In a cluster: how long after it is stored a crawled image is found by its shape."""

import asyncio
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx

from benchmarks.support.product import embedded_environment
from scripts.servers import HOST, free_ports
from shapecrawl.sample_site import serving, write_site
from shapecrawl_store.backends.mongo import MongoStore
from shapecrawl_store.tables import IMAGES, LISTINGS

IMAGE_COUNT = 30
POLL_SECONDS = 0.05
PATIENCE_SECONDS = 120


async def delays(api: httpx.AsyncClient, store: MongoStore, sha256: str) -> tuple[float, float]:
    """Until the store lists it, which no search can beat, and until a search finds it."""
    stored = time.monotonic()
    while not await store.find(LISTINGS, {"id": sha256, "live": True}, limit=1):
        await asyncio.sleep(POLL_SECONDS)
    listed = time.monotonic()
    while True:
        results = (await api.get("search", params={"like": sha256})).raise_for_status().json()["results"]
        if any(sha256 in (result["sha256"], *result["copies"]) for result in results):
            return listed - stored, time.monotonic() - stored
        await asyncio.sleep(POLL_SECONDS)


async def measure(site: Path, port: int, mongo: str) -> list[tuple[float, float]]:
    store, watching = await MongoStore.open(mongo, "shapecrawl", write=False), {}
    client = httpx.AsyncClient(base_url=f"http://{HOST}:{port}/api/v1", timeout=30, trust_env=False)
    async with asyncio.timeout(PATIENCE_SECONDS), serving(site) as seed, client as api:
        (await api.post("crawls", json={"seeds": [seed]})).raise_for_status()
        while len(watching) < IMAGE_COUNT:
            for (sha256,) in await store.count(IMAGES, {}, by=["id"]):
                if sha256 not in watching:
                    watching[sha256] = asyncio.create_task(delays(api, store, sha256))
            await asyncio.sleep(POLL_SECONDS)
        measured = await asyncio.gather(*watching.values())
    await store.close()
    return measured


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="shapecrawl-benchmark-") as name:
        site, data, [port] = Path(name, "site"), Path(name, "cluster"), free_ports(1)
        site.mkdir()
        write_site(site)
        command = [sys.executable, "-m", "scripts.cluster", "--data", os.fspath(data), "--port", str(port)]
        with subprocess.Popen(
            command, env=embedded_environment(data), stdout=subprocess.PIPE, text=True
        ) as cluster:
            try:
                exports = (line.strip().partition("=") for line in cluster.stdout)
                mongo = next(value for variable, _, value in exports if variable.endswith("_MONGO"))
                measured = asyncio.run(measure(site, port, mongo))
            finally:
                cluster.terminate()
    print(f"{f'seconds after storing, {len(measured)} images':<36} median  longest")
    for label, seconds in zip(
        ("listed in the store", "found by a search"), zip(*measured, strict=True), strict=True
    ):
        print(f"{label:<36} {statistics.median(seconds):6.2f} {max(seconds):8.2f}")
