import re

import pytest
import yaml

from scripts.prometheus import RULES
from scripts.reference import ROOT
from shapecrawl_runtime.telemetry.metrics import CATALOGUE
from shapecrawl_schemas.jobs import WORKER_OF

CASES = RULES.with_name("rules.test.yaml")
[GROUP] = yaml.safe_load(RULES.read_text())["groups"]
ALERTS = {rule["alert"]: rule for rule in GROUP["rules"] if "alert" in rule}


def test_promtool_passes_the_rules_their_cases_and_the_configuration(promtool):
    promtool("check", "rules", RULES)
    promtool("check", "config", RULES.with_name("prometheus.yml"))
    promtool("test", "rules", CASES)


@pytest.mark.parametrize("alert", ALERTS)
def test_an_alert_has_a_case_where_it_fires_and_one_where_it_does_not(alert):
    cases = [case for test in yaml.safe_load(CASES.read_text())["tests"] for case in test["alert_rule_test"]]
    assert {bool(case["exp_alerts"]) for case in cases if case["alertname"] == alert} == {True, False}


@pytest.mark.parametrize("alert", ALERTS)
def test_an_alert_leads_to_a_remedy(alert):
    page, anchor = ALERTS[alert]["annotations"]["runbook"].split("#")
    entries = dict(entry.split("\n", 1) for entry in (ROOT / page).read_text().split("\n## ")[1:])
    assert anchor == alert.lower()
    assert "**Remedy" in entries[alert]


def test_each_kind_of_job_is_watched_under_its_worker():
    watched = {
        kind: rule["labels"]["stage"]
        for rule in GROUP["rules"]
        if rule.get("alert") == "ShapecrawlJobsStalled"
        for kinds in re.findall(r'kind=~"(.*?)"', rule["expr"])
        for kind in kinds.split("|")
    }
    assert watched == WORKER_OF


def test_the_rules_read_only_metrics_of_the_catalogue():
    """The cases make up their own series, so they would pass with a name that no service has."""
    read = {name for rule in GROUP["rules"] for name in re.findall(r"(?<!:)shapecrawl_\w+", rule["expr"])}
    known = {entry.name + ("_count" if entry.kind == "histogram" else "") for entry in CATALOGUE}
    assert read
    assert read <= known
