"""Making partitions' tallies and heads from their URLs, which reads them all.

That is needed once: for a new store, after an earlier release has written to them, and when the number of
partitions has changed. The ledgers go first and come last, so a crash repeats it.
"""

import itertools
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator

from shapecrawl_indexer.frontier.counters import COUNTED, host_tally, names_of, partition_of, tally_id
from shapecrawl_indexer.frontier.heads import head_row
from shapecrawl_runtime.bus.partitioning import Shard
from shapecrawl_runtime.telemetry.logs import log
from shapecrawl_store.interface import In, NotIn, Store, scan
from shapecrawl_store.table import R, Table
from shapecrawl_store.tables import READY_QUEUES, TALLIES, URLS, TallyRow
from shapecrawl_store.tables.frontier import HEADS, HOST_TALLIES, LEDGERS, PASSED, LedgerRow

_BATCH = 2000
_FIRST_EPOCH = 1


async def written_by_earlier_release(store: Store) -> set[int]:
    """Its indexers replace their partitions' tallies when they start."""
    return {partition_of(row) async for rows in scan(store, TALLIES) for row in rows if not row.epoch}


async def rebuild(store: Store, shard: Shard, without: Collection[str]) -> None:
    own, ledgers = {"slot": shard}, [str(partition) for partition in shard.partitions]
    tallies = [row async for rows in scan(store, TALLIES) for row in rows]
    if tallies:
        log.info("counting the stored URLs", partitions=len(ledgers))
    await store.delete(LEDGERS, {"id": In(ledgers)})
    await store.delete(LEDGERS, {"partitions": NotIn([shard.count])})
    await store.delete(TALLIES, {"id": In([row.id for row in tallies if partition_of(row) >= shard.count])})
    await store.delete(PASSED, {})
    await store.delete(HOST_TALLIES, own)
    await store.delete(HEADS, own)

    wanted = {**own, "crawl": NotIn(without)} if without else own
    of_hosts: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for (crawl, host, *counted), urls in (
        await store.count(URLS, wanted, ("crawl", "host", *COUNTED))
    ).items():
        of_hosts[crawl, host].update(dict.fromkeys(names_of(*counted), urls))
    for (crawl, host), size in (await store.count(URLS, wanted, ("crawl", "host"), summing="size")).items():
        of_hosts[crawl, host]["bytes"] = size
    await _put(store, HOST_TALLIES, (host_tally(*key, of_hosts[key], _FIRST_EPOCH) for key in of_hosts))

    queues = await store.count(URLS, {**wanted, "queue": In(READY_QUEUES)}, ("crawl", "host", "queue"))
    await _put(store, HEADS, (head_row(*key) for key in queues))

    # Also where no URL is left.
    crawls = {*(row.crawl for row in tallies), *(crawl for crawl, _ in of_hosts)} - {*without}
    sums = {key: Counter[str]() for key in itertools.product(crawls, shard.partitions)}
    for (crawl, host), counts in of_hosts.items():
        sums[crawl, shard.partition_of(host)].update(counts)
    now = time.time()
    rows = (TallyRow(tally_id(*key), key[0], dict(+sums[key]), now, _FIRST_EPOCH) for key in sums)
    await _put(store, TALLIES, rows)
    await store.delete(
        TALLIES, {"id": In([tally_id(*key) for key in itertools.product(without, shard.partitions)])}
    )
    await store.insert(LEDGERS, [LedgerRow(key, shard.count, _FIRST_EPOCH) for key in ledgers])


async def _put(store: Store, table: Table[R], rows: Iterator[R]) -> None:
    while batch := list(itertools.islice(rows, _BATCH)):
        await store.put(table, batch)
