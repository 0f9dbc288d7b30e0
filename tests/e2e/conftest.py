import pytest

from tests.support.deployment import Deployment
from tests.support.web import Web


@pytest.fixture
def web():
    with Web() as web:
        yield web


@pytest.fixture
def embedded(tmp_path):
    (tmp_path / "embedded").mkdir()
    with Deployment(tmp_path / "embedded") as deployment:
        yield deployment


@pytest.fixture
def cluster(tmp_path, cluster_env):
    """Its services are not started yet."""
    (tmp_path / "cluster").mkdir()
    with Deployment(tmp_path / "cluster", cluster_env) as deployment:
        yield deployment
