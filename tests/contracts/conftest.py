import pytest

from shapecrawl_runtime.settings import Settings
from tests.runtime.doubles import settings_from


@pytest.fixture(params=["sqlite", "mongo"])
def settings(request, tmp_path):
    if request.param == "sqlite":
        return Settings(data=tmp_path / "a data folder? #1")
    return settings_from(request.getfixturevalue("cluster_env"))
