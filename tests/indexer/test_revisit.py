"""The estimates and the schedule, with a fake clock."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.crawling import freshness
from shapecrawl_control.freshness import freshness_of
from shapecrawl_indexer.recrawl.policy import DAY, Schedule, hastened
from shapecrawl_indexer.recrawl.token_bucket import TokenBucket
from shapecrawl_indexer.urls import transitions
from shapecrawl_schemas.crawls import CrawlSettings
from shapecrawl_store.tables import UrlRow, url_id


def visited(name, history, host="a", **fields):
    fields = {"state": "fetched", "queue": "resting", "visits": len(history) + 1, "visited_at": 0, **fields}
    fields.setdefault("surveyed", True)
    return UrlRow(url_id("c", str(name)), "c", str(name), host, 0, history=history, **fields)


def schedule_of(rows, mean=DAY, **settings):
    settings = {"budget": len(rows) * DAY / mean, "min_revisit": mean / 100, **settings}
    schedule = Schedule(CrawlSettings(**settings), TokenBucket(0, 1))
    for row in rows:
        schedule.note(row)
    schedule.tune(len(rows), len(rows))
    return schedule


@pytest.mark.parametrize("surveyed", [True, False])
def test_first_revisits_are_spread_evenly_behind_a_pass(surveyed):
    rows = [visited(n, [], visited_at=1.8e9 + n / 20, surveyed=surveyed) for n in range(2000)]
    plans = schedule_of(rows).plans(rows)
    waits = [plan.due - row.visited_at for row, plan in zip(rows, plans, strict=True)]
    tenths, _ = np.histogram(waits, 10, (0, max(waits)))
    assert max(waits) == pytest.approx(DAY, rel=0.1)
    assert min(tenths) > 150
    assert max(tenths) < 250
    assert surveyed or len({round(wait) for wait in waits}) <= 100


def watched(rate, chance, visits=40, mean=DAY):
    history = []
    for wait in chance.uniform(0.2, 1.8, visits):
        history = transitions.observed(history, wait * mean, chance.random() > np.exp(-rate * wait))
    return history


def crowd(mean=DAY):
    chance = np.random.default_rng(0)
    return [visited(n, watched(10 ** chance.uniform(-2, 1), chance, mean=mean)) for n in range(200)]


@given(st.lists(st.tuples(st.floats(-5, 1e9), st.booleans()), max_size=120))
def test_a_history_is_bounded_and_always_gives_a_plan_within_the_bounds(visits):
    history = []
    for seconds, changed in visits:
        history = transitions.observed(history, seconds, changed)
    assert len(history) <= transitions.MOST_OBSERVATIONS
    row = visited(0, history)
    (plan,) = schedule_of([row], min_revisit=60, max_revisit=5 * DAY).plans([row])
    assert 60 <= plan.due <= 5 * DAY * 1.0001 and 0 <= plan.rate < np.inf


@pytest.mark.parametrize("rate", [0.2, 1, 2])
def test_a_rate_is_estimated_though_visits_miss_changes(rate):
    chance = np.random.default_rng(1)
    rows = [visited(n, watched(rate, chance)) for n in range(100)]
    estimates = [plan.rate * DAY for plan in schedule_of(rows).plans(rows)]
    assert np.median(estimates) == pytest.approx(rate, rel=0.15)


def test_the_estimate_follows_a_shift_either_way():
    woken, calmed = visited("w", [-300 * DAY] + [DAY] * 5), visited("c", [DAY] * 39 + [-30 * DAY])
    plans = schedule_of(crowd()).plans([woken, calmed])
    assert plans[0].rate * DAY > 0.5 and plans[1].rate * DAY < 0.1


def test_a_new_url_takes_after_its_host_and_leans_toward_a_hint():
    rows = [visited(n, [DAY] * 9, "news") if n % 2 else visited(n, [-9 * DAY], "archive") for n in range(100)]
    new = [
        visited("x", [], "news"),
        visited("x", [], "archive"),
        visited("x", [], "archive", changes_every=DAY),
    ]
    news, archive, hinted = (plan.rate for plan in schedule_of(rows).plans(new))
    assert news > 5 * archive and hinted > 2 * archive


def test_visits_go_to_what_changes_and_matters_but_not_to_what_cannot_be_kept_fresh():
    sometimes = [DAY, -DAY] * 10
    rows = [visited(0, sometimes, importance=4), visited(1, sometimes), visited(2, [-200 * DAY])]
    hopeless = visited(3, [DAY / 50] * 40)
    important, usual, still, restless = (plan.due for plan in schedule_of(crowd()).plans([*rows, hopeless]))
    assert important < usual < still and usual < restless
    assert len({plan.due for plan in schedule_of(crowd(), policy="uniform").plans(rows)}) == 1
    first, second = schedule_of(crowd(), policy="proportional").plans([hopeless, rows[1]])
    assert first.due < second.due


@pytest.mark.parametrize("policy", ["freshness", "uniform", "proportional"])
def test_the_plans_add_up_to_the_budget_at_any_time_scale(policy):
    slow, fast = (schedule_of(crowd(mean), mean, policy=policy).plans(crowd(mean)) for mean in (7 * DAY, 20))
    assert np.mean([7 * DAY / plan.due for plan in slow]) == pytest.approx(1, abs=0.05)
    assert [plan.due / 20 for plan in fast] == pytest.approx([plan.due / 7 / DAY for plan in slow], rel=0.01)


def test_a_new_budget_outdates_the_stored_plans():
    rows = crowd()
    rows = [replace(row, due=plan.due) for row, plan in zip(rows, schedule_of(rows).plans(rows), strict=True)]
    assert not schedule_of(rows).is_outdated()
    assert schedule_of(rows, mean=DAY / 5).is_outdated()


def test_a_sitemaps_date_brings_a_visit_forward_only_if_it_is_news():
    row, settings = visited(0, [], due=10_000, observed_at=50), CrawlSettings()
    assert hastened(replace(row, modified_at=40), 2000, settings) == 10_000
    assert hastened(replace(row, modified_at=60), 2000, settings) == 4000


def test_after_downtime_the_backlog_drains_at_the_budgets_pace():
    tokens, spent = TokenBucket(0, 2), []
    tokens.set_budget(10, 600)
    for second in range(10_000, 10_100):
        tokens.refill(second)
        spent.append(tokens.available)
        tokens.spend(spent[-1])
    assert spent[0] <= 21 and set(spent[1:]) == {10}


def test_the_outlook_of_known_rates():
    rows = [
        visited(0, [1], rate=1, due=1, changes=1),
        visited(1, [-1], rate=0, due=9),
        visited(2, [], state="gone"),
    ]
    outlook = freshness_of(rows, 2)
    assert outlook.freshness == pytest.approx((1 + np.exp(-2)) / 2)
    assert outlook.age == pytest.approx((1 + np.exp(-2)) / 2)
    assert (outlook.lag, outlook.changed_share) == (0.5, 0.5)


@pytest.mark.slow
def test_in_a_small_simulation_ours_beats_uniform_on_the_same_budget():
    chance = np.random.default_rng(3)
    changes = freshness.populations(chance, 300)["log-uniform"].changes(chance)
    ours, uniform = (freshness.run_product(changes, 1 / 7, policy) for policy in ("freshness", "uniform"))
    assert ours.freshness > uniform.freshness
    assert [ours.spent * 7, uniform.spent * 7] == pytest.approx([1, 1], abs=0.05)
