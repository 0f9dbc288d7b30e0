"""Crawl under seeded faults, and compare each store with that of an undisturbed crawl (Linux)."""

import argparse
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.support.servers import own_servers
from benchmarks.support.web import LoopbackWeb
from scripts.chaos.cluster import crawl_in_cluster
from scripts.chaos.embedded import crawl_embedded
from scripts.chaos.outcome import Outcome, differences
from scripts.chaos.site import Site
from scripts.chaos.trial import Trial
from scripts.servers import interrupt_on_termination

_MOST_SHOWN = 8


def passes(name: str, expected: Outcome, folder: Path, crawl: Callable[[], Trial]) -> bool:
    """The first trial fills `expected`."""
    start = time.monotonic()
    try:
        trial = crawl()
        expected |= {} if expected else trial.outcome
        problems = [*trial.problems, *differences(expected, trial.outcome)]
        pages, images = (sum(key.startswith(kind) for key in trial.outcome) for kind in ("page ", "image "))
        figures = (
            f"{pages:,} pages, {images:,} images, {trial.faults} faults, {trial.repeated:,} requests repeated"
        )
    except Exception as error:
        problems, figures = [repr(error)], "unfinished"
    verdict = f"FAILED in {len(problems):,} ways; see {folder}" if problems else "passed"
    print(f"{name}: {figures}, {time.monotonic() - start:.0f} s: {verdict}")
    print("".join(f"  {problem}\n" for problem in problems[:_MOST_SHOWN]), end="", flush=True)
    if not problems:
        shutil.rmtree(folder)
    return not problems


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.chaos", description=__doc__)
    parser.add_argument("--seeds", type=int, default=20, help="of the cluster's trials; default: 20")
    parser.add_argument("--embedded", type=int, default=3, metavar="SEEDS", help="default: 3")
    parser.add_argument("--first", type=int, default=1, metavar="SEED", help="default: 1")
    parser.add_argument("--short", action="store_true", help="150 pages and fewer kills")
    options = parser.parse_args()
    site, first = Site(10, 15, 0.4) if options.short else Site(100, 50, 0.1), options.first
    interrupt_on_termination()
    root, expected = Path(tempfile.mkdtemp(prefix="shapecrawl-chaos-")), Outcome()
    with LoopbackWeb(site) as web, own_servers() as servers:
        cluster = partial(crawl_in_cluster, servers, web, site, short=options.short)
        embedded = partial(crawl_embedded, web, site, kills=2 if options.short else 6)
        trials = [
            ("undisturbed", partial(embedded, kills=0), 0),
            *((f"cluster-{seed}", cluster, seed) for seed in range(first, first + options.seeds)),
            *((f"embedded-{seed}", embedded, seed) for seed in range(first, first + options.embedded)),
        ]
        verdicts = [
            passes(name, expected, root / name, partial(crawl, root / name, seed))
            for name, crawl, seed in trials
        ]
    if sum(key.startswith(("page ", "image ")) for key in expected) != site.requests:
        sys.exit("The undisturbed crawl did not get the whole site.")
    if not all(verdicts):
        sys.exit(f"{verdicts.count(False)} of {len(verdicts)} trials failed.")
    root.rmdir()


if __name__ == "__main__":
    main()
