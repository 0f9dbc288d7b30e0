"""The system's resolver, with a thread for each name that is being looked up.

The event loop's own pool is small (libuv's has four threads), so a few slow names would hold up all others.
A look-up cannot be cancelled. One that was given up on keeps only its own thread, and never delays the exit.
"""

import asyncio
import socket
import threading
import time
from contextlib import suppress
from functools import partial

from aiohttp.abc import AbstractResolver, ResolveResult

_CACHE_SECONDS = 300.0
_CACHED_NAMES = 10_000

_Answer = list[tuple[socket.AddressFamily, str]] | Exception
_Question = tuple[str, socket.AddressFamily]


class Resolver(AbstractResolver):
    def __init__(self, threads: int, timeout: float) -> None:
        self._loop = asyncio.get_running_loop()
        self._threads = asyncio.Semaphore(threads)
        self._timeout = timeout
        self._running: dict[_Question, asyncio.Future[_Answer]] = {}

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        answer = await asyncio.shield(await self._ask((host, family)))
        if isinstance(answer, Exception):
            raise answer
        flags = socket.AI_NUMERICHOST | socket.AI_NUMERICSERV
        return [
            ResolveResult(
                hostname=host, host=address, port=port, family=found, proto=socket.IPPROTO_TCP, flags=flags
            )
            for found, address in answer
        ]

    async def close(self) -> None:
        pass

    async def _ask(self, question: _Question) -> asyncio.Future[_Answer]:
        if question in self._running:
            return self._running[question]
        # aiohttp never cancels a look-up, so without this limit those of ended requests would queue up.
        async with asyncio.timeout(self._timeout):
            await self._threads.acquire()
        if question in self._running:
            self._threads.release()
            return self._running[question]
        answer = self._running[question] = self._loop.create_future()
        try:
            threading.Thread(target=self._look_up, args=(question,), name="resolver", daemon=True).start()
        except RuntimeError as error:
            self._finish(question, socket.gaierror(socket.EAI_AGAIN, str(error)))
        return answer

    def _look_up(self, question: _Question) -> None:
        host, family = question
        answer: _Answer
        try:
            found = socket.getaddrinfo(host, None, family, socket.SOCK_STREAM, flags=socket.AI_ADDRCONFIG)
            answer = [(entry[0], str(entry[4][0])) for entry in found]
        except Exception as error:
            answer = error
        # The loop may have closed meanwhile.
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._finish, question, answer)

    def _finish(self, question: _Question, answer: _Answer) -> None:
        self._running.pop(question).set_result(answer)
        self._threads.release()


class CachingResolver(AbstractResolver):
    """In place of aiohttp's cache, so that the client sees the addresses that a connection will use."""

    def __init__(self, resolver: AbstractResolver) -> None:
        self._resolver = resolver
        self._known: dict[tuple[str, int], tuple[float, list[ResolveResult]]] = {}

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_UNSPEC
    ) -> list[ResolveResult]:
        until, found = self._known.get((host, port), (0.0, []))
        if until <= time.monotonic():
            found = await self._resolver.resolve(host, port, family)
            self._known.pop((host, port), None)
            self._known[host, port] = time.monotonic() + _CACHE_SECONDS, found
            if len(self._known) > _CACHED_NAMES:
                del self._known[next(iter(self._known))]
        return found

    async def close(self) -> None:
        await self._resolver.close()


def connect_without_threads() -> None:
    """uvloop's `sock_connect` names no socket type, so even a numeric address goes to libuv's pool."""
    loop = asyncio.get_running_loop()
    loop.getaddrinfo = partial(loop.getaddrinfo, type=socket.SOCK_STREAM)  # type: ignore[method-assign]
