"""The strategies' own rules, and the frontier's focus."""

import json
import math

import pytest

from shapecrawl_indexer.frontier.pace import Window
from shapecrawl_indexer.frontier.scheduler import Frontier
from shapecrawl_indexer.strategies import Lead, Page, Strategy, learned
from shapecrawl_indexer.strategies.classic import Importance, Shark
from shapecrawl_indexer.strategies.guard import Guard
from shapecrawl_indexer.strategies.learned import Learned
from shapecrawl_store.tables import UrlRow

A = "http://a.example/"


def test_shark_hands_down_fading_relevance_and_trusts_an_anchor_most():
    shark = Shark()
    first = shark.bequest(Page(Lead(A), relevance=0.8), A)
    second = shark.bequest(Page(Lead(A, inherited=first)), A)
    assert (first, second) == (0.4, 0.2)
    leads = [Lead(A, anchor=0.7), Lead(A, inherited=first), Lead(A, context=0.7), Lead(A)]
    priorities = [shark.priority(lead) for lead in leads]
    assert priorities == pytest.approx([0.38, 0.2, 0.07, 0])


def test_a_site_cannot_keep_cash_among_its_own_hosts():
    page = Page(Lead("http://a.farm.org/", depth=3, inherited=0.5), links=2)
    assert Importance().bequest(page, "http://other.org/") == 0.25
    assert Importance().bequest(page, "http://b.farm.org/") == 0.0625


def test_worth_flows_back_through_pages_that_have_no_images():
    learner = Learned()
    for n in range(60):
        hall, room, dull = (Lead(f"{A}{folder}/{n}", source=A) for folder in ("hall", "room", "dull"))
        learner.learn(Page(hall), [room])
        learner.learn(Page(room, images=[1] * 8), [])
        learner.learn(Page(dull), [])
    room, hall, dull = (learner.priority(Lead(f"{A}{x}/999", source=A)) for x in ("room", "hall", "dull"))
    assert room > hall > dull + 0.5
    assert learner.priority(Lead("http://unknown.example/x")) > dull


def test_a_wordy_link_is_not_favoured_for_its_unknown_words():
    plain, wordy = Lead(A + "index.html", "Home"), Lead(A + "using-big-brushes.html", "Using big brushes")
    assert Learned().priority(plain) == Learned().priority(wordy)


def test_merging_shares_lessons_and_bears_repeating(monkeypatch):
    one, other, lead = Learned(), Learned(), Lead(A + "room/1")
    for _ in range(20):
        one.learn(Page(lead, images=[1] * 8), [])
    for _ in range(5):
        other.merge(one.save())
        one.merge(other.save())
    assert other.priority(lead) == pytest.approx(one.priority(lead), abs=0.01)
    assert one.priority(lead) == pytest.approx(math.log(9), abs=0.3)
    monkeypatch.setattr(learned, "MOST_FEATURES", 100)
    for n in range(500):
        one.learn(Page(Lead(f"http://h{n}.example/\ud800{'x' * 999}/")), [])
    assert len(json.loads(one.save())) <= 100


@pytest.mark.parametrize("answer", ["1 / 0", "math.nan", "None", "'high'", "exit()", "10**999"])
def test_a_bad_answer_goes_behind_every_good_one(answer):
    class Erratic(Strategy):
        def priority(self, lead):
            return eval(answer, {"math": math, "exit": _exit}) if lead.text else -math.inf

    guard = Guard("erratic", Erratic())
    assert -math.inf < guard.priority(Lead(A, "bad")) < guard.priority(Lead(A))


def _exit():
    raise SystemExit


OPEN = {(crawl, queue): math.inf for crawl in "xy" for queue in ("pages", "images")}


def focused(pages, *queues, window=lambda host, crawls: Window(1)):
    frontier = Frontier(window)
    frontier.focus_on("x", pages)
    for crawl, host, priority in queues:
        for n in range(3):
            frontier.offer(UrlRow(f"{crawl}{host}{n}", crawl, "", host, 0, queue="pages", priority=priority))
    return frontier


def taken(frontier, now=0):
    return sorted(lease.id for lease in frontier.take(now, 100, OPEN))


def test_poor_pages_wait_for_a_busy_host_with_better_ones_but_hold_up_no_other_crawl():
    frontier = focused(2, ("x", "a", 9), ("x", "b", 1), ("y", "b", 0))
    assert taken(frontier) == ["xa0", "yb0"]
    alone = focused(2, ("x", "a", 9), ("x", "b", 1))
    assert taken(alone) == ["xa0"]
    alone.settle("xa0")
    assert taken(alone) == ["xa1", "xb0"]


def test_hosts_that_are_held_or_hang_do_not_stall_a_steered_crawl():
    held = focused(2, ("x", "a", 9), ("x", "b", 1), window=lambda host, _: Window(1, 60 * (host == "a")))
    assert taken(held) == ["xb0"]
    hanging = focused(2, *(("x", host, 1) for host in "abcd"))
    assert (taken(hanging), taken(hanging, 1), taken(hanging, 6)) == (["xa0", "xb0"], [], ["xc0", "xd0"])


def test_a_steered_crawl_shares_a_host_evenly():
    frontier, crawls = focused(8, ("x", "a", 9), ("y", "a", 0)), ""
    while leases := taken(frontier):
        frontier.settle(leases[0])
        crawls += leases[0][0]
    assert crawls in ("xyxyxy", "yxyxyx")
