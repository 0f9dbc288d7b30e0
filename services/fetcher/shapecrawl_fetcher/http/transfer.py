"""One request and its body.

- The deadline covers the request and the whole body, but not our own waits for memory or bandwidth.
- A body is read only as far as the caller asks, and memory for a large one is reserved first.
- A failure of the network or the server is raised as a `FetchOutcome`.
"""

import asyncio
import time
import zlib
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager, suppress
from typing import TypeVar, cast

import aiohttp
import httpx
from aiohttp.http import HttpProcessingError

from shapecrawl_fetcher.base.memory_budget import Reservation
from shapecrawl_fetcher.base.outcomes import FetchOutcome
from shapecrawl_fetcher.http.client import Client
from shapecrawl_fetcher.http.decompression import inflater_for
from shapecrawl_fetcher.http.responses import Head
from shapecrawl_fetcher.politeness.addresses import Lane
from shapecrawl_fetcher.politeness.bandwidth import Bandwidth
from shapecrawl_runtime.telemetry import metrics
from shapecrawl_schemas.topics import MAX_BODY_BYTES

PEEK_SECONDS = 1.0

_CODING_OVERHEAD = 2**20

T = TypeVar("T")


class Transfer:
    """Its fields tell how far it came, also after a failure."""

    def __init__(self, reservation: Reservation, bandwidth: Bandwidth) -> None:
        self.started_at: float | None = None
        self.seconds = 0.0
        self.head: Head | None = None
        self._reservation = reservation
        self._bandwidth = bandwidth
        self._most_received = MAX_BODY_BYTES + _CODING_OVERHEAD
        self._body = bytearray()
        self._source: AsyncIterator[bytes]
        self._deadline: asyncio.Timeout

    @asynccontextmanager
    async def open(
        self, client: Client, url: str, headers: dict[str, str], timeout: float, lane: Lane | None = None
    ) -> AsyncIterator[Head]:
        """The body can be read inside the block. What is left unread is not downloaded."""
        self.started_at, started = time.time(), time.monotonic()
        try:
            async with asyncio.timeout(timeout) as self._deadline:
                response = await client.get(url, headers, lane)
                try:
                    self.head = Head(response.status_code, response.headers.raw)
                    self._source = self._inflated(response, self.head)
                    await self._pay_for(self.head.size)
                    yield self.head
                finally:
                    await response.aclose()
        except TimeoutError:
            limit = f"{timeout:g} s (SHAPECRAWL_FETCH_TIMEOUT)"
            if self.head is None:
                raise FetchOutcome("failed", "timeout", f"no answer within {limit}", retry=True) from None
            raise FetchOutcome("failed", "too_slow", f"the body did not end within {limit}") from None
        finally:
            self.seconds += time.monotonic() - started
            self._body.clear()

    async def read(self, enough: int) -> bytes:
        """The body from its start: all of it, or somewhat more than `enough` bytes."""
        while len(self._body) <= enough:
            piece = await anext(self._source, None)
            if piece is None:
                break
            self._body += piece
            if len(self._body) <= enough and not self._reservation.covers(len(self._body)):
                await self._reserve(enough)
        return bytes(self._body)

    async def peek(self, enough: int) -> bytes:
        """As `read`, but only what comes quickly, and without failing. The body is then dropped."""
        self._deadline.reschedule(asyncio.get_running_loop().time() + 2 * PEEK_SECONDS)
        with suppress(TimeoutError, FetchOutcome):
            async with asyncio.timeout(PEEK_SECONDS):
                await self.read(enough)
        return bytes(self._body)

    async def read_packed(self, enough: int, most: int) -> bytes | None:
        """For when `read` has found too much: up to `most` bytes, as gzip of up to `enough` bytes."""
        self._most_received = most + _CODING_OVERHEAD
        packer, size = zlib.compressobj(1, wbits=16 + zlib.MAX_WBITS), len(self._body)
        self._body = bytearray(await self._off_the_clock(asyncio.to_thread(packer.compress, self._body)))
        async for piece in self._source:
            size += len(piece)
            if size > most or len(self._body) > enough:
                return None
            self._body += packer.compress(piece)
            # One chunk may inflate to megabytes, with no wait for the socket in between.
            await asyncio.sleep(0)
        self._body += packer.flush()
        return bytes(self._body) if len(self._body) <= enough else None

    async def _reserve(self, most: int) -> None:
        assert self.head
        length = self.head.length
        if length and length >= len(self._body) and not self.head.header("content-encoding"):
            most = min(most, length)
        await self._off_the_clock(self._reservation.reserve(most))

    async def _pay_for(self, size: int) -> None:
        if self._bandwidth.capped:
            with metrics.CAPPED.labels("fetcher").track_inprogress():
                await self._off_the_clock(self._bandwidth.spend(size))

    async def _off_the_clock(self, wait: Awaitable[T]) -> T:
        """Our own shortage counts neither against the deadline nor as the server's slowness."""
        deadline, started = self._deadline.when(), time.monotonic()
        assert deadline is not None
        self._deadline.reschedule(None)
        result = await wait
        waited = time.monotonic() - started
        self._deadline.reschedule(deadline + waited)
        self.seconds -= waited
        return result

    async def _inflated(self, response: httpx.Response, head: Head) -> AsyncIterator[bytes]:
        inflater = inflater_for(head.header("content-encoding"))
        received = 0
        try:
            async for chunk in cast(httpx.AsyncByteStream, response.stream):
                received += len(chunk)
                # A compressed stream can go on for ever and inflate to nothing.
                if received > self._most_received:
                    raise FetchOutcome(
                        "filtered", "too_large", f"over {self._most_received:,} bytes were sent"
                    )
                await self._pay_for(len(chunk))
                for piece in inflater.feed(chunk):
                    yield piece
        except (httpx.HTTPError, aiohttp.ClientError, HttpProcessingError, OSError):
            raise _cut_off() from None
        if not inflater.complete:
            raise _cut_off()


def _cut_off() -> FetchOutcome:
    return FetchOutcome("failed", "cut_off", "the body broke off before its end", retry=True)
