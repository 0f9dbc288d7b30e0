import asyncio
import operator
import os
import pickle
import signal
import subprocess
import sys
import threading
import time

import pytest

from shapecrawl_runtime.workers import main
from shapecrawl_runtime.workers import pool as pool_module
from shapecrawl_runtime.workers.pool import JOBS_A_TRIP, LENGTH_BYTES, WorkerLost, WorkerPool
from tests.runtime import jobs
from tests.runtime.doubles import until


@pytest.fixture
async def pool():
    pool = WorkerPool(1, timeout=60)
    yield pool
    await pool.close()


def assert_gone(pid):
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


async def test_results_and_errors_come_back_from_one_lasting_process(pool):
    [pid] = set(await asyncio.gather(*(pool.run(os.getpid) for _ in range(3))))
    data = os.urandom(15_000_000)
    assert await pool.run(jobs.noisy_echo, data=data) == data
    with pytest.raises(ValueError, match="invalid literal"):
        await pool.run(int, "x")
    with pytest.raises(RuntimeError, match=r"Unpicklable\(3\)"):
        await pool.run(jobs.raise_unpicklable)
    assert await pool.run(os.getpid) == pid != os.getpid()
    await pool.close()
    assert_gone(pid)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the policy")
async def test_a_worker_does_not_preempt_the_event_loop(pool):
    assert await pool.run(os.sched_getscheduler, 0) == os.SCHED_BATCH


async def test_a_job_that_kills_its_worker_costs_only_itself(pool):
    crash, neighbour = await asyncio.gather(pool.run(os._exit, 1), pool.run(abs, -1), return_exceptions=True)
    assert isinstance(crash, WorkerLost)
    assert neighbour == 1


async def quick(pool):
    """Has the pool learn that its jobs are quick."""
    for _ in range(100):
        await pool.run(os.getpid)
        if pool._jobs_a_trip == JOBS_A_TRIP:
            return
    pytest.fail("no job was quick")


@pytest.fixture
def trips(monkeypatch):
    """The number of jobs in each."""
    sizes, exchange = [], pool_module._exchange

    def noting(worker, requests):
        sizes.append(len(requests))
        return exchange(worker, requests)

    monkeypatch.setattr(pool_module, "_exchange", noting)
    return sizes


@pytest.mark.parametrize("size", [1, 3])
async def test_quick_jobs_share_trips_and_each_gets_its_own_answer(size, trips):
    pool = WorkerPool(size, timeout=60)
    await quick(pool)
    ends = await asyncio.gather(*(pool.run(int, one) for one in [*range(99), "x"]), return_exceptions=True)
    await pool.close()
    assert ends[:99] == list(range(99))
    assert isinstance(ends[99], ValueError)
    assert max(trips) == JOBS_A_TRIP
    assert not pool._waiting


async def behind_another(pool, runs):
    """All of them are waiting when the worker is next free."""
    _, *ends = await asyncio.gather(pool.run(os.getpid), *runs, return_exceptions=True)
    return ends


async def test_a_trip_holds_one_kind_of_job(pool, trips):
    await quick(pool)
    trips.clear()
    ends = await behind_another(pool, [pool.run(job, -1) for job in (abs, str, abs, str, abs)])
    assert ends == [1, "-1", 1, "-1", 1]
    assert len(trips) >= 3


async def test_a_job_in_steps_gives_its_result_or_its_error(pool):
    ends = await behind_another(pool, [pool.run_in_steps(jobs.spell, word) for word in ("ab", "c!d", "")])
    assert (ends[0], type(ends[1]), ends[2]) == ("AB", ValueError, "")


def test_the_jobs_of_a_trip_take_their_steps_in_turn(monkeypatch):
    monkeypatch.setattr(main, "TRIP_SECONDS", 60)
    monkeypatch.setattr(jobs, "spelt", [])
    replies = main._replies([pickle.dumps((jobs.spell, (word,), {})) for word in ("abc", "d!e", "f")])
    assert "".join(jobs.spelt) == "adfb!c"
    assert [pickle.loads(reply)[0] for reply in replies] == [True, False, True]


def test_a_trip_that_is_out_of_time_finishes_what_it_began_and_begins_no_more(monkeypatch):
    monkeypatch.setattr(main, "TRIP_SECONDS", -1)
    replies = main._replies([pickle.dumps((jobs.spell, (word,), {})) for word in ("abc", "de")])
    assert list(map(pickle.loads, replies)) == [(True, "ABC")]


@pytest.mark.parametrize("bad", [(os._exit, 1), (time.sleep, 100)])
async def test_a_job_that_loses_a_shared_trip_costs_only_itself(pool, bad, trips):
    await quick(pool)
    trips.clear()
    pool._timeout = 2
    calls = [(abs, -1), (abs, -2), bad, (abs, -3)]
    ends = await asyncio.gather(*(pool.run(operator.call, *call) for call in calls), return_exceptions=True)
    *before, lost, after = ends
    assert max(trips) > 1
    assert (before, type(lost), after) == ([1, 2], WorkerLost, 3)


async def test_slow_jobs_in_one_trip_each_have_the_whole_time_limit_and_run_once(pool, tmp_path):
    await quick(pool)
    pool._timeout = 2
    await asyncio.gather(*(pool.run(jobs.fill, 1, tmp_path / "log") for _ in range(9)))
    assert (tmp_path / "log").read_text() == "x" * 9


async def test_cancelling_one_job_of_a_trip_spares_the_others(pool, tmp_path):
    await quick(pool)
    pid_file = tmp_path / "pid"
    calls = [(abs, -1), (jobs.hang, pid_file), (abs, -2)]
    first, hanging, last = (asyncio.create_task(pool.run(operator.call, *call)) for call in calls)
    await until(lambda: pid_file.exists() and pid_file.read_text())
    hanging.cancel()
    assert (await first, await last) == (1, 2)


async def test_a_worker_that_was_killed_from_outside_costs_no_job(pool):
    pid = await pool.run(os.getpid)
    os.kill(pid, signal.SIGKILL)
    assert await pool.run(os.getpid) != pid


async def test_a_job_that_hangs_is_ended(pool, tmp_path):
    pid = await pool.run(os.getpid)
    pool._timeout = 0.2
    with pytest.raises(WorkerLost, match="SHAPECRAWL_WORK_TIMEOUT"):
        await pool.run(jobs.hang, tmp_path / "pid")
    assert_gone(pid)
    pool._timeout = 60
    assert await pool.run(abs, -1) == 1


async def test_a_cancelled_job_ends_its_worker(pool, tmp_path):
    pid_file = tmp_path / "pid"
    job = asyncio.create_task(pool.run(jobs.hang, pid_file))
    await until(lambda: pid_file.exists() and pid_file.read_text())
    job.cancel()
    await asyncio.wait([job])
    assert_gone(int(pid_file.read_text()))


def test_a_worker_ends_a_hung_job_by_itself_when_no_parent_does():
    request = pickle.dumps((signal.pause, (), {}))
    worker = subprocess.run(
        [sys.executable, "-m", "shapecrawl_runtime.workers.main", "0.1"],
        input=(1).to_bytes(LENGTH_BYTES) + len(request).to_bytes(LENGTH_BYTES) + request,
        capture_output=True,
        timeout=60,
    )
    assert (worker.returncode, worker.stdout) == (1, b"")
    assert b"Timeout" in worker.stderr


on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the cap")


@pytest.fixture
async def capped(monkeypatch):
    monkeypatch.setenv("SHAPECRAWL_WORK_MEMORY", "200")
    threads = set(threading.enumerate())
    pool = WorkerPool(1, timeout=60)
    yield pool
    await pool.close()
    await until(lambda: not any(one.name == "memory-cap" for one in set(threading.enumerate()) - threads))


@on_linux
async def test_a_job_over_the_memory_cap_fails_alone_and_once(capped, tmp_path):
    log = tmp_path / "attempts"
    await capped.run(os.getpid)
    large, neighbour = await asyncio.gather(
        capped.run(jobs.fill, 250, log), capped.run(abs, -1), return_exceptions=True
    )
    assert isinstance(large, WorkerLost)
    assert str(large) == "it needed more than 200 MiB of memory (SHAPECRAWL_WORK_MEMORY)"
    assert (log.read_text(), neighbour) == ("x", 1)


@on_linux
async def test_address_space_does_not_count_as_memory(capped):
    assert await capped.run(jobs.reserve, 1024) == 2**30


@on_linux
async def test_a_job_does_not_pay_for_what_earlier_ones_left_behind(capped, tmp_path):
    leaky = await capped.run(jobs.fill, 110, tmp_path / "attempts", keep=True)
    assert await capped.run(jobs.fill, 110, tmp_path / "attempts") != leaky
