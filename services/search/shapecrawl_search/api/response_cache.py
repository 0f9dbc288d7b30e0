"""Answers that pages ask for again and again, kept for longer the more they cost."""

import asyncio
import copy
import time
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from shapecrawl_runtime.cache import BoundedCache

T = TypeVar("T")

_REST = 10
"""So however many pages poll, working an answer out takes about a tenth of the time."""


@dataclass
class _Kept:
    answer: Any = None
    until: float = 0
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class ResponseCache:
    def __init__(self) -> None:
        self._kept: BoundedCache[Hashable, _Kept] = BoundedCache(256)
        self._owner: Hashable = None

    def only_of(self, owner: Hashable) -> "ResponseCache":
        """A view that shares no answer with others."""
        view = copy.copy(self)
        view._owner = owner
        return view

    async def get(self, key: Hashable, compute: Callable[[], Awaitable[T]]) -> T:
        key = self._owner, key
        kept = self._kept.get(key)
        if kept is None:
            kept = _Kept()
            self._kept.put(key, kept)
        async with kept.lock:
            began = time.monotonic()
            if began >= kept.until:
                kept.answer = await compute()
                kept.until = began + _REST * (time.monotonic() - began)
            return cast(T, kept.answer)

    def forget(self) -> None:
        self._kept.clear()
