"""mypy checks that a reason exists. That it goes with its outcome, as the metrics expect, is checked here."""

import ast
from pathlib import Path

from prometheus_client import REGISTRY

import shapecrawl_fetcher
from shapecrawl_runtime.telemetry import metrics
from shapecrawl_schemas.fetch_reasons import FETCH_REASONS


def written_pairs():
    for path in Path(shapecrawl_fetcher.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            match node:
                case ast.Call(args=[ast.Constant(outcome), ast.Constant(reason), *_]) if (
                    outcome in FETCH_REASONS
                ):
                    yield outcome, reason


def test_each_outcome_and_reason_in_the_code_has_a_series_from_the_start():
    pairs = set(written_pairs())
    assert ("failed", "disconnected") in pairs
    assert {(outcome, reason) for outcome, reason in pairs if reason not in FETCH_REASONS[outcome]} == set()
    assert metrics.FetcherLabels([], lambda crawl: True).of("logos") == "logos"
    for outcome, reason in pairs:
        labels = {"crawl": "logos", "outcome": outcome, "reason": reason}
        assert REGISTRY.get_sample_value("shapecrawl_fetches_total", labels) is not None


def test_only_so_many_crawls_have_a_label_and_one_that_has_stopped_makes_room():
    running = {f"many-{number}" for number in range(metrics.MOST_CRAWLS)}
    labels = metrics.FetcherLabels([], running.__contains__)
    assert {labels.of(name) for name in running} == running
    assert labels.of("many-more") == metrics.OTHER_CRAWLS
    running.remove("many-7")
    assert labels.of("many-more") == "many-more"
    shown = {sample.labels["crawl"] for sample in metrics.FETCHED_BYTES.collect()[0].samples}
    assert {name for name in shown if name.startswith("many-")} == running | {"many-more"}
