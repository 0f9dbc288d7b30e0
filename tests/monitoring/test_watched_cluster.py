"""One crawl by a cluster, seen through a real Prometheus and through the services' logs."""

import json
import math
import re
import subprocess
from contextlib import ExitStack
from types import SimpleNamespace

import httpx
import pytest

from scripts.cluster import SERVICES, Service
from scripts.prometheus import Prometheus
from scripts.reference import ROOT
from scripts.servers import HOST, free_ports
from shapecrawl_runtime.telemetry.metrics import CATALOGUE
from tests.support.deployment import Deployment, eventually
from tests.support.pictures import blob_png
from tests.support.servers import need_program
from tests.support.web import Reply, Web

# The embedder's series are the shaper's too.
SCRAPED = (*SERVICES, "renderer", "watcher")
TOKEN = "a-token-that-no-log-may-hold"
GRAFANA_VARIABLES = {"$__rate_interval": "5m", "$namespace": ".*", "$crawl": ".*"}


def bird_site(web):
    answers = iter([Reply(status=429, headers={"Retry-After": "1"})])
    return web.site(
        {
            "/robots.txt": "User-agent: *\nDisallow: /private\n",
            "/": '<title>Birds</title><p>Birds sing.</p><a href="/busy">a</a><a href="/private">b</a>'
            '<img src="/bird.png" alt="birds"><img src="/dot.png" alt="birds">',
            "/busy": lambda _: next(answers, "<title>Taxes</title><p>Forms are due.</p>"),
            "/bird.png": blob_png("bird"),
            "/dot.png": blob_png("dot", size=24),
        }
    )


@pytest.fixture
def watched(tmp_path, cluster_env, promtool):
    """Its services are scraped, and all but the shaper run."""
    serve_port, *ports = free_ports(1 + len(SCRAPED))
    variables = cluster_env | {
        "SHAPECRAWL_LOG_FORMAT": "json",
        "SHAPECRAWL_LOG_LEVEL": "debug",
        "SHAPECRAWL_TOKEN": TOKEN,
        "SHAPECRAWL_SERVE_PORT": str(serve_port),
        "SHAPECRAWL_RETRY_DELAY": "0.1",
    }
    with ExitStack() as running:
        client = running.enter_context(httpx.Client(trust_env=False, timeout=60))
        site = bird_site(running.enter_context(Web()))
        prometheus = Prometheus(tmp_path / "prometheus", dict(zip(SCRAPED, ports, strict=True)))
        running.callback(prometheus.kill)
        prometheus.start()
        cluster = running.enter_context(Deployment(tmp_path, variables))
        services = {}
        for name, port in zip(SCRAPED, ports, strict=True):
            services[name] = Service(name, tmp_path / name, port, cluster.variables)
            running.callback(services[name].stop)
        early = [service for name, service in services.items() if name != "shaper"]
        for service in early:
            service.launch()
        for service in early:
            service.wait_until_ready()

        def values(query):
            answer = client.get(f"{prometheus.address}/api/v1/query", params={"query": query})
            assert answer.is_success, answer.text
            found = (float(series["value"][1]) for series in answer.json()["data"]["result"])
            return [value for value in found if math.isfinite(value)]

        api = f"http://{HOST}:{serve_port}/api/v1"
        yield SimpleNamespace(
            cluster=cluster, services=services, site=site, client=client, values=values, api=api
        )
        for service in services.values():
            if service.process:
                service.process.terminate()


def test_a_crawl_shows_in_every_panel_and_a_task_in_every_log(watched, promtool):
    values, site = watched.values, watched.site
    # A rate needs a sample from before the event.
    eventually(lambda: values("sum(up)") == [len(SCRAPED) - 1])
    crawl = watched.cluster.launch("crawl", site.url(), "--delay", 0, "--topic", "birds", "--name", "birds")
    _send_a_bad_record(watched.cluster.variables)

    # The others tell of a stage that has no process.
    eventually(lambda: values('stage:shapecrawl_lag_records:sum{stage="shaper"}') == [1])
    eventually(lambda: values('ALERTS{alertname="ShapecrawlStageStalled", stage="shaper"}'))
    watched.services["shaper"].start()
    assert crawl.wait(60) == 0
    watched.client.get(
        f"{watched.api}/search", params={"text": "birds"}, headers={"Authorization": f"Bearer {TOKEN}"}
    ).raise_for_status()

    expected = {
        'sum(shapecrawl_fetches_total{outcome="page"})': 2,
        'sum(shapecrawl_fetches_total{outcome="refused", reason="robots"})': 1,
        'sum(shapecrawl_fetches_total{outcome="filtered", reason="too_small"})': 1,
        'sum(shapecrawl_errors_total{stage="fetcher", reason="throttled"})': 1,
        'sum(shapecrawl_backoffs_total{reason="throttled"})': 1,
        'sum(shapecrawl_records_out_total{stage="shaper", topic="shapes.extracted"})': 1,
        'sum(shapecrawl_search_seconds_count{by="words"})': 1,
        'sum(shapecrawl_frontier_urls{crawl="birds"})': 0,
        'crawl:shapecrawl_harvest:ratio{crawl="birds"}': 0.5,
        'count(crawl:shapecrawl_freshness:ratio{crawl="birds"})': 1,
        'count(ALERTS{alertname="ShapecrawlDeadLetters", alertstate="firing", stage="parser"})': 1,
        'count(ALERTS{alertname="ShapecrawlStageStalled"}) or vector(0)': 0,
    }
    _until_none(
        lambda: {query: got for query, value in expected.items() if (got := values(query)) != [value]}
    )
    _until_none(lambda: [query for query in _dashboard_queries() if not values(query)])

    pages = [watched.client.get(f"{service.address}/metrics").text for service in watched.services.values()]
    for page in pages:
        promtool("check", "metrics", text=page)
        assert site.host not in page
    shown = set(re.findall(r"^(shapecrawl_\w+?)(?:_bucket|_count|_sum)?[{ ]", "\n".join(pages), re.MULTILINE))
    # No revisit is due yet.
    assert shown == {entry.name for entry in CATALOGUE} - {"shapecrawl_revisit_changed_ratio"}

    _check_the_logs(watched.services, site)


def _send_a_bad_record(variables):
    topic = variables["SHAPECRAWL_PREFIX"] + "pages.raw"
    command = [need_program("kcat"), "-q", "-b", variables["SHAPECRAWL_KAFKA"], "-P", "-t", topic]
    subprocess.run(command, input=b"no page", check=True, timeout=60)


def _dashboard_queries():
    files = sorted((ROOT / "deploy" / "grafana").glob("*.json"))
    assert len(files) == 2
    for file in files:
        for panel in json.loads(file.read_text())["panels"]:
            for target in panel["targets"]:
                yield re.sub(r"\$\w+", lambda name: GRAFANA_VARIABLES[name[0]], target["expr"])


def _until_none(faults):
    try:
        eventually(lambda: not faults(), seconds=30)
    except AssertionError:
        assert not faults()


def _check_the_logs(services, site):
    texts = {name: service.log.read_text() for name, service in services.items()}
    assert [name for name, text in texts.items() if TOKEN in text] == []
    lines = [json.loads(line) for text in texts.values() for line in text.splitlines()]
    assert all(line.keys() >= {"event", "level", "timestamp"} for line in lines)

    def steps(path):
        [task] = {line["task"] for line in lines if line.get("url") == site.url(path)}
        return {(line["stage"], line["event"], line["topic"]) for line in lines if line.get("task") == task}

    def passing(*route):
        """Each stage takes the task from the topic before it, and publishes to the one after."""
        hops = zip(route[0::2], route[1::2], route[2::2], strict=False)
        return {
            step
            for sender, topic, taker in hops
            for step in ((sender, "published", topic), (taker, "taken", topic), (taker, "finished", topic))
        }

    fetched = ("indexer", "urls.todo", "fetcher")
    assert steps("/") == passing(*fetched, "pages.raw", "parser", "pages.parsed", "indexer")
    assert steps("/bird.png") >= passing(*fetched, "images.found", "shaper", "shapes.extracted", "indexer")
    assert [line["reason"] for line in lines if line.get("outcome") == "refused"] == ["robots"]
