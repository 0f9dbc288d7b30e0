"""Crawl under seeded faults, and compare each store with that of an undisturbed crawl (Linux)."""

import argparse
import shutil
import sys
import tempfile
import time
import traceback
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.support.servers import scratch
from benchmarks.support.web import LoopbackWeb
from scripts.chaos.cluster import crawl_in_cluster, crawl_sharded
from scripts.chaos.embedded import crawl_embedded
from scripts.chaos.outcome import Outcome, differences, gaps
from scripts.chaos.servers import TrialServers
from scripts.chaos.site import Site
from scripts.chaos.trial import Trial
from scripts.servers import Kafka, interrupt_on_termination
from shapecrawl_models import hub
from shapecrawl_runtime.settings import Settings

_MOST_SHOWN = 8


class Judge:
    """Holds each crawl against an undisturbed, embedded one of its site, which is made once."""

    def __init__(self, web: LoopbackWeb, root: Path) -> None:
        self._web, self._root = web, root
        self._expected: dict[Site, Outcome] = {}
        self.verdicts: list[bool] = []

    def hold(self, name: str, site: Site, crawl: Callable[[LoopbackWeb, Site, Path], Trial]) -> None:
        self._web.answer = site
        if site not in self._expected:
            self._run("undisturbed", site, partial(crawl_embedded, seed=0, kills=0))
            if not self.verdicts[-1]:
                sys.exit("There is nothing to compare with.")
        self._run(name, site, crawl)

    def _run(self, name: str, site: Site, crawl: Callable[[LoopbackWeb, Site, Path], Trial]) -> None:
        start, folder = time.monotonic(), self._root / name
        try:
            trial = crawl(self._web, site, folder)
            expected = self._expected.setdefault(site, trial.outcome)
            problems = [*trial.problems, *gaps(trial.outcome, site), *differences(expected, trial.outcome)]
            figures = _figures(trial)
        except Exception:
            problems, figures = [traceback.format_exc(-4)], "unfinished"
        verdict = f"FAILED in {len(problems):,} ways; see {folder}" if problems else "passed"
        print(f"{name}: {figures}, {time.monotonic() - start:.0f} s: {verdict}")
        print("".join(f"  {problem}\n" for problem in problems[:_MOST_SHOWN]), end="", flush=True)
        if not problems:
            shutil.rmtree(folder)
        self.verdicts.append(not problems)


def _figures(trial: Trial) -> str:
    kinds = Counter(key.split()[0] for key in trial.outcome)
    return (
        f"{kinds['page']:,} pages, {kinds['image']:,} images, {kinds['embedding']:,} embeddings, "
        f"{kinds['match']:,} matches, {trial.faults} faults, {trial.rolled_back:,} documents rolled back, "
        f"{trial.repeated:,} requests repeated"
    )


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m scripts.chaos", description=__doc__)
    parser.add_argument("--seeds", type=int, default=10, help="of the cluster's trials; default: 10")
    parser.add_argument("--embedded", type=int, default=3, metavar="SEEDS", help="default: 3")
    parser.add_argument("--first", type=int, default=1, metavar="SEED", help="default: 1")
    parser.add_argument("--sharded", action="store_true", help="also crawl through mongos over two shards")
    parser.add_argument("--hosts", type=int, help="default: 16")
    parser.add_argument("--pages", type=int, help="of each host; default: 12")
    parser.add_argument(
        "--plain", action="store_true", help="no embedder, renderer or watcher, and a picture for each page"
    )
    parser.add_argument("--short", action="store_true", help="plain, with 72 pages and fewer faults")
    options = parser.parse_args()
    hosts, pages = (6, 12) if options.short else (16, 12)
    options.hosts, options.pages = options.hosts or hosts, options.pages or pages
    if options.hosts < 6 or options.pages < 12:
        parser.error("the faults need at least 6 hosts of 12 pages to meet work")
    return options


def main() -> None:
    options = _options()
    plain = Site(options.hosts, options.pages, 0.4 if options.short else 0.7, optional_services=False)
    site = replace(plain, optional_services=not (options.plain or options.short))
    interrupt_on_termination()
    if options.seeds and site.optional_services:
        settings = Settings(kafka=None, mongo=None, models="on")
        hub.prepare(settings, [settings.embedding_model, settings.subject_model])
    root = Path(tempfile.mkdtemp(prefix="shapecrawl-chaos-"))
    with LoopbackWeb(site) as web, scratch() as folder:
        judge = Judge(web, root)
        if options.seeds:
            with ExitStack() as running:
                servers = TrialServers.start(folder, running)
                for seed in range(options.first, options.first + options.seeds):
                    crawl = partial(crawl_in_cluster, servers, seed=seed, short=options.short)
                    judge.hold(f"cluster-{seed}", site, crawl)
        if options.sharded:
            with Kafka(folder / "sharded") as kafka:
                judge.hold("sharded", plain, partial(crawl_sharded, kafka))
        for seed in range(options.first, options.first + options.embedded):
            crawl = partial(crawl_embedded, seed=seed, kills=2 if options.short else 6)
            judge.hold(f"embedded-{seed}", plain, crawl)
    if not all(judge.verdicts):
        sys.exit(f"{judge.verdicts.count(False)} of {len(judge.verdicts)} trials failed.")
    root.rmdir()


if __name__ == "__main__":
    main()
