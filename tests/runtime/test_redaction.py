import subprocess
import sys

import pytest

from shapecrawl_runtime.telemetry.redaction import redacted

PROGRAM = """
import logging, sys, warnings
from shapecrawl_runtime.telemetry.logs import configure_logs, log
from shapecrawl_runtime.settings import Settings
configure_logs(Settings(log_format=sys.argv[1]), "info")
url = "https://cdn.test/a.jpg?Expires=1900000000&Signature=" + "hunter2"
log.warning(f"failed {url}", url=url, urls=[url], nested={"a": url.encode()}, exc_info=OSError(url))
logging.getLogger("uvicorn.access").info('"GET %s HTTP/1.1" 200', url.removeprefix("https://cdn.test"))
warnings.warn(url)
raise ValueError(url)
"""


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("https://a.test/x?X-Amz-Signature=ab12&page=2", "https://a.test/x?X-Amz-Signature=***&page=2"),
        ("('http://a.test/?oh=a/b%3D==;c=d'), so", "('http://a.test/?oh=***'), so"),
        ("GET /a?ab12cd34 /b?c2lnbmF0dXJlcw== /c?c2lnbmF0dXI= HTTP/1.1", "GET /a?*** /b?*** /c?*** HTTP/1.1"),
        ('{"a":"http://a.test/?u=http://b.test/?s=1x","b":1}', '{"a":"http://a.test/?u=***","b":1}'),
        ("Is http://a.test/ up? Try --exclude '?sort=x' or /find?q=", None),
    ],
)
def test_the_values_of_a_query_are_masked(text, expected):
    assert redacted(text) == (expected or text)


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_no_signed_query_reaches_the_log(log_format):
    run = subprocess.run([sys.executable, "-c", PROGRAM, log_format], capture_output=True, text=True)
    assert "hunter2" not in run.stderr
    assert run.stderr.count("/a.jpg?Expires=***&Signature=***") == 8
