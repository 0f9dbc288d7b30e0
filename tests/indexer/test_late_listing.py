from functools import partial

from shapecrawl_indexer.content import image_outbox
from shapecrawl_indexer.enrichment.planning import plan_for_listed
from shapecrawl_runtime.bus.partitioning import Shard
from tests.indexer.workbench import image, page, sha

A = "http://a.example/"


async def test_a_former_owners_late_summary_does_not_undo_a_newer_one(indexer, monkeypatch):
    await indexer.configure()
    await indexer.seed(A)
    await indexer.send(page(await indexer.task(), [A + "1"], [A + "i.png"]))
    tasks = await indexer.tasks(2)
    refresh, summarise = image_outbox.refresh_listings, image_outbox.survey
    arguments = (
        indexer.store,
        indexer.bus,
        Shard(1, frozenset([0])),
        60,
        partial(plan_for_listed, indexer.store, settings=indexer.settings),
    )

    async def nothing(*_):
        return 0

    async def overtaken(store, hashes):
        stale = await summarise(store, hashes)
        monkeypatch.setattr(image_outbox, "survey", summarise)
        await indexer.send(page(tasks[A + "1"], images=[A + "i.png"]))
        await refresh(*arguments)
        return stale

    monkeypatch.setattr(image_outbox, "refresh_listings", nothing)
    await indexer.send(image(tasks[A + "i.png"], "i"))
    monkeypatch.setattr(image_outbox, "survey", overtaken)
    await refresh(*arguments)
    assert (await indexer.listed())[sha("i")].pages == [A, A + "1"]
