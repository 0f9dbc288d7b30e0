"""What processes cost, with all their descendants (Linux)."""

import os
import statistics
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

ROUNDS = 3
_SAMPLE_SECONDS = 0.2


class Cost(NamedTuple):
    cpu: float
    wall: float
    memory: float
    """The peak of the processes' resident memory added up, in MB."""

    def cells(self) -> str:
        return f"{self.cpu:.1f} | {self.wall:.1f} | {self.memory:.0f}"


def median(costs: Sequence[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


@contextmanager
def one_core() -> Iterator[None]:
    """Processes that this thread starts meanwhile share one core. Two busy cores may slow each other."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def usage(pids: Mapping[str, int]) -> tuple[Counter[str], Counter[str]]:
    """Each one's resident MB, and its CPU seconds so far."""
    fields = {}
    for path in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            fields[int(path.name)] = (path / "stat").read_text().rpartition(")")[2].split()
    names, memory, seconds = {pid: name for name, pid in pids.items()}, Counter[str](), Counter[str]()
    for pid, own in fields.items():
        while pid in fields and pid not in names:
            pid = int(fields[pid][1])
        if name := names.get(pid):
            memory[name] += int(own[21]) * os.sysconf("SC_PAGE_SIZE") / 1e6
            seconds[name] += sum(map(int, own[11:15])) / os.sysconf("SC_CLK_TCK")
    return memory, seconds


def watch(pids: Mapping[str, int], work: Callable[[], object]) -> dict[str, Cost]:
    """What each process costs while the work lasts."""
    (peaks, before), start = usage(pids), time.monotonic()
    with ThreadPoolExecutor(1) as thread:
        working = thread.submit(work)
        while not working.done():
            peaks |= usage(pids)[0]
            time.sleep(_SAMPLE_SECONDS)
        working.result()
    seconds, wall = usage(pids)[1] - before, time.monotonic() - start
    return {name: Cost(seconds[name], wall, peaks[name]) for name in pids}


def cost_of(command: Sequence[object], folder: Path, environment: Mapping[str, str]) -> Cost:
    """From its start to its end."""
    with (folder / "output").open("w+") as output:
        process = subprocess.Popen(
            list(map(str, command)), cwd=folder, env=environment, stdout=output, stderr=output
        )
        start, peak = time.monotonic(), 0.0
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            peak = max(peak, usage({"it": process.pid})[0]["it"])
            time.sleep(_SAMPLE_SECONDS)
        _, process.returncode, used = ended
        if process.returncode:
            output.seek(0)
            raise RuntimeError(f"{command[0]} failed:\n{output.read()[-2000:]}")
    return Cost(used.ru_utime + used.ru_stime, time.monotonic() - start, peak)
