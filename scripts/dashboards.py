"""The Grafana dashboards. Their queries need no recording rule, since installing the rules is optional."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

_SOURCE = {"type": "prometheus", "uid": "${datasource}"}
_COLUMNS, _WIDTH, _HEIGHT = 3, 8, 8
_NAMESPACE = 'namespace=~"$namespace"'
_JOBS = f'{{job=~".*shapecrawl.*", {_NAMESPACE}}}'


@dataclass(frozen=True)
class Panel:
    title: str
    unit: str
    description: str
    queries: dict[str, str]
    """By legend."""


def _series(name: str, *tests: str) -> str:
    return f"shapecrawl_{name}{{{', '.join((_NAMESPACE, *tests))}}}"


def _rate(name: str, by: str, *tests: str) -> str:
    return f"sum by ({by}) (rate({_series(name, *tests)}[$__rate_interval]))"


def _quantile(share: float, name: str, by: str) -> str:
    return f"histogram_quantile({share}, {_rate(f'{name}_bucket', f'le, {by}')})"


def _of_crawls(name: str, *tests: str) -> str:
    return _series(name, 'crawl=~"$crawl"', *tests)


def _per_copy(name: str) -> str:
    """The mean over indexers, each by the copies that it holds."""
    copies = _of_crawls("urls", 'state="fetched"')
    return f"sum by (crawl) ({_of_crawls(name)} * ignoring (state) {copies}) / sum by (crawl) ({copies})"


_STAGE, _REASON, _CRAWL = "{{stage}}", "{{reason}}", "{{crawl}}"

# fmt: off
PIPELINE = [
    Panel("Lag", "short", "Records that wait for each stage, also while none of its processes runs.",
        {_STAGE: f"sum by (stage) (max by (namespace, stage, topic) ({_series('lag_records')}))"}),
    Panel("Records in", "ops", "Records that each stage finishes.",
        {_STAGE: _rate("records_in_total", "stage")}),
    Panel("Records out", "ops", "Records that each stage publishes.",
        {_STAGE: _rate("records_out_total", "stage")}),
    Panel("Since last progress", "s", "It also rises while a stage is idle, so read it beside the lag.",
        {_STAGE: f"time() - max by (stage) ({_series('last_progress_timestamp_seconds')})"}),
    Panel("Handling time, 95th percentile", "s", "Of a batch. The fetcher's includes the wait for the host.",
        {_STAGE: _quantile(0.95, "handling_seconds", "stage")}),
    Panel("In flight", "short", "Records taken and not yet finished.",
        {_STAGE: f"sum by (stage) ({_series('in_flight_records')})"}),
    Panel("Errors", "ops", "Failed fetches, unreadable images and dead letters. Empty while there are none.",
        {f"{_STAGE}: {_REASON}": _rate("errors_total", "stage, reason") + " > 0"}),
    Panel("Dead letters", "ops", "`shapecrawl dead-letters list` shows them.",
        {_STAGE: _rate("dead_letters_total", "stage")}),
    Panel("Lost records", "short", "Those that Kafka deleted unread, since each process started.",
        {_STAGE: f"sum by (stage) ({_series('lost_records_total')})"}),
    Panel("Jobs on stored images", "short", "Leased ones are with a worker. Failed ones are not tried again.",
        {"{{kind}}: {{state}}": f"sum by (kind, state) ({_series('image_jobs')})"}),
    Panel("Finished jobs", "ops", "Embeddings, outlines and detections that embedders and shapers finish.",
        {"{{kind}}: {{outcome}}": _rate("finished_jobs_total", "kind, outcome")}),
    Panel("Rendering", "ops", "Pages that renderers finish, and what became of those pages' requests.",
        {"pages {{outcome}}": _rate("renders_total", "outcome"),
         "requests {{outcome}}": _rate("render_requests_total", "outcome")}),
    Panel("Watches", "short", "Seconds that news has waited for a watcher, and calls of webhooks.",
        {"delay": f"max({_series('watch_delay_seconds')})",
         "calls waiting": f"sum({_series('webhook_calls_waiting')})",
         "calls a second: {{outcome}}": _rate("webhook_calls_total", "outcome")}),
    Panel("Outages and store errors", "ops", "Tries that found Kafka, the store or a disk unusable.",
        {f"{_STAGE} waits": _rate("outages_total", "stage"),
         f"store {_REASON}": _rate("store_errors_total", "reason")}),
    Panel("Store", "bytes", "Its size on disk, and the room that is left.",
        {"used": f"max({_series('store_bytes')})", "free": f"min({_series('store_free_bytes')})"}),
    Panel("Searches", "reqps", "By what they compare.",
        {"{{by}}": _rate("search_seconds_count", "by")}),
    Panel("Search time, 95th percentile", "s", "With the wait for a free place.",
        {"{{by}}": _quantile(0.95, "search_seconds", "by")}),
    Panel("Search's delay", "s", "For how long the slowest replica may have lacked a change.",
        {"delay": f"time() - min({_series('search_caught_up_timestamp_seconds')} > 0)"}),
    Panel("Search's lag", "short", "Changes that wait, and comparisons with the whole store in an hour.",
        {"waiting": f"max({_series('search_lag_records')})",
         "comparisons": f"sum(increase({_series('search_comparisons_total')}[1h]))"}),
    Panel("Processes", "short", "Those that answer a scrape.",
        {"{{job}}": f"sum by (job) (up{_JOBS})"}),
    Panel("CPU", "percentunit", "Of one core, without the services' worker processes.",
        {"{{job}}": f"sum by (job) (rate(process_cpu_seconds_total{_JOBS}[$__rate_interval]))"}),
    Panel("Memory", "bytes", "Of each service's largest process, without its workers.",
        {"{{job}}": f"max by (job) (process_resident_memory_bytes{_JOBS})"}),
]

QUALITY = [
    Panel("Harvest rate", "percentunit", "Fetched pages that match, for crawls with a topic or examples.",
        {_CRAWL: f"sum by (crawl) ({_of_crawls('harvest_matching_pages')})"
                 f" / sum by (crawl) ({_of_crawls('harvest_judged_pages')})"}),
    Panel("Frontier", "short", "URLs that wait for their first visit.",
        {"{{crawl}}: {{kind}}": f"sum by (crawl, kind) ({_of_crawls('frontier_urls')})"}),
    Panel("URLs", "short", "What became of the known URLs.",
        {"{{state}}": f"sum by (state) ({_of_crawls('urls')})"}),
    Panel("Freshness", "percentunit", "Copies that are expected to be current.",
        {_CRAWL: _per_copy("freshness_ratio")}),
    Panel("Age and revisit lag", "s", "Mean time that a copy is stale, and that its revisit is overdue.",
        {f"{_CRAWL}: age": _per_copy("age_seconds"), f"{_CRAWL}: overdue": _per_copy("revisit_lag_seconds")}),
    Panel("Revisits", "ops", "By what they found. Of all crawls.",
        {"{{found}}": _rate("revisits_total", "found")}),
    Panel("Fetches", "ops", "By outcome. Of all crawls.",
        {"{{outcome}}": _rate("fetches_total", "outcome")}),
    Panel("Refusals", "ops", "By robots.txt, or because the address is not public. Of all crawls.",
        {_REASON: _rate("fetches_total", "reason", 'outcome="refused"')}),
    Panel("Back-offs", "ops", "Hosts put on hold after a failure. Of all crawls.",
        {_REASON: _rate("backoffs_total", "reason")}),
    Panel("Troubled hosts", "short", "Ailing hosts answer badly; denied ones block us. Of all crawls.",
        {"{{trouble}}": f"sum by (trouble) ({_series('troubled_hosts')})"}),
    Panel("Filtered", "ops", "What was not kept, and why. Of all crawls. Empty while all is kept.",
        {_REASON: _rate("fetches_total", "reason", 'outcome="filtered"') + " > 0"}),
    Panel("Request time, 95th percentile", "s", "How slowly sites answer. Of all crawls.",
        {"{{kind}}": _quantile(0.95, "request_seconds", "kind")}),
    Panel("Download rate", "Bps", "Bodies, decompressed. Of all crawls.",
        {"{{kind}}": _rate("fetched_bytes_total", "kind")}),
    Panel("Fetches by crawl", "ops", "Tasks that the fetchers answered.",
        {_CRAWL: _rate("fetches_total", "crawl", 'crawl=~"$crawl"')}),
    Panel("Download rate by crawl", "Bps", "Bodies, decompressed.",
        {_CRAWL: _rate("fetched_bytes_total", "crawl", 'crawl=~"$crawl"')}),
]
# fmt: on


def _panel(number: int, panel: Panel) -> dict[str, Any]:
    row, column = divmod(number, _COLUMNS)
    return {
        "id": number + 1,
        "type": "timeseries",
        "title": panel.title,
        "description": panel.description,
        "datasource": _SOURCE,
        "gridPos": {"x": column * _WIDTH, "y": row * _HEIGHT, "w": _WIDTH, "h": _HEIGHT},
        "fieldConfig": {"defaults": {"unit": panel.unit, "min": 0}, "overrides": []},
        "options": {"tooltip": {"mode": "multi", "sort": "desc"}},
        "targets": [
            {"refId": chr(ord("A") + at), "datasource": _SOURCE, "expr": query, "legendFormat": legend}
            for at, (legend, query) in enumerate(panel.queries.items())
        ],
    }


def _variable(label: str, metric: str) -> dict[str, Any]:
    return {
        "name": label,
        "type": "query",
        "datasource": _SOURCE,
        "query": f"label_values(shapecrawl_{metric}, {label})",
        "refresh": 2,
        "multi": True,
        "includeAll": True,
        # It also matches where there is no such label, as with `namespace` outside Kubernetes.
        "allValue": ".*",
        "current": {"text": "All", "value": "$__all"},
    }


def _dashboard(name: str, panels: Sequence[Panel], *variables: dict[str, Any]) -> str:
    source = {"name": "datasource", "type": "datasource", "query": "prometheus"}
    dashboard = {
        "uid": f"shapecrawl-{name.replace(' ', '-')}",
        "title": f"shapecrawl: {name}",
        "tags": ["shapecrawl"],
        "schemaVersion": 39,
        "graphTooltip": 1,
        "refresh": "30s",
        "time": {"from": "now-3h", "to": "now"},
        "links": [{"type": "dashboards", "tags": ["shapecrawl"], "keepTime": True}],
        "templating": {"list": [source, _variable("namespace", "lag_records"), *variables]},
        "panels": [_panel(number, panel) for number, panel in enumerate(panels)],
    }
    return json.dumps(dashboard, indent=2) + "\n"


def dashboards() -> dict[str, str]:
    return {
        "pipeline-health.json": _dashboard("pipeline health", PIPELINE),
        "crawl-quality.json": _dashboard("crawl quality", QUALITY, _variable("crawl", "urls")),
    }
