import json
import logging
import os
import subprocess
import sys
from unittest import mock

import pytest

from shapecrawl_runtime.telemetry import logs
from shapecrawl_runtime.telemetry.tracing import task_id, trace
from shapecrawl_schemas.records import encode
from shapecrawl_schemas.topics import URLS_TODO
from shapecrawl_schemas.urls import Task
from tests.runtime.doubles import task

PROGRAM = """
from shapecrawl_runtime.telemetry.logs import configure_logs, log
from shapecrawl_runtime.settings import Settings
configure_logs(Settings(log_format={!r}), "warning")
log.info("quiet")
log.warning("dead letter", url="a\\x1b[2J\\nb", exc_info=ValueError("c\\x1b[2J"))
"""


def logged(log_format):
    run = subprocess.run([sys.executable, "-c", PROGRAM.format(log_format)], capture_output=True, text=True)
    assert (run.returncode, run.stdout) == (0, "")
    return run.stderr


def test_json_is_one_object_a_line():
    [line] = map(json.loads, logged("json").splitlines())
    assert (line["event"], line["level"], line["url"]) == ("dead letter", "warning", "a\x1b[2J\nb")
    assert "ValueError" in line["exception"]


def test_an_outage_that_many_tasks_meet_is_logged_once_for_each_stage():
    with mock.patch.object(logs, "log") as log:
        for stage in ["one", "other"] * 100:
            logs.warn_seldom("an outage", stage=stage)
    assert [call.kwargs["stage"] for call in log.warning.call_args_list] == ["one", "other"]


def test_crawled_text_cannot_drive_the_terminal():
    text = logged("text")
    assert "dead letter" in text
    assert "ValueError: c" in text
    assert "\x1b" not in text


SECRETS = {
    "SHAPECRAWL_KAFKA": "127.0.0.1:1",
    "SHAPECRAWL_KAFKA_SECURITY": "sasl_ssl",
    "SHAPECRAWL_KAFKA_USER": "crawler",
    "SHAPECRAWL_KAFKA_PASSWORD": 'hunter2"\\hunter2',
    "SHAPECRAWL_MONGO": "mongodb://crawler:hunter3%40@127.0.0.1:1/?tlsCertificateKeyFilePassword=hunter4",
    "SHAPECRAWL_PROXY": "http://crawler:hunter5@127.0.0.1:1",
    "SHAPECRAWL_TOKEN": "hunter6-0123456789",
    "SHAPECRAWL_READ_TOKEN": "hunter7-0123456789",
}
LEAKING = """
import logging, os, warnings
from shapecrawl_runtime.telemetry.logs import configure_logs, log
from shapecrawl_runtime.settings import Settings
configure_logs(Settings(), "warning")
values = [value for value in os.environ.values() if "hunter" in value] + ["hunter3@"]
text = " ".join(values)
log.warning(text, plain=text, nested={"values": values}, exc_info=ValueError(text))
logging.getLogger("library").warning("%s", text)
warnings.warn(text)
raise RuntimeError(values)
"""


@pytest.mark.parametrize("log_format", ["json", "text"])
def test_no_way_into_the_log_shows_a_secret(log_format):
    variables = os.environ | SECRETS | {"SHAPECRAWL_LOG_FORMAT": log_format}
    run = subprocess.run([sys.executable, "-c", LEAKING], env=variables, capture_output=True, text=True)
    assert "RuntimeError" in run.stderr
    assert "mongodb://***@127.0.0.1:1/" in run.stderr
    assert "hunter" not in run.stderr
    if log_format == "json":
        assert [json.loads(line)["level"] for line in run.stderr.splitlines()] == [*["warning"] * 3, "error"]


def test_above_debug_tracing_does_not_look_at_the_records(caplog):
    records = iter([task(1)])
    with caplog.at_level(logging.INFO):
        trace("taken", records)
    assert list(records)


def test_a_task_keeps_its_id_and_the_next_visit_has_another():
    def visit(number):
        return task_id(encode(URLS_TODO, "a.test", Task(url="http://a.test/", visit=number)))

    assert visit(1) == visit(1) != visit(2)
    assert visit(None) is None
