"""Jobs for the worker pool's tests, in a module that a worker can import."""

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
