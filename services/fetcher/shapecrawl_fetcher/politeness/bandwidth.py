"""One fetcher's share of the bandwidth.

Bytes are paid for after they arrive, in order of arrival. A reader goes on once its bytes are paid for.
The debt is kept in bytes and not in seconds, so a new rate also holds for those who already wait.
"""

import asyncio
import time
from collections.abc import Callable

_BURST_SECONDS = 0.1
_RATE_POLL = 0.25


class TokenBucket:
    """No I/O; times are handed in."""

    def __init__(self) -> None:
        self._spent = 0.0
        self._paid = 0.0
        self._settled_at: float | None = None

    def spend(self, size: int, rate: float | None, now: float) -> float:
        """Returns the mark that the payments must reach."""
        self._settle(rate, now)
        self._spent += size
        return self._spent

    def wait_for(self, mark: float, rate: float | None, now: float) -> float:
        """Seconds, if the rate stays as it is."""
        self._settle(rate, now)
        return max(0.0, (mark - self._paid) / rate) if rate else 0.0

    def _settle(self, rate: float | None, now: float) -> None:
        if rate and self._settled_at is not None:
            earned = rate * (now - self._settled_at)
            self._paid = min(self._paid + earned, self._spent + rate * _BURST_SECONDS)
        else:
            self._paid = self._spent
        self._settled_at = now


class Bandwidth:
    def __init__(self, rate: Callable[[], float | None]) -> None:
        self._rate = rate
        self._bucket = TokenBucket()

    @property
    def capped(self) -> bool:
        return bool(self._rate())

    async def spend(self, size: int) -> None:
        mark = self._bucket.spend(size, self._rate(), time.monotonic())
        while True:
            wait = self._bucket.wait_for(mark, self._rate(), time.monotonic())
            if not wait:
                return
            await asyncio.sleep(min(wait, _RATE_POLL))
