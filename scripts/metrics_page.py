"""docs/reference/metrics.md, from the catalogue."""

import itertools
from collections.abc import Iterable

from shapecrawl_runtime.telemetry import metrics
from shapecrawl_schemas.fetch_reasons import FETCH_REASONS
from shapecrawl_schemas.jobs import WORKER_OF


def _words(words: Iterable[str]) -> str:
    return ", ".join(f"`{word}`" for word in words if word)


def metrics_page() -> str:
    lines = [
        "# Metrics",
        "",
        "What `/metrics` gives, beside the client library's `process_*` and `python_*`.",
        "[Monitoring](../operations/monitoring.md) says how to read them. "
        "`python -m scripts.reference` writes this page.",
    ]
    for source, entries in itertools.groupby(metrics.CATALOGUE, lambda entry: entry.source):
        lines += ["", f"## {source}", "", "| metric | type | labels | meaning |", "|---|---|---|---|"]
        lines += [f"| `{one.name}` | {one.kind} | {_words(one.labels)} | {one.meaning} |" for one in entries]
    values = {
        "`kind`": _words(metrics.KINDS),
        "`kind` of a job": _words(tuple(WORKER_OF)),
        "`found`": _words(metrics.REVISIT_FINDINGS),
        "`crawl`": f"The names of up to {metrics.MOST_CRAWLS} crawls: those that run, then the last to be "
        "changed. A fetcher names the first that it works for, until one no longer runs and another needs "
        f"its place. The counts of the rest are summed as `{metrics.OTHER_CRAWLS}`.",
        "`reason` of a dead letter": _words(metrics.DEAD_LETTER_REASONS),
        "`reason` of a store error": _words(metrics.STORE_ERROR_REASONS),
    }
    lines += ["", "## Labels", "", "| label | values |", "|---|---|"]
    lines += [f"| {label} | {text} |" for label, text in values.items()]
    lines += ["", "The [fetcher](../../services/fetcher/README.md) explains its outcomes and reasons."]
    lines += ["The words of `SHAPECRAWL_OPT_OUTS` are reasons of `filtered` too."]
    lines += ["", "| `outcome` | `reason` |", "|---|---|"]
    lines += [f"| `{outcome}` | {_words(reasons)} |" for outcome, reasons in FETCH_REASONS.items()]
    return "\n".join(lines) + "\n"
