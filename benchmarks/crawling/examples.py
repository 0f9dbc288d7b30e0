"""How well `--like` tells a chapter of the GIMP manual from the rest, beside `--topic`."""

import argparse
import random
from pathlib import Path
from statistics import fmean

from shapecrawl_indexer.focused.classifier import train
from shapecrawl_indexer.jobs.train_classifier import SAMPLE_SIZE
from shapecrawl_parser.page import read_page
from shapecrawl_schemas.crawls import Classifier, CrawlSettings

SITE = "http://manual.test/"
# By the start of their files' names, with the word that a user would try.
CHAPTERS = {
    "gimp-tool-": "tool",
    "gimp-filter-": "filter",
    "gimp-layer-": "layer",
    "gimp-selection-": "selection",
    "gimp-view-": "view",
    "script-fu-": "script",
}


def measure(
    pages: dict[str, bytes], chapter: str, settings: CrawlSettings, classifier: Classifier | None = None
) -> tuple[float, float, float]:
    """The area under the ROC curve of the relevance, and the precision and recall of the matches."""
    read = {
        name: read_page(body, SITE + name, "text/html", settings, classifier=classifier)
        for name, body in pages.items()
    }
    inside = [page for name, page in read.items() if name.startswith(chapter)]
    outside = [page for name, page in read.items() if not name.startswith(chapter)]
    gaps = [(one.relevance or 0) - (other.relevance or 0) for one in inside for other in outside]
    hits, matches = sum(page.matches for page in inside), sum(page.matches for page in read.values())
    return fmean((gap > 0) + (gap == 0) / 2 for gap in gaps), hits / max(matches, 1), hits / len(inside)


def from_examples(
    pages: dict[str, bytes], chapter: str, number: int, seed: int
) -> tuple[float, float, float]:
    chance = random.Random(seed)
    examples = chance.sample([name for name in pages if name.startswith(chapter)], number)
    rest = {name: body for name, body in pages.items() if name not in examples}
    settings = CrawlSettings(like=[SITE + name for name in examples], images=False)

    def texts(names: list[str]) -> list[str]:
        read = (read_page(pages[name], SITE + name, "text/html", settings) for name in names)
        return [f"{page.title} {page.text}" for page in read]

    classifier = train(texts(examples), texts(["index.html", *chance.sample(list(rest), SAMPLE_SIZE - 1)]))
    return measure(rest, chapter, settings, classifier)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manual", type=Path, help="the folder of the manual's English pages")
    parser.add_argument("--draws", type=int, default=3, help="of examples, for each chapter")
    arguments = parser.parse_args()
    pages = {path.name: path.read_bytes() for path in sorted(arguments.manual.glob("*.html"))}
    print(f"{len(pages)} pages, {len(CHAPTERS)} chapters\n{'':<12}   AUC  precision  recall")

    def report(label: str, rows: list[tuple[float, float, float]]) -> None:
        auc, precision, recall = map(fmean, zip(*rows, strict=True))
        print(f"{label:<12} {auc:5.2f} {precision:10.2f} {recall:7.2f}", flush=True)

    report("--topic", [measure(pages, name, CrawlSettings(topic=word)) for name, word in CHAPTERS.items()])
    for number in (1, 5):
        draws = [(chapter, seed) for chapter in CHAPTERS for seed in range(arguments.draws)]
        report(f"--like x {number}", [from_examples(pages, name, number, seed) for name, seed in draws])
