"""The embedder with the real models, on Kafka and MongoDB."""

import asyncio
import hashlib
from collections import Counter
from pathlib import Path

import numpy as np
from aiokafka import AIOKafkaConsumer, TopicPartition

from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.jobs import Enrichment, ImageJob
from shapecrawl_store.factory import open_store
from shapecrawl_store.interface import scan
from shapecrawl_store.tables import IMAGES, JOBS
from tests.contracts.stores import restore
from tests.support.deployment import Deployment, eventually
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

        query = ("search", "--json", "--by", "meaning", "--image", folder / "0.png", "--top", 100)
        gone = hashlib.sha256(blob_png(0)).hexdigest()
        found = [hit["sha256"] for hit in cluster.lines(*query)[0]["results"]]
        assert found[0] == gone and len(found) == len(set(found))
        vector = embedded(cluster)[gone]
        assert vector.model == Settings().embedding_model
        assert abs(np.linalg.norm(np.frombuffer(vector.vector, "<f2").astype(float)) - 1) < 0.01

        cluster.run("remove", gone, "--yes")
        assert gone not in rows(cluster, IMAGES)
        assert gone not in [hit["sha256"] for hit in cluster.lines(*query)[0]["results"]]
