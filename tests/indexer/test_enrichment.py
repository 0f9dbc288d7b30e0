"""Work on stored images. The test plays the embedder and the shaper."""

import asyncio
import time

import pytest

from shapecrawl_schemas import topics
from shapecrawl_schemas.crawls import Command, Reprocess
from shapecrawl_schemas.detections import Face, Findings
from shapecrawl_schemas.images import Shape
from shapecrawl_schemas.jobs import Embedding, Enrichment
from shapecrawl_schemas.records import decode, encode
from shapecrawl_store.tables import IMAGES, JOBS, REPROCESSINGS
from tests.indexer.played_web import Page, Picture
from tests.indexer.test_keeping import A, crawled, finish_pass, order
from tests.indexer.workbench import sha

NAMES = [f"picture {n}" for n in range(5)]
LEARNED = Shape(polygon=[(0, 0), (9, 0), (9, 9)], confidence=1, method="learned")


def site(names=NAMES):
    urls = {f"{A}{number}.png": Picture(name) for number, name in enumerate(names)}
    return {A: Page(tuple(urls)), **urls}


@pytest.fixture
async def with_models(indexer):
    await indexer.restart(models="on", embedding_model="one")
    return indexer


async def jobs(indexer, number):
    """Exactly so many, each with its file."""
    records = []
    async with asyncio.timeout(20):
        while len(records) < number:
            records += await indexer.readers[topics.IMAGES_TODO].poll(100, 0.1)
    await indexer.tasks(0)
    records += await indexer.published(topics.IMAGES_TODO)
    found = [decode(topics.IMAGES_TODO, record) for record in records]
    assert [sha(record.value.decode()) for record in records] == [job.sha256 for job in found]
    assert len(found) == number, found
    return found


def done(job, **fields):
    made = {
        "embedding": {"embedding": Embedding(model=job.version, vector=b"\0<")},
        "detectors": {"findings": Findings(faces=[Face(box=(1, 1, 5, 5), score=1)], face_detector="haar")},
    }.get(job.job, {"shapes": [LEARNED]})
    result = Enrichment(**dict(job.reference()), **(fields or made))
    return encode(topics.IMAGES_ENRICHED, job.sha256, result)


async def finish(indexer, number):
    found = await jobs(indexer, number)
    await indexer.publish(*map(done, found))
    await indexer.listed()
    return found


async def stored(indexer, name=NAMES[0]):
    return (await indexer.store.get(IMAGES, [sha(name)])).get(sha(name))


async def reprocess(indexer, **request):
    command = Command(action="requeue", subject="_all", at=time.time(), reprocess=Reprocess(**request))
    await indexer.publish(encode(topics.INDEX_COMMANDS, "_all", command))
    async with asyncio.timeout(20):
        while not (
            row := (await indexer.store.get(REPROCESSINGS, [command.event_id()]))[command.event_id()]
        ).planned:
            await asyncio.sleep(0.01)
    return row


async def test_each_image_is_worked_on_once_within_the_window(indexer):
    await indexer.restart(models="on", embedding_model="one", job_window=4)
    await crawled(indexer, site())
    handed_out = [job for number in (4, 4, 2) for job in await finish(indexer, number)]
    assert len({(job.sha256, job.job) for job in handed_out}) == 10
    await indexer.publish(*(done(job, problem="a late twin") for job in handed_out))
    await jobs(indexer, 0)
    image = await stored(indexer)
    assert (image.embedding.model, image.shapes, image.subject) == ("one", [LEARNED], "fine")
    assert await indexer.store.count(JOBS, {}) == {}


async def test_jobs_wait_while_the_models_are_off_and_outlast_a_restart(indexer):
    await crawled(indexer, site(NAMES[:1]))
    await jobs(indexer, 0)
    assert (await reprocess(indexer, embeddings=True)).problem
    for _ in range(2):
        await indexer.restart(models="on")
        assert [job.job for job in await jobs(indexer, 2)] == ["embedding", "subject"]


async def test_the_same_file_at_another_url_keeps_the_learned_outline(with_models):
    web = await crawled(with_models, site(NAMES[:1]))
    await finish(with_models, 2)
    web.answers[A + "again"] = Picture(NAMES[0])
    await with_models.seed(A + "again")
    await finish_pass(web)
    await with_models.listed()
    await jobs(with_models, 0)
    assert (await stored(with_models)).shapes == [LEARNED]


async def test_a_result_that_comes_after_a_removal_leaves_nothing(with_models):
    await crawled(with_models, site(NAMES[:1]))
    found = await jobs(with_models, 2)
    await order(with_models, "purge", sha(NAMES[0]), image=True)
    await with_models.listed()
    await with_models.publish(*map(done, found))
    assert await stored(with_models) is None and await with_models.store.count(JOBS, {}) == {}


async def test_a_failed_job_stays_failed_until_a_reprocessing_which_also_changes_the_model(with_models):
    await crawled(with_models, site(NAMES[:2]))
    found = await jobs(with_models, 4)
    failing = next(job for job in found if job.job == "embedding")
    await with_models.publish(*(done(job, problem="no") if job is failing else done(job) for job in found))
    await with_models.listed()
    await jobs(with_models, 0)
    assert await with_models.store.count(JOBS, {}, by=["state", "problem"]) == {("failed", "no"): 1}
    await with_models.restart(embedding_model="two")
    assert (await reprocess(with_models, embeddings=True, crawl="another")).images == 0
    assert (await reprocess(with_models, embeddings=True)).jobs == 2
    await finish(with_models, 2)
    assert {(await stored(with_models, name)).embedding.model for name in NAMES[:2]} == {"two"}
    assert (await reprocess(with_models, embeddings=True)).jobs == 0


async def test_a_reprocessing_chooses_the_outlines_either_way(with_models):
    await crawled(with_models, site(NAMES[:1]))
    await finish(with_models, 2)
    for level, expected in (("best", "subject"), ("fine", "subject"), ("fast", "outlines")):
        await reprocess(with_models, outlines=level)
        assert [(job.job, job.version) for job in await finish(with_models, 1)] == [(expected, level)]
        await jobs(with_models, 0)
        assert (await stored(with_models)).outlines == level


async def test_turning_faces_on_fetches_nothing_again(indexer):
    await crawled(indexer, site())
    await indexer.listed()
    await indexer.configure(faces=True)
    assert {job.version for job in await finish(indexer, 5)} == {"faces"}
    assert (await stored(indexer)).face_detector == "haar"
    assert (await reprocess(indexer, detectors=["faces"])).jobs == 0
