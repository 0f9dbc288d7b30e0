"""When each URL of one crawl is visited again. No I/O, and the time is handed in.

Under a budget, freshness is highest when one more visit would buy the same at every URL (Cho and
Garcia-Molina). That amount is the crawl's `level`: it is set so that the intervals of a fair sample of
the URLs add up to the budget. Given the level, a URL's interval follows from its own belief.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from shapecrawl_indexer.recrawl import change_rate
from shapecrawl_indexer.recrawl.change_rate import Floats
from shapecrawl_indexer.recrawl.token_bucket import TokenBucket
from shapecrawl_schemas.crawls import CrawlSettings
from shapecrawl_store.tables import UrlRow

DAY = 86_400
SAMPLE_SIZE = 2000
LONGEST_DOUBT = 3600
"""Seconds until a URL whose answer awaits confirmation is due again, at most."""
_DEFAULT_MEAN_INTERVAL = 7 * DAY
_LONGEST_IN_MEANS = 13
_INTERVAL_STEPS = 48
_LEAST_FOR_A_HOST = 5
_ABSENT_IMPORTANCE = 0.2
_HASTE = 4
_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2
_FAR, _MANY = 1.8, 0.2


def importance(row: UrlRow) -> float:
    if row.state != "fetched":
        return _ABSENT_IMPORTANCE
    return row.importance * (2 if row.seed or row.matches else 1)


def _kind(row: UrlRow) -> str:
    return row.kind if row.state == "fetched" else "absent"


def _phase(row: UrlRow) -> float:
    """From 0 to 1. A pass fetches in a burst, and this spreads the first revisits evenly behind it."""
    if row.surveyed:
        return int(row.id[-4:], 16) / 2**16
    # Only a large crawl has others. One second's stay together, or each would rewrite its own index page.
    return int(row.visited_at or 0) * _GOLDEN_RATIO % 1


def hastened(row: UrlRow, now: float, settings: CrawlSettings) -> float:
    """The row's next visit, once a sitemap has given a new date for it. A false date buys little."""
    if row.modified_at <= row.observed_at:
        return row.due
    return min(row.due, max(now + (row.due - now) / _HASTE, (row.visited_at or 0) + settings.min_revisit))


class Plan(NamedTuple):
    due: float
    rate: float
    """Changes a second."""


class Schedule:
    def __init__(self, settings: CrawlSettings, tokens: TokenBucket) -> None:
        self.settings = settings
        self.tokens = tokens
        self.mean_interval = float(_DEFAULT_MEAN_INTERVAL)
        self.level = 0.0
        self.sample: dict[str, UrlRow] = {}
        self._news = 0
        self._highest: list[tuple[int, str]] = []
        self._priors: dict[tuple[str, str], Floats] = {}
        self._intervals: Floats = np.ones(1)
        self._worth: Floats = change_rate.worth_of_waiting(self._intervals)

    @property
    def needs_tuning(self) -> bool:
        return self._news > len(self.sample) // 2

    def note(self, row: UrlRow) -> None:
        """A row that has been visited. Ids are hashes, so the lowest ones are a fair sample."""
        if row.id not in self.sample:
            heapq.heappush(self._highest, (-int(row.id, 16), row.id))
        self.sample[row.id] = row
        if len(self.sample) > SAMPLE_SIZE:
            del self.sample[heapq.heappop(self._highest)[1]]
        self._news += 1

    def forget(self, row: UrlRow) -> None:
        """A row that is no longer visited."""
        if self.sample.pop(row.id, None):
            self._highest.remove((-int(row.id, 16), row.id))
            heapq.heapify(self._highest)
            self._news += 1

    def tune(self, urls: int, of_all: int) -> None:
        """Learn the priors and set the level, for this many of all the crawl's visited URLs."""
        settings, rows, self._news = self.settings, list(self.sample.values()), 0
        wanted = max(of_all, 1) * DAY / settings.budget if settings.budget else _DEFAULT_MEAN_INTERVAL
        self.mean_interval = max(wanted, settings.min_revisit)
        longest = max(settings.max_revisit or _LONGEST_IN_MEANS * wanted, settings.min_revisit)
        self._intervals = np.geomspace(settings.min_revisit, longest, _INTERVAL_STEPS) / self.mean_interval
        self._worth = change_rate.worth_of_waiting(self._intervals)
        # Without a budget to keep to, a longest interval under the usual mean is simply obeyed.
        round_seconds = self.mean_interval if settings.budget else min(self.mean_interval, longest)
        self.tokens.set_budget(max(urls, 1) / round_seconds, round_seconds)
        if rows:
            self._learn_priors(rows)
            self.level = self._level_for(self._table(rows, self._beliefs(rows)))

    def plans(self, rows: Sequence[UrlRow]) -> list[Plan]:
        if not rows:
            return []
        beliefs = self._beliefs(rows)
        intervals = self._intervals_at(self._table(rows, beliefs), self.level)
        speeds = change_rate.effective_rates(beliefs, intervals / 2) / self.mean_interval
        plans = []
        for row, interval, rate in zip(rows, intervals.tolist(), speeds.tolist(), strict=True):
            if row.missing or row.modified_at > row.observed_at:
                interval /= _HASTE
            elif row.visits == 1:
                interval *= _phase(row)
            wait = min(interval * self.mean_interval, LONGEST_DOUBT if row.missing else math.inf)
            wait = max(wait, self.settings.min_revisit)
            plans.append(Plan((row.visited_at or 0) + wait, rate))
        return plans

    def is_outdated(self) -> bool:
        """Whether many stored visits lie far from where they would be planned now."""
        rows = [row for row in self.sample.values() if row.queue == "resting"]
        waits = [
            (row.due - (row.visited_at or 0)) / (plan.due - (row.visited_at or 0))
            for row, plan in zip(rows, self.plans(rows), strict=True)
        ]
        return sum(not 1 / _FAR < ratio < _FAR for ratio in waits) > len(rows) * _MANY

    def _learn_priors(self, rows: Sequence[UrlRow]) -> None:
        """One for each kind of URL, and one for each host that has enough of that kind in the sample."""
        known = [row for row in rows if row.history]
        evidence = change_rate.evidence(
            change_rate.as_matrix([row.history for row in known], self.mean_interval)
        )
        groups: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
        for number, row in enumerate(known):
            groups[_kind(row), ""].append(number)
            groups[_kind(row), row.host].append(number)
        self._priors = {}
        for (kind, host), members in sorted(groups.items()):
            if not host:
                self._priors[kind, host] = change_rate.learned_prior(evidence[members])
            elif _LEAST_FOR_A_HOST <= len(members) < len(groups[kind, ""]):
                self._priors[kind, host] = change_rate.learned_prior(
                    evidence[members], self._priors[kind, ""]
                )

    def _beliefs(self, rows: Sequence[UrlRow]) -> Floats:
        known = self._priors
        priors = [
            known.get((_kind(row), row.host), known.get((_kind(row), ""), change_rate.VAGUE)) for row in rows
        ]
        hints = np.array([row.changes_every for row in rows]) / self.mean_interval
        histories = change_rate.as_matrix([row.history for row in rows], self.mean_interval)
        return change_rate.beliefs(histories, change_rate.hinted(np.array(priors), hints))

    def _table(self, rows: Sequence[UrlRow], beliefs: Floats) -> Floats:
        """For each row, a measure that grows with the interval, which is where that meets the level."""
        if self.settings.policy == "uniform":
            return np.tile(self._intervals, (len(rows), 1))
        if self.settings.policy == "proportional":
            return np.outer(np.exp(beliefs @ np.log(change_rate.RATES)), self._intervals)
        return np.asarray(np.array([[importance(row)] for row in rows]) * (beliefs @ self._worth))

    def _intervals_at(self, table: Floats, level: float) -> Floats:
        rows, last = np.arange(len(table)), table.shape[1] - 1
        below = np.clip((table < level).sum(axis=1) - 1, 0, max(last - 1, 0))
        low, high = table[rows, below], table[rows, np.minimum(below + 1, last)]
        position = below + np.clip((level - low) / np.maximum(high - low, 1e-300), 0, 1)
        return np.asarray(np.interp(position, np.arange(last + 1), self._intervals))

    def _level_for(self, table: Floats) -> float:
        low, high = np.log(max(table.min(), 1e-300)) - 1, np.log(max(table.max(), 1e-300)) + 1
        for _ in range(20):
            middle = (low + high) / 2
            if (1 / self._intervals_at(table, np.exp(middle))).mean() > self.tokens.demand:
                low = middle
            else:
                high = middle
        return float(np.exp(high))
