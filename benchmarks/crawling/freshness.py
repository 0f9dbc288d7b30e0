"""The revisit policies on simulated sites, with a fake clock."""

import argparse
import heapq
import random
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from shapecrawl_control.freshness import freshness_of
from shapecrawl_indexer.recrawl.policy import DAY, Schedule
from shapecrawl_indexer.recrawl.token_bucket import TokenBucket
from shapecrawl_indexer.urls.transitions import observed
from shapecrawl_schemas.crawls import CrawlSettings
from shapecrawl_store.tables import UrlRow, url_id

PAGES, DAYS, SCORED_DAYS, LONGEST_DAYS = 3000, 360, 240, 90
TICKS_A_DAY = 8
BUDGETS = {"1 a week": 1 / 7, "1 in 2 days": 1 / 2}
"""Visits for each page a day."""


@dataclass
class Population:
    """Each page's changes a day, before and after the middle of the run."""

    early: np.ndarray
    late: np.ndarray

    def changes(self, chance):
        middle = DAYS / 2
        return [
            np.sort(
                np.concatenate(
                    [
                        chance.uniform(0, middle, chance.poisson(early * middle)),
                        chance.uniform(middle, DAYS, chance.poisson(late * middle)),
                        [np.inf],
                    ]
                )
            )
            for early, late in zip(self.early, self.late, strict=True)
        ]


def populations(chance, pages=PAGES):
    def spread():
        return np.exp(chance.uniform(np.log(1 / 365), np.log(4), pages))

    usual, few = spread(), spread() * (chance.random(pages) < 0.2)
    return {
        "log-uniform": Population(usual, usual),
        "most never change": Population(few, few),
        "rates shift midway": Population(spread(), spread()),
    }


class Score(NamedTuple):
    freshness: float
    spent: float
    """Visits for each page a day."""
    estimated: float | None = None
    """The freshness that `status` would have shown, on average."""


class World:
    """The true state of the pages, which keeps the score."""

    def __init__(self, changes):
        self._changes = changes
        self._visited = [0.0] * len(changes)
        self._fresh_days = 0.0
        self._visits = 0

    def visit(self, page, day):
        """Returns whether the page has changed."""
        stale_from = self._close(page, day)
        self._visits += day > DAYS - SCORED_DAYS
        return stale_from <= day

    def score(self):
        for page in range(len(self._changes)):
            self._close(page, DAYS)
        page_days = SCORED_DAYS * len(self._changes)
        return Score(self._fresh_days / page_days, self._visits / page_days)

    def _close(self, page, day):
        changes, last = self._changes[page], self._visited[page]
        stale_from = changes[changes.searchsorted(last)]
        self._fresh_days += max(min(stale_from, day) - max(last, DAYS - SCORED_DAYS), 0)
        self._visited[page] = day
        return stale_from


def run_product(changes, budget, policy):
    """The indexer's own schedule and allowance, driven as its revisit loop drives them."""
    world, pages = World(changes), len(changes)
    settings = CrawlSettings(budget=budget * pages, max_revisit=LONGEST_DAYS * DAY, policy=policy)
    schedule = Schedule(settings, TokenBucket(0, DAY))
    blank = UrlRow("", "", "", "site", 0, state="fetched", visits=1, visited_at=0, surveyed=True)
    rows = [replace(blank, id=url_id("", str(page))) for page in range(pages)]
    visited, resting, estimates = list(range(pages)), [], []
    for tick in range(1, DAYS * TICKS_A_DAY + 1):
        for page in visited:
            schedule.note(rows[page])
        if schedule.needs_tuning:
            schedule.tune(pages, pages)
        for page, plan in zip(visited, schedule.plans([rows[page] for page in visited]), strict=True):
            heapq.heappush(resting, (plan.due, page))
            rows[page].rate = plan.rate
        now, visited = tick * DAY / TICKS_A_DAY, []
        if tick > (DAYS - SCORED_DAYS) * TICKS_A_DAY and tick % 100 == 0:
            estimates.append(freshness_of(rows, now).freshness)
        schedule.tokens.refill(now)
        while resting and resting[0][0] <= now and len(visited) < schedule.tokens.available:
            visited.append(page := heapq.heappop(resting)[1])
            row = rows[page]
            row.history = observed(row.history, now - row.visited_at, world.visit(page, now / DAY))
            row.visits, row.visited_at, row.observed_at = row.visits + 1, now, now
        schedule.tokens.spend(len(visited))
    return world.score()._replace(estimated=np.mean(estimates))


def run_rule(changes, first: Callable[[int], float], following: Callable[[int, float, float, bool], float]):
    """Any rule that gives a page's next interval, in days, from the day, the last one and what it found."""
    world, chance = World(changes), random.Random(0)
    for page in range(len(changes)):
        interval = first(page)
        day = interval * chance.random()
        while day < DAYS:
            interval = following(page, day, interval, world.visit(page, day))
            day += interval
    return world.score()


def solve(spend, budget, low, high, rounds):
    """The value between `low` and `high` at which `spend`, which falls with it, meets the budget."""
    for _ in range(rounds):
        middle = (low * high) ** 0.5
        low, high = (middle, high) if spend(middle) > budget else (low, middle)
    return (low * high) ** 0.5


def run_nutch(changes, budget):
    def run(shortest):
        def following(page, day, interval, changed):
            return min(max(interval * (0.8 if changed else 1.4), shortest), LONGEST_DAYS)

        return run_rule(changes, lambda page: 1 / budget, following)

    return run(solve(lambda shortest: run(shortest)[1], budget, 0.02 / budget, 1 / budget, 7))


def run_limit(changes, budget, population):
    """The best intervals for the true rates, which no crawler knows."""
    days = np.geomspace(0.02, LONGEST_DAYS, 600)

    def intervals(rates):
        exposure = np.maximum(rates, 1e-9)[:, None] * days
        worth = (1 - (1 + exposure) * np.exp(-exposure)) / np.maximum(rates, 1e-9)[:, None]

        def at(level):
            return days[np.minimum((worth < level).sum(axis=1), len(days) - 1)]

        return at(solve(lambda level: (1 / at(level)).mean(), budget, 1e-9, 1e3, 30))

    early, late = intervals(population.early), intervals(population.late)
    return run_rule(
        changes, early.__getitem__, lambda page, day, *_: (late if day > DAYS / 2 else early)[page]
    )


def compare(population, changes, budget):
    return {
        "proportional": run_product(changes, budget, "proportional"),
        "Nutch's rule": run_nutch(changes, budget),
        "uniform": run_product(changes, budget, "uniform"),
        "freshness (ours)": run_product(changes, budget, "freshness"),
        "limit": run_limit(changes, budget, population),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    chance = np.random.default_rng(options.seed)
    for name, population in populations(chance).items():
        changes = population.changes(chance)
        for label, budget in BUDGETS.items():
            scores = compare(population, changes, budget)
            print(f"\n{f'{name}, {label}':<34}freshness  of the limit  of the budget  estimated")
            for policy, (freshness, spent, estimated) in scores.items():
                figures = (
                    f"{freshness:9.3f}{freshness / scores['limit'].freshness:14.1%}{spent / budget:15.1%}"
                )
                own = f"{estimated:11.3f}" if estimated else " " * 11
                print(f"  {policy:<32}{figures}{own}  {'█' * round(40 * freshness)}", flush=True)
    print("\nTargets: within 5% of the budget; on log-uniform rates above uniform and Nutch's rule and at")
    print("97% of the limit; on the other two no worse than uniform.")
