"""The far end of a worker pool: runs the jobs on standard input until its parent goes."""

import contextlib
import faulthandler
import os
import pickle
import sys
import time
import traceback
from collections.abc import Iterator
from types import GeneratorType
from typing import cast

from shapecrawl_runtime.workers.tuning import collect_less_often

LENGTH_BYTES = 8
TRIP_SECONDS = 0.2
"""What the jobs that come together should take. After twice as long, those not begun are sent back."""


def serve(job_seconds: float) -> None:
    collect_less_often()
    _run_in_long_turns()
    # Whatever a library prints must not land among the replies.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    read = sys.stdin.buffer.read
    while count := read(LENGTH_BYTES):
        requests = [read(int.from_bytes(read(LENGTH_BYTES))) for _ in range(int.from_bytes(count))]
        # If the parent is killed, nobody else is left to end a job that hangs.
        faulthandler.dump_traceback_later(job_seconds, exit=True)
        done = _replies(requests)
        faulthandler.cancel_dump_traceback_later()
        message = pickle.dumps(done, pickle.HIGHEST_PROTOCOL)
        replies.write(len(message).to_bytes(LENGTH_BYTES) + message)
        replies.flush()


def _replies(requests: list[bytes]) -> list[bytes]:
    """Each job takes a step before any takes its next."""
    runs = [_run(request) for request in requests]
    replies, until = [], time.monotonic() + 2 * TRIP_SECONDS
    for run in runs:
        replies.append(next(run))
        if time.monotonic() > until:
            break
    while not all(replies):
        replies = [reply or next(run) for reply, run in zip(replies, runs, strict=False)]
    return cast(list[bytes], replies)


def _run(request: bytes) -> Iterator[bytes | None]:
    """None after each step but the last."""
    try:
        job, args, kwargs = pickle.loads(request)
        result = job(*args, **kwargs)
        if isinstance(result, GeneratorType):
            result = yield from result
        reply = pickle.dumps((True, result), pickle.HIGHEST_PROTOCOL)
    except Exception as error:
        reply = _failure(error)
    yield reply


def _run_in_long_turns() -> None:
    """Or each job takes the core from the event loop that is sending it, and both lose their caches."""
    if sys.platform == "linux":
        with contextlib.suppress(OSError):  # Some sandboxes forbid it.
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


def _failure(error: Exception) -> bytes:
    # Pickling drops the traceback.
    error.add_note("In the worker:\n" + "".join(traceback.format_tb(error.__traceback__)))
    try:
        reply = pickle.dumps((False, error))
        pickle.loads(reply)
    except Exception:
        return pickle.dumps((False, RuntimeError(repr(error))))
    return reply


if __name__ == "__main__":
    try:
        serve(float(sys.argv[1]))
    except BrokenPipeError:
        os._exit(0)
