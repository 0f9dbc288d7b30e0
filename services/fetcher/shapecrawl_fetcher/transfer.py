"""One request and its body, within a deadline and a size cap."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import cast

import aiohttp
import httpx
from aiohttp.http import HttpProcessingError

from shapecrawl_fetcher.client import Client
from shapecrawl_fetcher.inflating import inflater_for
from shapecrawl_fetcher.responses import Head
from shapecrawl_fetcher.room import Claim
from shapecrawl_fetcher.setbacks import Setback
from shapecrawl_schemas.topics import MAX_BODY_BYTES

# A compressed stream can go on for ever and inflate to nothing.
_MOST_RECEIVED = MAX_BODY_BYTES + 2**20


class Transfer:
    """Its fields tell how far it came, also after a failure."""

    def __init__(self, claim: Claim) -> None:
        self.started_at: float | None = None
        self.seconds = 0.0
        self.head: Head | None = None
        self._claim = claim
        self._body = bytearray()
        self._source: AsyncIterator[bytes]
        self._deadline: asyncio.Timeout

    @asynccontextmanager
    async def open(
        self, client: Client, url: str, headers: dict[str, str], timeout: float
    ) -> AsyncIterator[Head]:
        """The body can be read inside the block. What is left unread is not downloaded."""
        self.started_at, started = time.time(), time.monotonic()
        try:
            async with asyncio.timeout(timeout) as self._deadline:
                response = await client.get(url, headers)
                try:
                    self.head = Head(response.status_code, response.headers.raw)
                    self._source = _inflated(response, self.head)
                    yield self.head
                finally:
                    await response.aclose()
        except TimeoutError:
            limit = f"{timeout:g} s (SHAPECRAWL_FETCH_TIMEOUT)"
            if self.head is None:
                raise Setback("failed", "timeout", f"no answer within {limit}", retry=True) from None
            raise Setback("failed", "too_slow", f"the body did not end within {limit}") from None
        finally:
            self.seconds += time.monotonic() - started
            self._body.clear()

    async def read(self, enough: int) -> bytes:
        """The body from its start: all of it, or somewhat more than `enough` bytes."""
        while len(self._body) <= enough and (piece := await anext(self._source, None)) is not None:
            self._body += piece
            if len(self._body) <= enough and not self._claim.covers(len(self._body)):
                await self._reserve(enough)
        return bytes(self._body)

    async def _reserve(self, most: int) -> None:
        assert self.head
        length = self.head.length
        if length and length >= len(self._body) and not self.head.header("content-encoding"):
            most = min(most, length)
        # Our own shortage counts neither against the deadline nor as the server's slowness.
        deadline, started = self._deadline.when(), time.monotonic()
        assert deadline is not None
        self._deadline.reschedule(None)
        await self._claim.reserve(most)
        waited = time.monotonic() - started
        self._deadline.reschedule(deadline + waited)
        self.seconds -= waited


async def _inflated(response: httpx.Response, head: Head) -> AsyncIterator[bytes]:
    inflater = inflater_for(head.header("content-encoding"))
    received = 0
    try:
        async for chunk in cast(httpx.AsyncByteStream, response.stream):
            received += len(chunk)
            if received > _MOST_RECEIVED:
                raise Setback("filtered", "too_large", f"over {_MOST_RECEIVED:,} bytes were sent")
            for piece in inflater.feed(chunk):
                yield piece
    except (httpx.HTTPError, aiohttp.ClientError, HttpProcessingError, OSError):
        raise _cut_off() from None
    if not inflater.complete:
        raise _cut_off()


def _cut_off() -> Setback:
    return Setback("failed", "cut_off", "the body broke off before its end", retry=True)
