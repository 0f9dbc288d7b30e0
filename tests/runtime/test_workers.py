import asyncio
import os
import pickle
import signal
import subprocess
import sys
import threading

import pytest

from shapecrawl_runtime.workers.pool import LENGTH_BYTES, WorkerLost, WorkerPool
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
        input=len(request).to_bytes(LENGTH_BYTES) + request,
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
