"""Filling MongoDB with a large crawl quickly, and counting what it examines."""

import contextlib
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field

import pymongo

from shapecrawl_runtime.bus.partitioning import slot_of
from shapecrawl_store.backends.mongo import _document
from shapecrawl_store.tables import HOSTS, TALLIES, URLS, HostRow, UrlRow, url_id
from shapecrawl_store.tables.frontier import (
    HEADS,
    HOST_TALLIES,
    LEDGERS,
    HeadRow,
    HostTallyRow,
    LedgerRow,
    head_id,
    host_tally_id,
    rank_of,
)

_BATCH = 10_000
_HEAD = 16
_IN_CONDITIONS = {"kind", "state", "queue", "priority", "seed", "visit", "visits", "surveyed", "unshown"}
_WEEK = 7 * 86_400


@contextlib.contextmanager
def database_of(settings):
    with pymongo.MongoClient(settings.mongo.get_secret_value()) as client:
        yield client[settings.database]


def fill(
    database,
    hosts,
    *,
    crawl="default",
    partitions=1,
    visited=0.2,
    origin="http://{}".format,
    lean=False,
    **fields,
):
    """Adds new hosts as an indexer leaves them, while none runs. `hosts` has the number of pages of each.

    They are `/0.html` and so on. The first have been fetched, and the rest wait, one of each host in turn.
    `partitions` is that of `urls.status`, and `fields` are set in every URL's row.
    `lean` rows lack the defaults that a plain crawl has no condition on, and take half the time.
    """
    now, pending, tallies = time.time(), defaultdict(list), defaultdict(Counter)
    fetched = {"state": "fetched", "queue": "resting", "fetched": True, "visit": 1, "visits": 1}
    fetched |= {"surveyed": True, "visited_at": now, "observed_at": now, "http_status": 200}

    def flush():
        for name, documents in pending.items():
            database[name].insert_many(documents, ordered=False)
        pending.clear()

    for host, pages in hosts.items():
        slot, done, site, best = slot_of(host), int(pages * visited), origin(host), []
        blank = _document(URLS, UrlRow("", crawl, "", host, slot, queue="pages", **fields))
        # A field that is missing reads as None, and costs nothing to send.
        blank = {name: value for name, value in blank.items() if value is not None}
        if lean:
            unused = URLS.defaults.keys() - _IN_CONDITIONS - fields.keys()
            blank = {name: value for name, value in blank.items() if name not in unused}
        for page in range(pages):
            url, at = f"{site}/{page}.html", page + slot / 2**31
            document = {**blank, "_id": url_id(crawl, url), "url": url, "found_at": at, "due": at}
            if page < done:
                # As an indexer plans it, or one that starts would plan all anew.
                document |= fetched | {"due": now + 3600 + _WEEK * int(document["_id"][-4:], 16) / 2**16}
            elif len(best) < _HEAD:
                best.append((-blank["priority"], at, document["_id"]))
            pending[URLS.name].append(document)
        counts = +Counter({"page:queued": pages - done, "page:fetched": done, "pages_ever_fetched": done})
        tallies[slot % partitions].update(counts)
        tally = HostTallyRow(host_tally_id(crawl, host), crawl, host, slot, dict(counts), pages - done)
        rows = [(HOST_TALLIES, tally), (HOSTS, HostRow(host, slot))]
        if best:
            head = HeadRow(head_id(crawl, host, "pages"), crawl, host, slot, "pages", best, rank_of(best[0]))
            rows.append((HEADS, head))
        for table, row in rows:
            pending[table.name].append(_document(table, row))
        if len(pending[URLS.name]) >= _BATCH:
            flush()
    flush()
    for partition in range(partitions):
        ledger = _document(LEDGERS, LedgerRow(str(partition), partitions, epoch=1))
        database[LEDGERS.name].update_one({"_id": ledger.pop("_id")}, {"$setOnInsert": ledger}, upsert=True)
        change = {"$set": {"crawl": crawl, "changed_at": now, "epoch": 1}}
        change["$inc"] = {f"counts.{name}": urls for name, urls in tallies[partition].items()}
        database[TALLIES.name].update_one({"_id": f"{crawl}/{partition}"}, change, upsert=True)


@dataclass
class Examined:
    operations: list = field(default_factory=list)
    """The keys and documents that each examined, with its collection, plan and command. The dearest first."""

    @property
    def total(self):
        return sum(operation[0] for operation in self.operations)

    def __repr__(self):
        return "\n".join([f"{self.total} examined", *(str(one)[:500] for one in self.operations[:5])])


@contextlib.contextmanager
def examining(database):
    """What is examined in this database while the block runs, by its own profiler. Filled in at the end."""
    examined = Examined()
    database.drop_collection("system.profile")
    database.create_collection("system.profile", capped=True, size=256 * 2**20)
    database.command("profile", 2)
    try:
        yield examined
    finally:
        database.command("profile", 0)
    for entry in database["system.profile"].find():
        # Each statement of a bulk write has an entry of its own.
        if number := entry.get("keysExamined", 0) + entry.get("docsExamined", 0):
            command = entry.get("originatingCommand", entry.get("command"))
            plan = entry.get("planSummary", "").partition("}")[0]
            examined.operations.append((number, entry["ns"], plan, command))
    examined.operations.sort(key=lambda operation: -operation[0])
