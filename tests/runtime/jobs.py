"""Jobs for the worker pool's tests, in a module that a worker can import."""

import mmap
import os
import time
from pathlib import Path


class Unpicklable(Exception):
    def __init__(self, first: int, second: int) -> None:
        super().__init__(first + second)


def noisy_echo(data: bytes) -> bytes:
    os.write(1, b"a library's chatter\n")
    return data


def raise_unpicklable() -> None:
    raise Unpicklable(1, 2)


def hang(pid_file: Path) -> None:
    pid_file.write_text(str(os.getpid()))
    time.sleep(100)


spelt = []


def spell(word: str):
    """A letter in each step."""
    for letter in word:
        spelt.append(letter)
        if not letter.isalpha():
            raise ValueError(letter)
        yield
    return word.upper()


kept = []


def fill(mebibytes: int, log: Path, keep: bool = False) -> int:
    """Holds the memory for long enough to be seen."""
    with log.open("a") as attempts:
        attempts.write("x")
    data = b"x" * (mebibytes * 2**20)
    if keep:
        kept.append(data)
    time.sleep(100 if mebibytes > 200 else 0.3)
    return os.getpid()


def reserve(mebibytes: int) -> int:
    with mmap.mmap(-1, mebibytes * 2**20, flags=mmap.MAP_PRIVATE) as untouched:
        time.sleep(0.1)
        return len(untouched)


def outgrow_memory_when_told(folder, *_):
    deadline = time.monotonic() + 30
    while not (folder / "go").exists() and time.monotonic() < deadline:
        time.sleep(0.01)
    held = b"x" * 200 * 2**20
    time.sleep(10)
    return len(held)
