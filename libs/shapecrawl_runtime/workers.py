"""Worker processes for CPU work. A job that hangs or kills its worker costs only that job."""

import asyncio
import contextlib
import os
import pickle
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import Callable
from typing import ParamSpec, TypeVar, cast

P = ParamSpec("P")
T = TypeVar("T")

LENGTH_BYTES = 8
_ORPHAN_SECONDS = 2
# Workers scale by process, and threads within each would only compete.
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
# Or glibc hands each job's memory back to the kernel, and the next job faults it in again.
_KEEP_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(32 * 2**20), "MALLOC_MMAP_THRESHOLD_": str(4 * 2**20)}


class WorkerLost(Exception):
    """The job hung, or its process died."""


class WorkerPool:
    def __init__(self, size: int, timeout: float) -> None:
        self.size = size
        self._timeout = timeout
        self._slots = asyncio.Semaphore(size)
        self._idle: list[Process] = []

    async def run(self, job: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run a module-level function in a worker. Its exceptions are raised here."""
        request = pickle.dumps((job, args, kwargs), pickle.HIGHEST_PROTOCOL)
        async with self._slots:
            try:
                try:
                    reply = await self._ask(request)
                except (asyncio.IncompleteReadError, ConnectionError):
                    # The kernel or an operator may have ended the worker, through no fault of this job.
                    reply = await self._ask(request, fresh=True)
            except (asyncio.IncompleteReadError, ConnectionError):
                raise WorkerLost("it killed its worker process twice") from None
            except TimeoutError:
                raise WorkerLost(f"it took more than {self._timeout:g} s (SHAPECRAWL_WORK_TIMEOUT)") from None
        succeeded, outcome = pickle.loads(reply)
        if not succeeded:
            raise outcome
        return cast(T, outcome)

    async def close(self) -> None:
        while self._idle:
            await _end(self._idle.pop())

    async def _ask(self, request: bytes, *, fresh: bool = False) -> bytes:
        worker = self._idle.pop() if self._idle and not fresh else await _start(self._timeout)
        assert worker.stdin and worker.stdout
        try:
            if worker.returncode is not None or worker.stdin.is_closing():
                raise ConnectionError
            async with asyncio.timeout(self._timeout):
                worker.stdin.writelines((len(request).to_bytes(LENGTH_BYTES), request))
                await worker.stdin.drain()
                length = int.from_bytes(await worker.stdout.readexactly(LENGTH_BYTES))
                reply = await worker.stdout.readexactly(length)
        except BaseException:
            await _end(worker)
            raise
        self._idle.append(worker)
        return reply


async def _start(timeout: float) -> Process:
    return await asyncio.create_subprocess_exec(
        sys.executable,
        "-P",
        "-m",
        "shapecrawl_runtime.worker_main",
        str(timeout + _ORPHAN_SECONDS),
        stdin=PIPE,
        stdout=PIPE,
        limit=2**20,
        env=_KEEP_MEMORY
        | dict(os.environ)
        | _ONE_THREAD
        | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        # Ctrl-C goes to the terminal's whole group, and the parent still needs its workers to drain.
        start_new_session=True,
    )


async def _end(worker: Process) -> None:
    with contextlib.suppress(ProcessLookupError):
        worker.kill()
    # Waiting alone never ends while half a reply lies unread in the pipe.
    assert worker.stdout
    await worker.stdout.read()
    await worker.wait()
