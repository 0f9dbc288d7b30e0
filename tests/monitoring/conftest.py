import subprocess

import pytest

from scripts import prometheus
from tests.support.servers import needing


@pytest.fixture(scope="session")
def promtool():
    with needing():
        program = prometheus.promtool()

    def run(*arguments, text=""):
        done = subprocess.run([program, *arguments], input=text, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stdout + done.stderr

    return run
