"""A strategy whose faults cost only its own answers."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from shapecrawl_indexer.strategies.interface import Lead, Learner, Page, Strategy
from shapecrawl_runtime.telemetry.logs import log

BOUND = 1e12
"""A strategy's numbers are cut to this size, which leaves room before and behind them."""
MOST_SAVED_BYTES = 8_000_000
_LONGEST_CLAUSE = 300


class Guard:
    def __init__(self, name: str, strategy: Strategy) -> None:
        self.name = name
        self.adds_up = bool(strategy.adds_up)
        self.learns = isinstance(strategy, Learner)
        self.is_choosy = type(strategy).passes_over is not Strategy.passes_over
        self._strategy: Any = strategy
        self._reported: set[str] = set()

    def priority(self, lead: Lead) -> float:
        """A URL without a score goes last, breadth-first."""
        number = self._ask("priority", _number, lead)
        return -BOUND - 1 - lead.depth if number is None else float(number)

    def bequest(self, page: Page, url: str) -> float:
        return self._ask("bequest", _number, page, url) or 0.0

    def passes_over(self, lead: Lead) -> str:
        return self._ask("passes_over", _clause, lead) or ""

    def missed(self, lead: Lead, onward: Sequence[Lead]) -> None:
        self._ask("missed", id, lead, onward)

    def learn(self, page: Page, onward: Sequence[Lead]) -> None:
        self._ask("learn", id, page, onward)

    def judged(self, lead: Lead, wanted: bool) -> None:
        self._ask("judged", id, lead, wanted)

    def save(self) -> bytes:
        return self._ask("save", _storable) or b""

    def merge(self, saved: bytes) -> None:
        self._ask("merge", id, saved)

    def _ask(self, method: str, checked: Callable[[Any], Any], *arguments: object) -> Any:
        try:
            return checked(getattr(self._strategy, method)(*arguments))
        except (Exception, SystemExit) as error:
            if method not in self._reported:
                self._reported.add(method)
                log.warning("a strategy failed", strategy=self.name, method=method, error=repr(error))
            return None


def _number(answer: float) -> float:
    if math.isnan(answer):
        raise ValueError("it returned NaN")
    return min(max(float(answer), -BOUND), BOUND)


def _clause(answer: object) -> str:
    if not isinstance(answer, str):
        raise ValueError("it did not return a string")
    return answer[:_LONGEST_CLAUSE].encode(errors="replace").decode()


def _storable(answer: object) -> bytes:
    if not isinstance(answer, bytes) or len(answer) > MOST_SAVED_BYTES:
        raise ValueError(f"it did not return bytes, or more than {MOST_SAVED_BYTES:,}")
    return answer
