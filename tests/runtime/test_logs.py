import json
import subprocess
import sys

PROGRAM = """
from shapecrawl_runtime.logs import configure_logs, log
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


def test_crawled_text_cannot_drive_the_terminal():
    text = logged("text")
    assert "dead letter" in text
    assert "ValueError: c" in text
    assert "\x1b" not in text
