"""Answers that pages ask for again and again, kept for longer the more they cost."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from shapecrawl_runtime.cache import Recent

T = TypeVar("T")

_REST = 10
"""So however many pages poll, a survey takes about a tenth of the time."""


@dataclass
class _Kept:
    answer: Any = None
    until: float = 0
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class Surveys:
    def __init__(self) -> None:
        self._kept: Recent[Hashable, _Kept] = Recent(64)

    async def get(self, key: Hashable, survey: Callable[[], Awaitable[T]]) -> T:
        if (kept := self._kept.get(key)) is None:
            self._kept.put(key, kept := _Kept())
        async with kept.lock:
            if (began := time.monotonic()) >= kept.until:
                kept.answer = await survey()
                kept.until = began + _REST * (time.monotonic() - began)
            return cast(T, kept.answer)

    def forget(self) -> None:
        self._kept.clear()
