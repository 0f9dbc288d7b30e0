"""Reading the watches, and waiting for their matches."""

import asyncio
import base64
import secrets
import time
from collections.abc import Collection

from shapecrawl_schemas.crawls import Command
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_schemas.watches import Watch, WatchChange
from shapecrawl_store.interface import AtMost, In, Store, scan
from shapecrawl_store.tables import JOBS
from shapecrawl_store.tables.watches import MATCHES, NEWS, WATCHES, WatchRow

SECRET_PREFIX = "whsec_"
MOST_WATCHES = 10_000
_POLL_SECONDS = 0.1


class NoSuchWatch(ShapecrawlError):
    pass


class NoRoom(ShapecrawlError):
    pass


def new_secret() -> str:
    return SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def watch_command(name: str, watch: Watch | None) -> Command:
    """Adds the watch, or for None removes it."""
    return Command(action="requeue", subject=name, at=time.time(), watch=WatchChange(watch=watch))


async def live_watches(store: Store) -> list[WatchRow]:
    return [row async for rows in scan(store, WATCHES, {"live": True}) for row in rows]


async def watch_named(store: Store, name: str) -> WatchRow:
    row = (await store.get(WATCHES, [name])).get(name)
    if not row or not row.live:
        raise NoSuchWatch(f"There is no watch named {name}.")
    return row


async def check_room_for(store: Store, name: str) -> None:
    if await store.count(WATCHES, {"id": name, "live": True}):
        raise NoRoom(f"There is already a watch named {name}. Remove it, or choose another name.")
    if sum((await store.count(WATCHES, {"live": True})).values()) >= MOST_WATCHES:
        raise NoRoom(f"There are {MOST_WATCHES:,} watches, which is the limit. Remove one first.")


async def unfinished_among(store: Store, hashes: Collection[str]) -> set[str]:
    """The images that may yet match, since an embedding, better outlines or faces are still to come."""
    where = {"sha256": In(hashes)}
    under_way = {"urgent": True, "state": In(["waiting", "leased"])}
    found = await store.count(JOBS, where | under_way, by=["sha256"])
    if await store.find(WATCHES, {"live": True, "needs_embedding": True}, limit=1):
        found |= await store.count(JOBS, {**where, "job": "embedding"}, by=["sha256"])
    return {sha256 for (sha256,) in found}


async def wait_for_matches(store: Store) -> None:
    """Until what is stored now has made its matches, and each webhook has taken them or failed once."""
    now = time.time()
    while await store.find(NEWS, {"parked": "", "at": AtMost(now)}, limit=1):
        await asyncio.sleep(_POLL_SECONDS)
    now = time.time()
    while await store.find(MATCHES, {"announced": False, "at": AtMost(now)}, limit=1):
        await asyncio.sleep(_POLL_SECONDS)
    while True:
        waiting = await store.count(MATCHES, {"delivery": "pending", "due": AtMost(now)}, by=["watch"])
        names = [name for (name,) in waiting]
        if not names or not await store.count(WATCHES, {"id": In(names), "live": True, "failures": 0}):
            return
        await asyncio.sleep(_POLL_SECONDS)
