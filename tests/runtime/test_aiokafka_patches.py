import tomllib

import aiokafka
import pytest

from scripts.reference import ROOT
from shapecrawl_runtime.bus.kafka.aiokafka_patches import FIRST_UNSUPPORTED, OLDEST, install
from shapecrawl_schemas.errors import ShapecrawlError


@pytest.mark.parametrize("version", ["0.9.0", "0.12.0", "0.16.0rc1", "1.14.0"])
def test_an_unknown_release_is_refused_with_the_remedy(monkeypatch, version):
    monkeypatch.setattr(aiokafka, "__version__", version)
    with pytest.raises(ShapecrawlError, match=f"aiokafka {version}. Run: pip install"):
        install()


def test_the_project_requires_the_releases_that_the_patches_know():
    required = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    [requirement] = [line for line in required if line.startswith("aiokafka")]
    assert requirement.endswith(f">={OLDEST},<{FIRST_UNSUPPORTED}")
