import asyncio

import pytest

from shapecrawl_runtime.service.retry import shield_with_grace


@pytest.mark.parametrize(("grace", "expected"), [(60, ["begun", "ended"]), (0, ["begun"])])
async def test_a_cancelled_job_may_end_within_its_grace(grace, expected):
    steps, begun, released = [], asyncio.Event(), asyncio.Event()

    async def job():
        steps.append("begun")
        begun.set()
        await released.wait()
        steps.append("ended")

    waiting = asyncio.create_task(shield_with_grace(job(), grace))
    await begun.wait()
    waiting.cancel()
    for _ in range(10):  # Turns enough for a cancellation to reach the job.
        await asyncio.sleep(0)
    released.set()
    with pytest.raises(asyncio.CancelledError):
        await waiting
    assert steps == expected
