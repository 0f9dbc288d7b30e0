"""Pages a CPU second beside Scrapy, on a copy of a manual on each of 10 hosts, on one core."""

import argparse
import contextlib
import sys
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks import peers
from benchmarks.support.product import debian_data, embedded_environment
from benchmarks.support.servers import Servers, own_servers, scratch
from benchmarks.support.usage import ROUNDS, Cost, cost_of, median, one_core, watch
from benchmarks.support.web import LoopbackWeb
from scripts.cluster import CRAWLING_SERVICES

OPTIONS = ("--no-images", "--delay", "0")
MANUALS = {
    "python": ("python3.11-doc", "usr/share/doc/python3.11/html"),
    "gimp": ("gimp-help-en", "usr/share/gimp/2.0/help/en"),
}


def embedded(seeds: list[str], folder: Path) -> dict[str, Cost]:
    command = [sys.executable, "-m", "shapecrawl", "crawl", *seeds, *OPTIONS]
    return {"shapecrawl, embedded": cost_of(command, folder, embedded_environment(folder / "data"))}


def clustered(servers: Servers, seeds: list[str], folder: Path) -> dict[str, Cost]:
    with servers.cluster(folder) as cluster:
        costs = watch(
            servers.pids(cluster.start()), partial(cluster.run, "crawl", *seeds, *OPTIONS, timeout=900)
        )
    ours = [costs[name] for name in CRAWLING_SERVICES]
    together = Cost(sum(cost.cpu for cost in ours), ours[0].wall, sum(cost.memory for cost in ours))
    return {"shapecrawl's services": together} | {f"- {name}": cost for name, cost in costs.items()}


def scrapy(name: str, tuned: str, seeds: list[str], folder: Path) -> dict[str, Cost]:
    command = [peers.installed("scrapy"), "runspider", peers.FOLDER / "spider.py", "-o", "pages.jsonl"]
    arguments = ["-a", f"seeds={','.join(seeds)}", "-a", f"tuned={tuned}"]
    return {name: cost_of([*command, *arguments], folder, peers.environment())}


def compare(manual: Path, options: argparse.Namespace) -> None:
    files = {f"/{file.relative_to(manual)}": file.read_bytes() for file in manual.rglob("*.html")}
    costs, pages = defaultdict[str, list[Cost]](list), {}
    with LoopbackWeb(lambda _, path: files.get(path)) as web, contextlib.ExitStack() as held:
        seeds = [f"{web.origin(number)}/index.html" for number in range(options.hosts)]
        crawlers: list[Callable[[list[str], Path], dict[str, Cost]]] = [
            partial(scrapy, "Scrapy, tuned", "yes"),
            embedded,
        ]
        if not options.short:
            crawlers += [
                partial(clustered, held.enter_context(own_servers())),
                lambda seeds, folder: scrapy(
                    "Scrapy, LinkExtractor", "", seeds[: options.slow_hosts], folder
                ),
            ]
        held.enter_context(one_core())
        for crawler in crawlers * options.rounds:
            web.log.clear()
            with scratch() as folder:
                for name, cost in crawler(seeds, folder).items():
                    costs[name].append(cost)
                    pages[name] = len({(hit.host, hit.path) for hit in web.log if hit.path in files})
                    print(f"{name}: {cost.cells()}", file=sys.stderr)
    print(
        "| crawler | pages | CPU s | wall s | peak MB | pages a CPU second |\n|---|---:|---:|---:|---:|---:|"
    )
    for name, rounds in costs.items():
        cost = median(rounds)
        rate = "" if name.startswith("-") else f"{pages[name] / cost.cpu:.0f}"
        print(f"| {name} | {pages[name]:,} | {cost.cells()} | {rate} |")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks pages", description=__doc__)
    parser.add_argument("--manuals", nargs="+", choices=MANUALS, default=list(MANUALS))
    parser.add_argument("--hosts", type=int, default=10)
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    parser.add_argument(
        "--slow-hosts", type=int, help="for the LinkExtractor alone, to save time; default: all"
    )
    parser.add_argument("--short", action="store_true", help="only the tuned spider and the embedded mode")
    options = parser.parse_args()
    for name in options.manuals:
        print(f"\n{MANUALS[name][0]}\n")
        compare(debian_data(*MANUALS[name]), options)
