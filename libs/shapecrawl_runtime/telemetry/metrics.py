"""The catalogue of metrics, from which docs/reference/metrics.md is written.

- Labels take a few fixed values: never a host, a URL or an error's text.
- Every metric has a label, so a process shows only the series that it starts.
- A counter's series starts at 0 with its service, or `rate()` would miss the first event.
"""

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, TypeVar, get_args

from prometheus_client import Counter, Gauge, Histogram, disable_created_metrics

from shapecrawl_schemas.fetch_reasons import FETCH_REASONS, UnreadableImage
from shapecrawl_schemas.services import FAILURE_TOPICS, GROUPS, REQUEST_TOPICS

disable_created_metrics()  # type: ignore[no-untyped-call]

M = TypeVar("M", Counter, Gauge, Histogram)

CONTROL = "control"
STAGE = ContextVar("stage", default=CONTROL)
"""The stage whose code is running. Outside any, it is a command or the API."""
MOST_CRAWLS = 50
OTHER_CRAWLS = "(other)"
_SECONDS = (0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)


@dataclass(frozen=True)
class Entry:
    name: str
    kind: str
    labels: Sequence[str]
    meaning: str
    source: str


CATALOGUE: list[Entry] = []


def _metric(kind: type[M], source: str, name: str, labels: str, meaning: str) -> M:
    entry = Entry(f"shapecrawl_{name}", kind.__name__.lower(), labels.split(), meaning, source)
    CATALOGUE.append(entry)
    options: dict[str, Any] = {"buckets": _SECONDS} if kind is Histogram else {}
    return kind(entry.name, meaning, entry.labels, **options)


# fmt: off
RECORDS_IN = _metric(Counter, "Each stage", "records_in_total", "stage topic",
    "Records that a stage finished.")
RECORDS_OUT = _metric(Counter, "Each stage", "records_out_total", "stage topic",
    "Records that a stage published. Commands and the API count as the stage `control`.")
ERRORS = _metric(Counter, "Each stage", "errors_total", "stage reason",
    "Records that ended in a failure: failed fetches, unreadable images and dead letters.")
DEAD_LETTERS = _metric(Counter, "Each stage", "dead_letters_total", "stage reason",
    "Records that were given up on and sent to `dead.letters`.")
LOST_RECORDS = _metric(Counter, "Each stage", "lost_records_total", "stage topic",
    "Records that Kafka deleted before the stage read them. For a group without offsets, all it has deleted.")
OUTAGES = _metric(Counter, "Each stage", "outages_total", "stage",
    "Tries that found Kafka, the store or a disk unavailable. The stage `config` reads crawls' settings.")
HANDLING = _metric(Histogram, "Each stage", "handling_seconds", "stage",
    "Time from taking a batch to finishing it. A fetcher's includes the wait for the host.")
IN_FLIGHT = _metric(Gauge, "Each stage", "in_flight_records", "stage",
    "Records taken and not yet finished.")
LAST_PROGRESS = _metric(Gauge, "Each stage", "last_progress_timestamp_seconds", "stage",
    "When a stage last finished a record, or else when it started.")

LAG = _metric(Gauge, "Every service", "lag_records", "stage topic",
    "Records after the stage's committed offsets. Every service reports every stage, so take the `max`.")

FETCHES = _metric(Counter, "Fetcher", "fetches_total", "crawl outcome reason",
    "Tasks that were answered. The reason `robots` is a refusal by robots.txt, and `throttled` a 429 or 503.")
FETCHED_BYTES = _metric(Counter, "Fetcher", "fetched_bytes_total", "crawl kind",
    "Bytes of the bodies that were fetched, decompressed.")
REQUESTS = _metric(Histogram, "Fetcher", "request_seconds", "kind",
    "Time that a task's last request took, without our own waits.")
CAPPED = _metric(Gauge, "Fetcher", "bandwidth_waiting_transfers", "stage",
    "Transfers that the bandwidth cap holds back right now.")

BACKOFFS = _metric(Counter, "Indexer", "backoffs_total", "reason",
    "Times that a host was put on hold, or its hold lengthened, after a failure.")
TROUBLED_HOSTS = _metric(Gauge, "Indexer", "troubled_hosts", "trouble",
    "Hosts that are `ailing`, since much of them answers badly, and those that block us: `denied`.")
JOBS = _metric(Gauge, "Indexer", "image_jobs", "kind state",
    "Jobs on stored images that are `waiting`, `leased` or `failed`.")
REVISITS = _metric(Counter, "Indexer", "revisits_total", "found",
    "Revisits, by what they found.")
FRONTIER = _metric(Gauge, "Indexer", "frontier_urls", "crawl kind",
    "URLs that wait for their first visit, also those that a limit or a hold keeps back.")
URLS = _metric(Gauge, "Indexer", "urls", "crawl state",
    "Known URLs, by what became of them.")
JUDGED = _metric(Gauge, "Indexer", "harvest_judged_pages", "crawl",
    "Fetched pages of a crawl that has a topic or examples.")
MATCHING = _metric(Gauge, "Indexer", "harvest_matching_pages", "crawl",
    "Those of them that match. Their share is the harvest rate.")
OUTLOOK = {
    "freshness": _metric(Gauge, "Indexer", "freshness_ratio", "crawl",
        "The share of a running crawl's copies that are expected to be current."),
    "age": _metric(Gauge, "Indexer", "age_seconds", "crawl",
        "Mean time since a copy went stale, with 0 for a current one."),
    "lag": _metric(Gauge, "Indexer", "revisit_lag_seconds", "crawl",
        "Mean time that a revisit is overdue."),
    "changed_share": _metric(Gauge, "Indexer", "revisit_changed_ratio", "crawl",
        "The share of revisits that found a change."),
}
STORE_BYTES = _metric(Gauge, "Indexer", "store_bytes", "store",
    "The store's size on disk, with its indexes. For SQLite it leaves out the folder of images.")
STORE_FREE_BYTES = _metric(Gauge, "Indexer", "store_free_bytes", "store",
    "Free space on the store's disk. Absent if the server does not tell.")

JOBS_DONE = _metric(Counter, "Embedder and shaper", "finished_jobs_total", "kind outcome",
    "Jobs on stored images that were `done` or `failed`.")

RENDERS = _metric(Counter, "Renderer", "renders_total", "outcome",
    "Pages that were `rendered`, or left `incomplete`.")
RENDER_REQUESTS = _metric(Counter, "Renderer", "render_requests_total", "outcome",
    "Requests of pages, other than for images: `fetched`, `cached`, `failed` or `withheld`.")

WATCH_DELAY = _metric(Gauge, "Indexer", "watch_delay_seconds", "",
    "How long the oldest new image or page has waited for a watcher.")
WEBHOOKS_WAITING = _metric(Gauge, "Indexer", "webhook_calls_waiting", "",
    "Matches that their watch's webhook has not yet accepted.")
WATCH_FINDS = _metric(Counter, "Watcher", "watch_finds_total", "",
    "Matches that were reported to the indexer, which drops any repeats.")
WEBHOOK_CALLS = _metric(Counter, "Watcher", "webhook_calls_total", "outcome",
    "Calls of webhooks that were `accepted` or `failed`.")

STORE_ERRORS = _metric(Counter, "Indexer and search", "store_errors_total", "reason",
    "Calls to the store that failed.")

SEARCHES = _metric(Histogram, "Search", "search_seconds", "by",
    "Time to answer a search, waiting included.")
SEARCH_LAG = _metric(Gauge, "Search", "search_lag_records", "",
    "Changes on `images.indexed` that this replica knows of and has not indexed yet.")
SEARCH_CAUGHT_UP = _metric(Gauge, "Search", "search_caught_up_timestamp_seconds", "",
    "This replica finds all that was announced before this time. 0 until its indexes are built.")
SEARCH_COMPARISONS = _metric(Counter, "Search", "search_comparisons_total", "",
    "Times that this replica compared its indexes with the whole store.")
# fmt: on

KINDS = ("page", "image", "sitemap")
DEAD_LETTER_REASONS = ("bad_record", "record_too_large", "worker_lost", "internal_error")
STORE_ERROR_REASONS = ("unavailable", "denied", "rejected")
REVISIT_FINDINGS = ("changed", "unchanged", "unknown")
_FAILURES = {
    "fetcher": FETCH_REASONS["failed"],
    "shaper": [*get_args(UnreadableImage), "no_detector", "detector_failed"],
}


def start(metric: Counter | Gauge | Histogram, *values: Iterable[str]) -> None:
    """A series for each combination of the labels' values."""
    for labels in itertools.product(*values):
        metric.labels(*labels)


def start_stage(stage: str, topics: Sequence[str]) -> None:
    start(RECORDS_IN, [stage], topics)
    start(LOST_RECORDS, [stage], topics)
    start(RECORDS_OUT, [stage], FAILURE_TOPICS)
    if stage in GROUPS:
        start(RECORDS_OUT, [stage], GROUPS[stage].writes)
    start(ERRORS, [stage], (*_FAILURES.get(stage, ()), *DEAD_LETTER_REASONS))
    start(DEAD_LETTERS, [stage], DEAD_LETTER_REASONS)
    start(OUTAGES, [stage, "config"])
    start(HANDLING, [stage])
    start(IN_FLIGHT, [stage])
    LAST_PROGRESS.labels(stage).set_to_current_time()


class StageSeries:
    """Those that change with every batch. Finding a series costs more than changing it."""

    def __init__(self, stage: str) -> None:
        self.in_flight = IN_FLIGHT.labels(stage)
        self.handling = HANDLING.labels(stage)
        self.last_progress = LAST_PROGRESS.labels(stage)
        self.records_in = cache(partial(RECORDS_IN.labels, stage))


records_out = cache(RECORDS_OUT.labels)


class FetcherLabels:
    """The `crawl` label of a fetcher's counters. Up to `MOST_CRAWLS` crawls have their own at a time."""

    def __init__(self, opt_outs: Iterable[str], runs: Callable[[str], bool]) -> None:
        self._opt_outs = list(opt_outs)
        self._runs = runs
        self._named: set[str] = set()
        self._start(OTHER_CRAWLS)
        start(REQUESTS, KINDS)
        start(CAPPED, ["fetcher"])

    def of(self, crawl: str) -> str:
        if crawl in self._named:
            return crawl
        if len(self._named) >= MOST_CRAWLS:
            idle = next((name for name in self._named if not self._runs(name)), None)
            if idle is None:
                return OTHER_CRAWLS
            self._named.remove(idle)
            for counter in (FETCHES, FETCHED_BYTES):
                counter.remove_by_labels({"crawl": idle})
        self._named.add(crawl)
        self._start(crawl)
        return crawl

    def _start(self, crawl: str) -> None:
        for outcome, reasons in FETCH_REASONS.items():
            start(FETCHES, [crawl], [outcome], reasons)
        start(FETCHES, [crawl], ["filtered"], self._opt_outs)
        start(FETCHED_BYTES, [crawl], KINDS)


def start_renderer() -> None:
    start(RENDERS, ["rendered", "incomplete"])
    start(RENDER_REQUESTS, ["fetched", "cached", "failed", "withheld"])


def start_search(ways: Iterable[str]) -> None:
    start(SEARCHES, ways)
    start(RECORDS_OUT, [CONTROL], REQUEST_TOPICS)
    start(OUTAGES, ["search", "config", CONTROL])


def replace(gauge: Gauge, values: Mapping[Any, float]) -> None:
    """Keys are tuples of label values. Scrapes are answered on this event loop, so none sees the gap."""
    gauge.clear()
    for labels, value in values.items():
        gauge.labels(*labels).set(value)
