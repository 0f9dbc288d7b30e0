"""Each service's memory and CPU in a cluster: idle, and while it crawls a manual and is searched (Linux).

The chart's resources come from these figures. A service's worker processes count as its own.
"""

import json
import os
import tempfile
import time
import urllib.error
import urllib.request
import uuid
from asyncio import run
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

from scripts.cluster import SERVICES
from scripts.servers import HOST, Kafka, Mongo, free_ports
from tests.support.deployment import Deployment, eventually
from tests.support.real_sites import contained
from tests.support.servers import debian_files, delete_topics, drop_database
from tests.support.web import Web

IDLE_SECONDS = 10
SEARCHES = 20


def usage(pids: dict[str, int]) -> tuple[Counter[str], Counter[str]]:
    """Resident bytes and CPU ticks of each process with its children."""
    names = {pid: name for name, pid in pids.items()}
    memory: Counter[str] = Counter()
    ticks: Counter[str] = Counter()
    for path in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            fields = (path / "stat").read_text().rpartition(")")[2].split()
            if name := names.get(int(path.name)) or names.get(int(fields[1])):
                memory[name] += int(fields[21]) * os.sysconf("SC_PAGE_SIZE")
                ticks[name] += sum(map(int, fields[11:15]))
    return memory, ticks


def watch(pids: dict[str, int], work: Callable[[], object]) -> dict[str, tuple[int, float]]:
    """Each service's peak memory and CPU seconds during the work."""
    peaks, before = usage(pids)
    with ThreadPoolExecutor(1) as thread:
        working = thread.submit(work)
        while not working.done():
            peaks |= usage(pids)[0]
            time.sleep(0.2)
        working.result()
    ticks = usage(pids)[1] - before
    return {name: (peaks[name], ticks[name] / os.sysconf("SC_CLK_TCK")) for name in pids}


def main() -> None:
    manual = debian_files("gimp-help-en", "usr/share/gimp/2.0/help/en")
    name, [port] = f"sizing-{uuid.uuid4().hex[:8]}", free_ports(1)
    with ExitStack() as held:
        folder = Path(held.enter_context(tempfile.TemporaryDirectory()))
        kafka = os.environ.get("SHAPECRAWL_TEST_KAFKA") or held.enter_context(Kafka(folder / "kafka")).address
        mongo = os.environ.get("SHAPECRAWL_TEST_MONGO") or held.enter_context(Mongo(folder / "mongo")).address
        held.callback(lambda: run(delete_topics(kafka, f"{name}.")))
        held.callback(drop_database, mongo, name)
        site = held.enter_context(Web()).site(contained(manual))
        variables = {
            "SHAPECRAWL_KAFKA": kafka,
            "SHAPECRAWL_MONGO": mongo,
            "SHAPECRAWL_PREFIX": f"{name}.",
            "SHAPECRAWL_DATABASE": name,
            "SHAPECRAWL_SERVE_PORT": str(port),
        }
        cluster = held.enter_context(Deployment(folder, variables))
        cluster.run("setup")
        cluster.start(names=["fetcher", "parser", "shaper", "indexer", "warc"])
        pids = {service.name: service.process.pid for service in cluster.services}
        pids["search"] = cluster.launch("run", "search").pid
        api = f"http://{HOST}:{port}/api/v1"
        eventually(lambda: b"Serving" in (folder / "run.log").read_bytes())

        def crawl_and_search() -> None:
            cluster.run("crawl", site.url("/index.html"), "--delay", 0, timeout=900)
            for picture in sorted(manual.glob("images/tutorials/*.png"))[:SEARCHES]:
                request = urllib.request.Request(f"{api}/search/image", picture.read_bytes())
                request.add_header("Content-Type", "image/png")
                with suppress(urllib.error.HTTPError), urllib.request.urlopen(request, timeout=300) as answer:
                    answered.append(json.load(answer))

        answered: list[object] = []
        time.sleep(IDLE_SECONDS)
        idle = watch(pids, lambda: time.sleep(IDLE_SECONDS))
        busy = watch(pids, crawl_and_search)
        pages, images = (len(cluster.lines("export", what)) for what in ("pages", "images"))
    print(f"{pages:,} pages, {images:,} images, {len(site.paths()):,} requests, {len(answered)} searches\n")
    print("| service | idle, MiB | idle, millicores | peak, MiB | CPU seconds |\n|---|---:|---:|---:|---:|")
    for service in (*SERVICES, "warc"):
        (resting, ticking), (peak, seconds) = idle[service], busy[service]
        millicores = ticking / IDLE_SECONDS * 1000
        print(f"| {service} | {resting >> 20} | {millicores:.0f} | {peak >> 20} | {seconds:.1f} |")
