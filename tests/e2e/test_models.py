"""The embedder with the real models, on Kafka and MongoDB."""

import asyncio
import hashlib
from collections import Counter
from pathlib import Path

from aiokafka import AIOKafkaConsumer, TopicPartition

from shapecrawl.modes.readers import open_searcher
from shapecrawl_models.embedding import vector_of
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.jobs import Enrichment, ImageJob
from shapecrawl_search.index.vector_spaces import MEANING
from shapecrawl_store.factory import open_store
from shapecrawl_store.interface import scan
from shapecrawl_store.tables import IMAGES, JOBS
from tests.contracts.stores import restore
from tests.support.deployment import Deployment, eventually
from tests.support.outsider import EMBEDDER_EVENTS, Outsider
from tests.support.pictures import blob_png

FORMAT_1 = Path(__file__).parents[1] / "contracts" / "format-1"
ADDED = 12


def rows(cluster, table):
    async def read():
        store = await open_store(Settings(**cluster.settings), write=False)
        try:
            return {row.id: row async for batch in scan(store, table) for row in batch}
        finally:
            await store.close()

    return asyncio.run(read())


def records(cluster, topic):
    async def read():
        name, settings = cluster.variables["SHAPECRAWL_PREFIX"] + topic, Settings(**cluster.settings)
        partitions, found = [TopicPartition(name, n) for n in range(settings.partitions)], []
        async with AIOKafkaConsumer(bootstrap_servers=settings.kafka, auto_offset_reset="earliest") as reader:
            reader.assign(partitions)
            total = sum((await reader.end_offsets(partitions)).values())
            while len(found) < total:
                found.append(await reader.getone())
        return found

    return asyncio.run(read())


def embedded(cluster):
    return {sha256: image.embedding for sha256, image in rows(cluster, IMAGES).items() if image.embedding}


def nearest(cluster, vector):
    """From the index itself, since a search would hide a vector whose image is no longer listed."""

    async def read():
        async with open_searcher(Settings(**cluster.settings)) as searcher:
            return [one.sha256 for one in searcher.indexes.nearest(MEANING, vector, 100)]

    return asyncio.run(read())


def test_a_released_store_gains_vectors_a_kill_loses_none_and_a_removal_leaves_none(
    cluster_env, models, tmp_path
):
    (owl,) = FORMAT_1.glob("images/*/*")
    (folder := tmp_path / "pictures").mkdir()
    for number in range(ADDED):
        (folder / f"{number}.png").write_bytes(blob_png(number))
    # A small window makes small batches, so that a few pictures have a midway.
    variables = {"SHAPECRAWL_SESSION_TIMEOUT": "6", "SHAPECRAWL_JOB_WINDOW": "2"}
    with Deployment(tmp_path, cluster_env | models | variables) as cluster:
        restore(FORMAT_1, Settings(**cluster.settings))
        cluster.run("setup")
        # No fetcher runs, so the owl's vector can only come from its stored file.
        cluster.start(names=["indexer", "shaper", "embedder"])
        cluster.run("reprocess")
        assert list(embedded(cluster)) == [owl.name]

        adding = cluster.launch("add", folder)
        eventually(lambda: len(embedded(cluster)) > 1, 120)
        next(one for one in cluster.services if one.name == "embedder").process.kill()
        assert len(embedded(cluster)) < ADDED + 1, "it was to be killed midway"
        cluster.add("embedder")
        eventually(lambda: len(embedded(cluster)) == ADDED + 1 and not rows(cluster, JOBS), 120)
        assert adding.wait(60) == 0
        jobs = [
            ImageJob.model_validate_json(dict(one.headers)["ce_event"])
            for one in records(cluster, "images.todo")
        ]
        assert set(Counter((job.sha256, job.job) for job in jobs).values()) == {1}
        results = [Enrichment.model_validate_json(one.value) for one in records(cluster, "images.enriched")]
        assert not any(result.problem for result in results)
        assert Outsider(cluster).checked_events() >= EMBEDDER_EVENTS

        gone, vectors = hashlib.sha256(blob_png(0)).hexdigest(), embedded(cluster)
        assert {vector.model for vector in vectors.values()} == {Settings().embedding_model}
        query = vector_of(vectors[gone])
        found = nearest(cluster, query)
        assert found[0] == gone and sorted(found) == sorted(vectors)

        cluster.run("remove", gone, "--yes")
        assert gone not in rows(cluster, IMAGES)
        assert sorted(nearest(cluster, query)) == sorted(vectors.keys() - {gone})
