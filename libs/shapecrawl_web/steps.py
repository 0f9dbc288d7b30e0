"""Work in steps: a generator that yields between its steps, and returns its result.

A worker lets each of its pages or images take a step before any takes the next. The processor's caches then
still hold that step's code and tables, which saves up to a third of the time on small ones.
"""

from collections.abc import Generator
from typing import TypeVar, cast

T = TypeVar("T")

Steps = Generator[None, None, T]


def finish(steps: Steps[T]) -> T:
    """Takes all the steps at once."""
    try:
        while True:
            next(steps)
    except StopIteration as end:
        return cast(T, end.value)
