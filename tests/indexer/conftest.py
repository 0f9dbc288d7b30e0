import pytest

from shapecrawl_control import completion
from shapecrawl_indexer import service
from shapecrawl_runtime.settings import Settings
from shapecrawl_store.factory import open_store
from tests.indexer.workbench import Workbench


@pytest.fixture(params=["sqlite", "mongo"])
async def indexer(request, tmp_path, monkeypatch):
    """A running indexer on each store. The test plays the other services."""
    monkeypatch.setattr(service, "TIMER_SECONDS", 0.03)
    monkeypatch.setattr(completion, "_POLL_SECONDS", 0.01)
    settings = Settings(data=tmp_path, retry_delay=0.02, queue_size=10_000)
    where = settings
    if request.param == "mongo":
        env = request.getfixturevalue("cluster_env")
        where = Settings(kafka="unused", mongo=env["SHAPECRAWL_MONGO"], database=env["SHAPECRAWL_DATABASE"])
    store = await open_store(where, write=True)
    bench = Workbench(store, settings)
    await bench.start()
    yield bench
    await bench.stop()
    await store.close()
