"""Harvest rate, target recall, search length and robustness of each strategy, in 10% of a web's pages.

The product's parser and indexer crawl the GIMP manual and generated webs with a fake clock. With --live the
real services crawl a generated web on loopback, beside the simulation of the same crawl.
Strategies were tuned on the generated web of seed 1, and on other topics than those below.
Without --strategy, the benchmarks `forums` and `sight` follow.
"""

import argparse
import asyncio
import functools
import html
import io
import itertools
import math
import random
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median
from urllib.parse import urljoin

from PIL import Image

from benchmarks.crawling import forums, sight
from benchmarks.crawling.forum_web import STYLES
from benchmarks.crawling.steering_crawls import Haul, Hunt, cluster, simulate
from benchmarks.crawling.steering_curves import as_svg, as_text
from benchmarks.crawling.steering_web import GeneratedWeb
from benchmarks.support.product import debian_data
from benchmarks.support.verdicts import verdict
from shapecrawl_indexer.strategies.registry import BUILT_IN, default_name
from shapecrawl_schemas.crawls import CrawlSettings
from tests.support.web import Reply, Request, Route, Web

MANUAL_TOPICS = ("blur", "path", "selection", "mask", "guide", "alpha", "text", "transform")
WEB_TOPICS = ("lighthouse", "glacier", "violin", "beetle", "volcano", "windmill")
DEFAULT = default_name(CrawlSettings(topic="any"))
_MANUAL = "http://gimp.test/"
_POINTS = 20
_LIVE_DELAY = 0.25

Trial = tuple[Hunt, Sequence[Sequence[str]]]
"""A hunt with two sets of seeds that have none in common."""


@dataclass
class Figures:
    harvest: float
    recall: list[float]
    """Of the target pages, as the crawl goes on."""
    gathered: list[float]
    """The same for the wanted images."""
    search_length: float
    """Pages fetched until a tenth of the targets are."""
    overlap: float
    seconds: float


def harvest_rate(hunt: Hunt, haul: Haul) -> float:
    return len(haul.images.intersection(itertools.chain(*hunt.wanted.values()))) / len(haul.pages)


def figures_of(hunt: Hunt, haul: Haul, twin: Haul) -> Figures:
    hits = [at for at, url in enumerate(haul.pages, 1) if url in hunt.wanted]
    marks = [hunt.budget * point / _POINTS for point in range(_POINTS + 1)]
    images = [{url for at in hits if at <= mark for url in hunt.wanted[haul.pages[at - 1]]} for mark in marks]
    tenth, wanted = math.ceil(len(hunt.wanted) / 10), set(itertools.chain(*hunt.wanted.values()))
    return Figures(
        harvest=harvest_rate(hunt, haul),
        recall=[sum(at <= mark for at in hits) / len(hunt.wanted) for mark in marks],
        gathered=[len(some & haul.images) / max(len(wanted), 1) for some in images],
        search_length=hits[tenth - 1] if len(hits) >= tenth else math.inf,
        overlap=len({*haul.pages} & {*twin.pages}) / len(haul.pages),
        seconds=haul.seconds,
    )


def manual_trials(folder: Path, topics: Iterable[str], seed: int) -> Iterator[Trial]:
    """Targets have the topic in their title. Their images are wanted, but not the icons of many pages."""
    pages = {_MANUAL + path.name: path.read_text() for path in sorted(folder.glob("*.html"))}
    shown = {
        url: sorted({urljoin(url, source) for source in re.findall(r'<img[^>]* src="([^"]+)"', text)})
        for url, text in pages.items()
    }
    uses = Counter(itertools.chain(*shown.values()))
    for topic in topics:
        wanted = {
            url: [image for image in shown[url] if uses[image] <= 3]
            for url, text in pages.items()
            if re.search(rf"\b{topic}s?\b", html.unescape(text.split("<title>")[1].split("</")[0]), re.I)
        }
        hunt = Hunt(
            topic, lambda url: pages[url].encode() if url in pages else None, wanted, len(pages) // 10
        )
        hunt.scope = "host"
        elsewhere = random.Random(f"{seed} {topic}").choice(sorted(pages.keys() - {_MANUAL + "index.html"}))
        yield hunt, [[_MANUAL + "index.html"], [elsewhere]]


def web_trial(web: GeneratedWeb, topic: str) -> Trial:
    def body_of(url: str) -> bytes | None:
        scheme, _, host, path = url.split("/", 3)
        text = web.html(web.origins.index(f"{scheme}//{host}"), f"/{path}")
        return text.encode() if text else None

    return Hunt(topic, body_of, web.wanted(topic), len(web) // 10), [web.seeds(topic, n) for n in (0, 1)]


def measure(trials: Iterable[Trial], strategies: Sequence[str], focus: int) -> dict[str, list[Figures]]:
    figures = defaultdict(list)
    for hunt, seed_sets in trials:
        for strategy in strategies:
            one, other = (asyncio.run(simulate(hunt, s, strategy=strategy, focus=focus)) for s in seed_sets)
            figures[strategy] += [figures_of(hunt, one, other), figures_of(hunt, other, one)]
        print(f"  {hunt.topic}: {len(hunt.wanted)} target pages", file=sys.stderr, flush=True)
    return figures


def mean_curve(curves: Iterable[Sequence[float]]) -> list[float]:
    return [fmean(values) for values in zip(*curves, strict=True)]


def show(title: str, figures: Mapping[str, Sequence[Figures]]) -> None:
    print(f"\n{title}, {len(next(iter(figures.values())))} crawls for each strategy")
    print(
        "strategy      harvest (range)     recall (least)  search length  robustness  seconds  recall curve"
    )
    for name, runs in figures.items():
        harvests, recalls = [run.harvest for run in runs], [run.recall[-1] for run in runs]
        length = median(run.search_length for run in runs)
        print(
            f"{name:<13} {fmean(harvests):.3f} ({min(harvests):.2f}-{max(harvests):.2f})   "
            f"{fmean(recalls):>6.1%} ({min(recalls):>4.0%})  "
            f"{'not reached' if length == math.inf else f'{length:,.0f}':>14}  "
            f"{fmean(run.overlap for run in runs):>10.0%}  {fmean(run.seconds for run in runs):>7.0f}  "
            f"|{as_text(mean_curve(run.recall for run in runs))}|"
        )


def compare(options: argparse.Namespace) -> bool:
    strategies = list(dict.fromkeys(options.strategy or BUILT_IN))
    folder = debian_data("gimp-help-en", "usr/share/gimp/2.0/help/en")
    trials = list(manual_trials(folder, MANUAL_TOPICS, options.seed))
    manual = measure(trials, strategies, options.focus)
    show(f"The GIMP manual, {trials[0][0].budget} pages", manual)
    webs = (
        web_trial(GeneratedWeb(seed), WEB_TOPICS[seed % len(WEB_TOPICS)])
        for seed in range(options.seed, options.seed + options.webs)
    )
    generated = measure(webs, strategies, options.focus)
    show("Generated webs, 2,000 of 20,000 pages", generated)
    recall = {name: mean_curve(run.recall for run in runs) for name, runs in manual.items()}
    gathered = {name: mean_curve(run.gathered for run in runs) for name, runs in generated.items()}
    panels = {
        "GIMP manual: target pages found": (trials[0][0].budget, recall),
        "Generated webs: wanted images gathered": (2000, gathered),
    }
    options.svg.write_text(as_svg(panels))
    print(f"\nThe curves are in {options.svg}.")
    if not {"breadth", "shark", "learned", DEFAULT} <= {*strategies}:
        return True
    harvest = {name: fmean(run.harvest for run in runs) for name, runs in generated.items()}
    gain, edge = harvest[DEFAULT] / harvest["breadth"], harvest["learned"] / harvest["shark"]
    pairs = list(zip(generated["learned"], generated["shark"], strict=True))
    wins = f"ahead in {sum(one.harvest > other.harvest for one, other in pairs)} of {len(pairs)} crawls"
    found = recall[DEFAULT][-1]
    return all(
        [
            verdict(f"{DEFAULT} finds {found:.1%} of the manual's targets; at least 90%", found >= 0.9),
            verdict(f"{DEFAULT} gathers {gain:.1f} times breadth's wanted images; at least 4", gain >= 4),
            verdict(f"learned gathers {edge:.2f} times shark's, and is {wins}; above 1", edge > 1),
        ]
    )


def live(options: argparse.Namespace) -> bool:
    """Counted in the servers' logs. Images are fetched, but are too small to be traced."""
    generated, topic = GeneratedWeb(options.seed), WEB_TOPICS[options.seed % len(WEB_TOPICS)]
    Image.new("L", (8, 8)).save(picture := io.BytesIO(), "png")

    def answer(host: int, request: Request) -> Route:
        if request.path.endswith(".png"):
            return picture.getvalue()
        return generated.html(host, request.path) or Reply("Not found", 404)

    with Web() as web:
        sites = [web.site({"/*": functools.partial(answer, host)}) for host in range(len(generated.hosts))]
        generated.origins = [site.origin for site in sites]
        hunt, (seeds, _) = web_trial(generated, topic)
        simulated = asyncio.run(simulate(hunt, seeds, delay=_LIVE_DELAY, focus=options.focus))
        with cluster(options.indexers) as deployment:
            limits = ["--max-pages", hunt.budget, "--delay", _LIVE_DELAY, "--focus", options.focus]
            deployment.run("crawl", *seeds, "--topic", topic, "--scope", "web", *limits, timeout=1200)
        log = [(site.url(one.path), one) for site in sites for one in site.log if one.status == 200]
        log.sort(key=lambda entry: entry[1].start)
    pages = [url for url, _ in log if not url.endswith(".png")]
    real = Haul(pages, {url for url, _ in log} - {*pages}, log[-1][1].end - log[0][1].start)
    for name, haul in (("simulated", simulated), (f"live, {options.indexers} indexers", real)):
        figures = figures_of(hunt, haul, haul)
        print(
            f"{name:<18} {len(haul.pages):,} pages in {haul.seconds:.0f} s, harvest {figures.harvest:.3f}, "
            f"recall {figures.recall[-1]:.1%} |{as_text(figures.recall)}|"
        )
    kept = harvest_rate(hunt, real) / harvest_rate(hunt, simulated)
    return verdict(
        f"the live crawl keeps {kept:.0%} of the simulated harvest rate; at least 80%", kept >= 0.8
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks steering", description=__doc__)
    parser.add_argument("--live", action="store_true", help="crawl on Kafka and MongoDB")
    parser.add_argument("--indexers", type=int, default=2, help="of the live crawl")
    parser.add_argument("--seed", type=int, default=2, help="of the first generated web")
    parser.add_argument("--webs", type=int, default=3, help="how many to generate, each with another topic")
    parser.add_argument("--strategy", action="append", help="a plug-in's too; by default all built-in ones")
    parser.add_argument("--focus", type=int, default=CrawlSettings().focus)
    parser.add_argument("--svg", type=Path, default=Path("steering.svg"), help="where the curves go")
    options = parser.parse_args()
    met = (live if options.live else compare)(options)
    if not (options.live or options.strategy):
        met &= forums.compare([*STYLES], options.seed, forums.THREADS, forums.simulated)
        met &= sight.compare(sight.SEEDS)
    if not met:
        sys.exit(1)
