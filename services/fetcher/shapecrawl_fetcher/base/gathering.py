"""Lets answers that come close together wait for each other.

One after another, they find the code that makes and passes on a result in the processor's caches.
"""

import asyncio
import math
import time

SECONDS = 0.03


class Gathering:
    def __init__(self) -> None:
        self._last_at = -math.inf
        self._over = asyncio.Event()
        self._over.set()
        self._timer: asyncio.TimerHandle

    async def join(self, *, urgent: bool) -> None:
        """They go on in the order in which they came. An urgent one takes the others with it."""
        before, self._last_at = self._last_at, time.monotonic()
        if urgent and not self._over.is_set():
            self._timer.cancel()
            self._over.set()
        if self._over.is_set():
            if urgent or self._last_at - before > SECONDS:
                await asyncio.sleep(0)  # Behind those that have just been let go.
                return
            self._over.clear()
            self._timer = asyncio.get_running_loop().call_later(SECONDS, self._over.set)
        await self._over.wait()
