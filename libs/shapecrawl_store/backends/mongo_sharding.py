"""Spreading the collections over the shards behind a `mongos`.

Keys are hashed, which gives every shard a part of an empty collection at once.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any

from pymongo.errors import OperationFailure

from shapecrawl_schemas.errors import ShapecrawlError

_UNAUTHORIZED, _INVALID_OPTIONS = 13, 72


class MayNotShard(ShapecrawlError):
    """The store works all the same, on the database's primary shard."""


async def shard_collections(database: Any, keys: Mapping[str, str]) -> int:
    """`keys` has a field for each collection. Returns how many are sharded, which is 0 without a `mongos`."""
    if (await database.client.admin.command("hello")).get("msg") != "isdbgrid":
        return 0
    for name, field in keys.items():
        if (await database.command("collStats", name)).get("sharded"):
            continue  # By an earlier run, or by an operator.
        try:
            await _shard(database, name, field)
        except OperationFailure as error:
            if error.code != _UNAUTHORIZED:
                raise
            raise MayNotShard(
                f"Some collections, such as {name}, are not sharded, since the user in "
                "SHAPECRAWL_MONGO may not shard collections. Run `shapecrawl setup` as a user who also has "
                "the role clusterManager. Until then, one shard holds their data."
            ) from None
    return len(keys)


async def _shard(database: Any, name: str, field: str) -> None:
    shard = partial(
        database.client.admin.command, "shardCollection", f"{database.name}.{name}", key={field: "hashed"}
    )
    try:
        await shard()
    except OperationFailure as error:
        if error.code != _INVALID_OPTIONS:
            raise
        # MongoDB makes the key's index itself only for an empty collection.
        await database[name].create_index([(field, "hashed")])
        await shard()
