"""Keeping a writer from acting on writes that a failover may yet undo.

A write that fails may have reached the primary all the same. A retry that read it there would take its work
for done, and commit its offset. If the primary were then lost, so would the work be. So after a failed write,
a read first waits until a majority holds all that the primary has.

Reading with the concern `majority` would not do. It hides such a write until it turns up behind the reader's
back, and just after an election it may hide confirmed writes too.
"""

import contextlib
from collections.abc import AsyncIterator
from typing import Any

from shapecrawl_runtime.errors import Unavailable
from shapecrawl_store.mongo_errors import our_errors


class WriteGuard:
    def __init__(self, collection: Any) -> None:
        """`collection` has a part on every shard, and no id that is a number."""
        self._collection = collection
        self._failed = 0
        self._settled = 0

    @contextlib.asynccontextmanager
    async def writing(self) -> AsyncIterator[None]:
        try:
            with our_errors():
                yield
        except Unavailable:
            self._failed += 1
            raise

    @contextlib.asynccontextmanager
    async def reading(self) -> AsyncIterator[None]:
        if self._settled < self._failed:
            await self.settle()
        with our_errors():
            yield

    async def settle(self) -> None:
        """A write that changes nothing still waits for the confirmation of all before it."""
        failed = self._failed
        with our_errors():
            await self._collection.delete_many({"_id": {"$gt": 0}})
        self._settled = max(self._settled, failed)
