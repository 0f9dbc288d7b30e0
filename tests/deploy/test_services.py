"""The deployment files, held against the table of services."""

import yaml

from scripts.reference import ROOT
from shapecrawl_schemas.services import SERVICES
from tests.support.chart import LEAST, MOST, of_kind, rendered

REQUIRED = {name for name, service in SERVICES.items() if not service.optional}


def test_the_chart_runs_the_required_services_and_can_run_the_optional_ones():
    assert of_kind(rendered(LEAST), "Deployment").keys() == REQUIRED
    assert of_kind(rendered(MOST), "Deployment").keys() == SERVICES.keys()


def test_compose_runs_the_required_services_and_prometheus_scrapes_them():
    running = {
        name
        for file in ROOT.glob("docker-compose*.yml")
        for name, container in yaml.safe_load(file.read_text())["services"].items()
        if container.get("command") == ["run", name]
    }
    assert REQUIRED <= running <= SERVICES.keys()
    [job] = yaml.safe_load((ROOT / "deploy/prometheus/prometheus.yml").read_text())["scrape_configs"]
    assert set(job["dns_sd_configs"][0]["names"]) == running
