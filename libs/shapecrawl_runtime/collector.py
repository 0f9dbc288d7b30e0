"""Python's garbage collector, set for processes that make many objects and few cycles."""

import gc


def collect_less_often() -> None:
    gc.set_threshold(20_000, 10, 10)
