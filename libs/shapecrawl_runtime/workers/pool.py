"""Worker processes for CPU work.

- A job that hangs, outgrows its memory or kills its worker costs only that job, and raises `WorkerLost`.
- A job whose worker died through no fault of its own is tried once more, in a fresh worker.
- Quick jobs of one kind go to a worker together, since each trip costs both sides their caches. If that
  worker is lost, each is tried again alone.
- No worker outlives a killed parent by much more than the time limit.
- Ctrl-C does not reach the workers, so that the parent can finish what is in flight.

pebble is not used, since it has only the time limit. It caps no memory, and only the parent enforces its
limit, so a job that hangs runs on for ever once the parent is killed.
"""

import asyncio
import contextlib
import os
import pickle
import signal
import sys
import time
from asyncio.subprocess import PIPE, Process
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, ParamSpec, TypeVar, cast

from shapecrawl_runtime.settings import load_settings
from shapecrawl_runtime.workers.main import LENGTH_BYTES, TRIP_SECONDS
from shapecrawl_runtime.workers.memory_cap import MemoryCap
from shapecrawl_web.steps import Steps

P = ParamSpec("P")
T = TypeVar("T")

_ORPHAN_SECONDS = 2
JOBS_A_TRIP, _BYTES_A_TRIP = 16, 2**20
# Or glibc hands each job's memory back to the kernel, and the next job faults it in again.
_KEEP_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(32 * 2**20), "MALLOC_MMAP_THRESHOLD_": str(4 * 2**20)}
# A page's tree is thousands of small blocks, which are merged more cheaply as they are freed than later.
_NO_FAST_BINS = {"GLIBC_TUNABLES": "glibc.malloc.mxfast=0"}


class WorkerLost(Exception):
    """The job hung or took too much memory, or its process died."""


class _Worker(NamedTuple):
    process: Process
    cap: MemoryCap


@dataclass(slots=True, eq=False)
class _Job:
    call: tuple[object, object, object]
    """The function and its two kinds of arguments."""
    reply: bytes | None = None
    trip: asyncio.Event | None = None
    """While it is away with others. It is set when they are back."""


class WorkerPool:
    def __init__(
        self,
        size: int,
        timeout: float,
        memory: int | None = None,
        *,
        memory_setting: str = "SHAPECRAWL_WORK_MEMORY",
        threads: int = 1,
    ) -> None:
        """`memory` is each worker's cap in MiB, by default the environment's `work_memory`.

        Most pools scale by process, and threads within each worker would only compete.
        """
        self._memory_setting = memory_setting
        self._threads = threads
        self.size = size
        self._timeout = timeout
        self._memory = memory or load_settings().work_memory
        self._slots = asyncio.Semaphore(size)
        self._idle: list[_Worker] = []
        self._waiting: dict[_Job, None] = {}
        """Those that may share a trip, oldest first."""
        self._jobs_a_trip = 1

    async def run(self, job: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run a module-level function in a worker. Its exceptions are raised here."""
        own = _Job((job, args, kwargs))
        self._waiting[own] = None
        try:
            while own.reply is None:
                if own.trip:
                    await own.trip.wait()
                    continue
                async with self._slots:
                    if own.reply is None and not own.trip:
                        await self._send(own)
        finally:
            self._waiting.pop(own, None)
        succeeded, outcome = pickle.loads(own.reply)
        if not succeeded:
            raise outcome
        return cast(T, outcome)

    async def run_in_steps(self, job: Callable[P, Steps[T]], *args: P.args, **kwargs: P.kwargs) -> T:
        """The jobs of a trip take their steps in turn, and share its limits once they have begun."""
        return cast(T, await self.run(job, *args, **kwargs))

    async def close(self) -> None:
        while self._idle:
            await _end(self._idle.pop())

    async def _send(self, first: _Job) -> None:
        jobs, trip = self._requests_with(first), asyncio.Event()
        for job in jobs:
            job.trip = trip
        try:
            if len(jobs) == 1:
                first.reply = await self._ask_alone(jobs[first])
            else:
                await self._ask_together(jobs)
        finally:
            for job in jobs:
                job.trip = None
            trip.set()

    def _requests_with(self, first: _Job) -> dict[_Job, bytes]:
        alike = (job for job in self._waiting if job is not first and job.call[0] is first.call[0])
        others = [job for job in alike if not job.trip and job.reply is None]
        # The other workers get their share.
        most = min(self._jobs_a_trip - 1, len(others) // self.size) if first in self._waiting else 0
        requests = {}
        for job in (first, *others[:most]):
            requests[job] = pickle.dumps(job.call, pickle.HIGHEST_PROTOCOL)
            if sum(map(len, requests.values())) > _BYTES_A_TRIP:
                break
        return requests

    async def _ask_together(self, requests: dict[_Job, bytes]) -> None:
        try:
            replies = await self._ask(list(requests.values()))
        except (asyncio.IncompleteReadError, ConnectionError, TimeoutError, WorkerLost):
            for job in requests:
                self._waiting.pop(job, None)
        else:
            for job, reply in zip(requests, replies, strict=False):
                job.reply = reply

    async def _ask_alone(self, request: bytes) -> bytes:
        try:
            try:
                return (await self._ask([request]))[0]
            except (asyncio.IncompleteReadError, ConnectionError):
                # The kernel or an operator may have ended the worker, through no fault of this job.
                return (await self._ask([request], fresh=True))[0]
        except (asyncio.IncompleteReadError, ConnectionError):
            raise WorkerLost("it killed its worker process twice") from None
        except TimeoutError:
            raise WorkerLost(f"it took more than {self._timeout:g} s (SHAPECRAWL_WORK_TIMEOUT)") from None

    async def _ask(self, requests: Sequence[bytes], *, fresh: bool = False) -> list[bytes]:
        """The replies to the first of them, as many as there was time for."""
        max_bytes = self._memory * 2**20
        reused = bool(self._idle) and not fresh
        worker = self._idle.pop() if reused else await _start(self._timeout, max_bytes, self._threads)
        held_before = worker.cap.resident_bytes() if reused else 0
        started = time.monotonic()
        try:
            with worker.cap:
                async with asyncio.timeout(self._timeout):
                    replies = await _exchange(worker.process, requests)
        except BaseException as error:
            await _end(worker)
            # What earlier jobs left behind is not this one's fault, and `run` then tries a fresh worker.
            if isinstance(error, Exception) and worker.cap.exceeded and held_before < max_bytes / 4:
                cause = f"it needed more than {self._memory} MiB of memory ({self._memory_setting})"
                raise WorkerLost(cause) from None
            raise
        if worker.cap.exceeded:
            await _end(worker)
        else:
            self._idle.append(worker)
        in_time = TRIP_SECONDS * len(replies) / max(time.monotonic() - started, 1e-6)
        self._jobs_a_trip = min(max(int(in_time), 1), JOBS_A_TRIP)
        return replies


async def _exchange(worker: Process, requests: Sequence[bytes]) -> list[bytes]:
    assert worker.stdin and worker.stdout
    if worker.returncode is not None or worker.stdin.is_closing():
        raise ConnectionError
    framed = [part for request in requests for part in (len(request).to_bytes(LENGTH_BYTES), request)]
    worker.stdin.writelines([len(requests).to_bytes(LENGTH_BYTES), *framed])
    await worker.stdin.drain()
    length = int.from_bytes(await worker.stdout.readexactly(LENGTH_BYTES))
    return cast(list[bytes], pickle.loads(await worker.stdout.readexactly(length)))


async def _start(timeout: float, max_bytes: int, threads: int) -> _Worker:
    process = await asyncio.create_subprocess_exec(
        sys.executable,
        "-P",
        "-m",
        "shapecrawl_runtime.workers.main",
        str(timeout + _ORPHAN_SECONDS),
        stdin=PIPE,
        stdout=PIPE,
        limit=2**20,
        env=_KEEP_MEMORY
        | _NO_FAST_BINS
        | dict(os.environ)
        | {"OMP_NUM_THREADS": str(threads), "MKL_NUM_THREADS": str(threads), "OPENBLAS_NUM_THREADS": "1"}
        | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        # Ctrl-C goes to the terminal's whole group, and the parent still needs its workers to drain.
        start_new_session=True,
    )
    return _Worker(process, MemoryCap(process.pid, max_bytes))


async def _end(worker: _Worker) -> None:
    process = worker.process
    worker.cap.close()
    if process.returncode is None and sys.platform != "win32":
        # Its whole group, since a job may have started a program. macOS refuses if all of it has just ended.
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    with contextlib.suppress(ProcessLookupError):
        process.kill()
    # Waiting alone never ends while half a reply lies unread in the pipe.
    assert process.stdout
    await process.stdout.read()
    await process.wait()
