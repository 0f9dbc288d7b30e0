"""The far end of a worker pool: runs the jobs on standard input until its parent goes."""

import contextlib
import faulthandler
import os
import pickle
import sys
import time
import traceback

from shapecrawl_runtime.workers.tuning import collect_less_often

LENGTH_BYTES = 8
TRIP_SECONDS = 0.2
"""What the jobs that come together should take. After twice as long, the rest are sent back undone."""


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
        done, until = [], time.monotonic() + 2 * TRIP_SECONDS
        for request in requests:
            done.append(_reply(request))
            if time.monotonic() > until:
                break
        faulthandler.cancel_dump_traceback_later()
        message = pickle.dumps(done, pickle.HIGHEST_PROTOCOL)
        replies.write(len(message).to_bytes(LENGTH_BYTES) + message)
        replies.flush()


def _reply(request: bytes) -> bytes:
    try:
        job, args, kwargs = pickle.loads(request)
        return pickle.dumps((True, job(*args, **kwargs)), pickle.HIGHEST_PROTOCOL)
    except Exception as error:
        return _failure(error)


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
