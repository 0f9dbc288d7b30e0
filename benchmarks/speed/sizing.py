"""Each service's memory and CPU in a cluster: idle, and while it crawls a manual and is searched (Linux).

The chart's resources come from these figures. A service's worker processes count as its own.
"""

import json
import time
import urllib.error
import urllib.request
from contextlib import suppress

from benchmarks.support.servers import own_servers, scratch
from benchmarks.support.usage import watch
from scripts.cluster import SERVICES
from scripts.servers import HOST, free_ports
from tests.support.deployment import eventually
from tests.support.real_sites import contained
from tests.support.servers import debian_files
from tests.support.web import Web

IDLE_SECONDS = 10
SEARCHES = 20
MEBIBYTE = 2**20 / 1e6


def main() -> None:
    manual = debian_files("gimp-help-en", "usr/share/gimp/2.0/help/en")
    [port] = free_ports(1)
    with (
        own_servers() as servers,
        scratch() as folder,
        Web() as web,
        servers.cluster(folder, serve_port=port) as cluster,
    ):
        site = web.site(contained(manual))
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
        resting, working = idle[service], busy[service]
        cells = resting.memory / MEBIBYTE, resting.cpu / resting.wall * 1000, working.memory / MEBIBYTE
        print(f"| {service} | {' | '.join(f'{cell:.0f}' for cell in cells)} | {working.cpu:.1f} |")
