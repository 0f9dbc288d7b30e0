"""The bound on the requests at once to one address, whatever names lead to it."""

import asyncio
from weakref import WeakValueDictionary

from shapecrawl_fetcher.base.outcomes import AddressBusy


class Addresses:
    def __init__(self, most: int) -> None:
        self._most = most
        self._lanes: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    def lanes(self, address: str) -> asyncio.Semaphore:
        return self._lanes.setdefault(address, asyncio.Semaphore(self._most))


class Lane:
    """What one request holds of an address."""

    def __init__(self, addresses: Addresses | None) -> None:
        """Without `addresses` it takes none, as for a host that has a bound of its own."""
        self._addresses = addresses
        self._wanted: asyncio.Semaphore | None = None
        self._held: asyncio.Semaphore | None = None

    async def take(self, address: str) -> None:
        """Never waits, since the request holds a place that other addresses could use."""
        if self._addresses is None:
            return
        self._wanted = self._addresses.lanes(address)
        if self._wanted is not self._held:
            self.release()
            if self._wanted.locked():
                raise AddressBusy
            await self.wait()

    async def wait(self) -> None:
        """For a lane of the address that was busy."""
        assert self._wanted
        await self._wanted.acquire()
        self._held = self._wanted

    def release(self) -> None:
        if self._held:
            self._held.release()
        self._held = None
