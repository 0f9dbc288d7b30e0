"""The bound on transfers and on the memory of their bodies.

A place is held from the request until its result is published, so a blocked topic stops the fetching.
It covers a body of `PLACE_BYTES`. A larger body reserves all that it can need in one step, so two
half-read bodies never wait for each other.
"""

import asyncio

PLACE_BYTES = 2**20
SHARED_BYTES = 128 * 2**20


class MemoryBudget:
    def __init__(self, places: int, shared_bytes: int = SHARED_BYTES) -> None:
        self.places = asyncio.Semaphore(places)
        self._free_bytes = shared_bytes
        self._in_order = asyncio.Lock()
        self._freed = asyncio.Event()

    async def reserve(self, size: int) -> None:
        async with self._in_order:
            while self._free_bytes < size:
                self._freed.clear()
                await self._freed.wait()
            self._free_bytes -= size

    def give_back(self, size: int) -> None:
        self._free_bytes += size
        self._freed.set()


class Reservation:
    """What one task holds of the budget."""

    def __init__(self, budget: MemoryBudget) -> None:
        self._budget = budget
        self._has_place = False
        self._reserved = 0

    def covers(self, size: int) -> bool:
        return size <= max(PLACE_BYTES, self._reserved)

    @property
    def has_free_place(self) -> bool:
        """Whether `take_place` would not wait."""
        return not self._budget.places.locked()

    async def take_place(self) -> None:
        await self._budget.places.acquire()
        self._has_place = True

    async def reserve(self, size: int) -> None:
        await self._budget.reserve(size)
        self._reserved += size

    def release(self) -> None:
        if self._has_place:
            self._budget.places.release()
        if self._reserved:
            self._budget.give_back(self._reserved)
        self._has_place, self._reserved = False, 0
