"""The catalogue of metrics. Labels take a few fixed values: never a host, a URL or an error's text."""

from prometheus_client import Counter, Gauge, Histogram

_SECONDS = (0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30)

RECORDS_IN = Counter("shapecrawl_records_in_total", "Records that a stage finished.", ["stage", "topic"])
RECORDS_OUT = Counter("shapecrawl_records_out_total", "Records that were published.", ["topic"])
DEAD_LETTERS = Counter("shapecrawl_dead_letters_total", "Records given up on.", ["stage", "reason"])
OUTAGES = Counter("shapecrawl_outages_total", "Tries that found Kafka or the store unavailable.", ["stage"])
HANDLING = Histogram(
    "shapecrawl_handling_seconds", "Time from taking a batch to finishing it.", ["stage"], buckets=_SECONDS
)
IN_FLIGHT = Gauge("shapecrawl_in_flight_records", "Records taken and not yet finished.", ["stage"])
LAST_PROGRESS = Gauge(
    "shapecrawl_last_progress_timestamp_seconds", "When a stage last finished a record.", ["stage"]
)
FETCHES = Counter("shapecrawl_fetches_total", "Tasks that the fetcher answered.", ["outcome", "reason"])
FETCHED_BYTES = Counter("shapecrawl_fetched_bytes_total", "Bytes of the bodies that were fetched.")
REVISITS = Counter("shapecrawl_revisits_total", "Revisits, by what they found.", ["found"])
SEARCHES = Histogram(
    "shapecrawl_search_seconds", "Time to answer a search, waiting included.", ["by"], buckets=_SECONDS
)
OUTLOOK = {
    "freshness": Gauge("shapecrawl_freshness_ratio", "Copies that are expected to be current.", ["crawl"]),
    "age": Gauge("shapecrawl_age_seconds", "Mean time since a copy went stale; 0 if current.", ["crawl"]),
    "lag": Gauge("shapecrawl_revisit_lag_seconds", "Mean time that a revisit is overdue.", ["crawl"]),
    "changed_share": Gauge("shapecrawl_revisit_changed_ratio", "Revisits that found a change.", ["crawl"]),
}
