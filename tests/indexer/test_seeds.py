from shapecrawl_control.client import ControlClient
from shapecrawl_schemas.topics import INDEX_COMMANDS, URLS_STATUS
from tests.indexer.test_deleting import A, start


async def test_a_crawls_seeds_travel_on_the_topic_that_never_expires(indexer):
    await ControlClient(indexer.bus, indexer.store).apply(start("a"))
    assert (await indexer.task()).url == A + "/"
    # The other record is the audit log's.
    assert sum((await indexer.bus.end_offsets([INDEX_COMMANDS.name])).values()) == 2
    assert sum((await indexer.bus.end_offsets([URLS_STATUS.name])).values()) == 0
