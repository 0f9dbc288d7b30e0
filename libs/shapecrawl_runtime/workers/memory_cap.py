"""A cap on the resident memory of a child process.

It is watched from outside, because the kernel's own limits count address space, of which threads and
numerical libraries reserve far more than they use. And no allocation ever fails, so no library can take
a lack of memory for a damaged file, or return half a result. A child passes the cap by no more than it
can fill between two looks, which come more often the nearer it is.
"""

import contextlib
import mmap
import os
import signal
import threading
import time

_LOOK_SECONDS, _LONGEST_LOOK_SECONDS = 0.01, 0.1
# More than a process can fill.
_BYTES_A_SECOND = 8 * 2**30


class MemoryCap:
    """Kills the process if it is over the cap within a `with` block. Does nothing without Linux's /proc."""

    def __init__(self, pid: int, max_bytes: int) -> None:
        self.exceeded = False
        self._pid = pid
        self._max_bytes = max_bytes
        self._watching = threading.Event()
        self._closed = False
        if self.resident_bytes():
            # A thread, since the event loop may be busy for as long as it takes to fill a gigabyte.
            threading.Thread(target=self._watch, name="memory-cap", daemon=True).start()

    def __enter__(self) -> None:
        self._watching.set()

    def __exit__(self, *_: object) -> None:
        self._watching.clear()

    def close(self) -> None:
        self._closed = True
        self._watching.set()

    def resident_bytes(self) -> int:
        """0 if the process is gone, or the system does not tell."""
        try:
            with open(f"/proc/{self._pid}/statm", "rb", buffering=0) as figures:
                return int(figures.read(128).split()[1]) * mmap.PAGESIZE
        except OSError:
            return 0

    def _watch(self) -> None:
        while not self._closed:
            room = self._max_bytes - self.resident_bytes()
            if self._watching.is_set() and room < 0:
                self.exceeded = True
                with contextlib.suppress(ProcessLookupError):
                    os.kill(self._pid, signal.SIGKILL)
                return
            time.sleep(min(max(room / _BYTES_A_SECOND, _LOOK_SECONDS), _LONGEST_LOOK_SECONDS))
            if not self._closed:
                self._watching.wait()
