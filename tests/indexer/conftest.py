import pytest

from shapecrawl_runtime.settings import Settings
from shapecrawl_store.opening import open_store
from tests.indexer.workbench import Workbench


@pytest.fixture(params=["sqlite", "mongo"])
async def indexer(request, tmp_path):
    """A running indexer on each store. The test plays the other services."""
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
