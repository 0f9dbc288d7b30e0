"""How near a crawl of 200 hosts with a delay of 1 s comes to the rate that politeness allows."""

import itertools
import statistics
import time
from collections import defaultdict

from benchmarks.support.endless import EndlessWeb
from benchmarks.support.servers import own_servers, scratch
from benchmarks.support.web import LoopbackWeb
from tests.support.deployment import Deployment, eventually

HOSTS, DELAY = 200, 1
WARM_UP_SECONDS, WINDOW_SECONDS, WINDOWS = 5, 10, 3


def measure(deployment: Deployment) -> str:
    with LoopbackWeb(EndlessWeb(HOSTS, known=100)) as web:
        seeds = [f"{web.origin(number)}/0.html" for number in range(HOSTS)]
        deployment.start().launch("crawl", *seeds, "--delay", DELAY)
        start = eventually(lambda: web.log)[0].at + WARM_UP_SECONDS
        time.sleep(start + WINDOWS * WINDOW_SECONDS - time.time())
    times = defaultdict(list)
    for hit in web.log:
        times[hit.host].append(hit.at)
    windows = [(hit.at - start) // WINDOW_SECONDS for hit in web.log]
    rate = statistics.median(windows.count(window) for window in range(WINDOWS)) / WINDOW_SECONDS
    least = min(after - before for each in times.values() for before, after in itertools.pairwise(each))
    return f"{rate:.0f} | {rate / (HOSTS / DELAY):.1%} | {least:.3f}"


def main() -> None:
    print("| mode | requests a second | of those allowed | shortest gap, s |\n|---|---:|---:|---:|")
    with scratch() as folder, Deployment(folder, {"SHAPECRAWL_MODELS": "off"}) as embedded:
        print(f"| embedded | {measure(embedded)} |", flush=True)
    with scratch() as folder, own_servers() as servers, servers.cluster(folder) as cluster:
        print(f"| cluster | {measure(cluster)} |")
