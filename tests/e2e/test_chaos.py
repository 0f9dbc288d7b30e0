import subprocess
import sys

import numpy as np
import pytest

from benchmarks.support.web import Hit
from scripts.chaos.outcome import Meaning, differences, gaps
from scripts.chaos.site import Site, bad_manners
from scripts.servers import kafka_jars, mongod, weed
from shapecrawl_schemas.jobs import Embedding
from tests.support.servers import needing


@pytest.mark.timeout(600)
def test_crawls_under_faults_end_like_an_undisturbed_one(pytestconfig):
    with needing():
        kafka_jars(), mongod(), weed()
    command = [sys.executable, "-m", "scripts.chaos", "--short", "--seeds", "1", "--embedded", "1"]
    done = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)
    assert (done.returncode, done.stdout.count(": passed")) == (0, 3), done.stdout + done.stderr


def test_the_verdict_notices_each_kind_of_breach():
    polite = [Hit(0, "a", "/robots.txt"), Hit(1, "a", "/1"), Hit(2, "a", "/2")]
    hasty, hastier = Hit(2.1, "a", "/3"), Hit(2.2, "a", "/4")
    assert not list(bad_manners(polite, 1))
    assert not list(bad_manners([*polite, hasty], 1, wakings=[2.05]))
    for log in (polite[1:], [*polite, Hit(9, "a", "/private/x")], [*polite, hasty, hastier]):
        assert len(list(bad_manners(log, 1, wakings=[2.05]))) == 1
    assert len(list(differences({"lost": 1, "same": 1, "other": 1}, {"same": 1, "other": 2, "new": 1}))) == 3

    def meaning(*vector):
        return Meaning(Embedding(model="m", vector=np.array(vector, "<f2").tobytes()))

    assert meaning(0.6, 0.8) == meaning(0.601, 0.799) != meaning(0.8, 0.6)
    site = Site(1, 2, 0, optional_services=False)
    whole = {"page a": 1, "page b": 1, "image a": (True,), "image b": (True,), "match a": ["url"]}
    assert not list(gaps(whole, site))
    for flaw in ({"page c": 1}, {"image a": (False,)}, {"match a": ["url", "url"]}):
        assert len(list(gaps(whole | flaw, site))) == 1
