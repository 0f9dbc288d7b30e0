import math
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shapecrawl_indexer.frontier.pace import Window
from shapecrawl_indexer.frontier.scheduler import Frontier
from shapecrawl_store.tables import UrlRow
from shapecrawl_store.tables.frontier import order_of, rank_of

OPEN = {(crawl, queue): math.inf for crawl in "xy" for queue in ("pages", "images", "revisits")}


def row(name, host="a", priority=0, crawl="x", queue="pages"):
    return UrlRow(name, crawl, name, host, 0, queue=queue, priority=priority)


def frontier_of(rows, window=lambda host, crawls: Window(100)):
    frontier = Frontier(window)
    for one in rows:
        frontier.offer(one)
    return frontier


def ids(leases):
    return [lease.id for lease in leases]


def test_priority_holds_across_hosts_and_images_go_first():
    rows = [row("low", "a", 1), row("high", "b", 3), row("middle", "a", 2), row("image", "c", queue="images")]
    assert ids(frontier_of(rows).take(0, 10, OPEN)) == ["image", "high", "middle", "low"]


@given(st.floats(allow_nan=False), st.floats(allow_nan=False), st.text("0123456789abcdef"))
def test_a_rank_gives_its_order_back(priority, due, row_id):
    assert order_of(rank_of((priority, due, row_id))) == (priority, due, row_id)


def test_a_full_or_waiting_host_blocks_nobody():
    windows = {"slow": Window(1), "held": Window(5, ready_at=50), "free": Window(5)}
    rows = [row(f"{host}{n}", host, -n) for host in windows for n in range(2)]
    frontier = frontier_of(rows, lambda host, crawls: windows[host])
    assert sorted(ids(frontier.take(0, 10, OPEN))) == ["free0", "free1", "slow0"]
    assert frontier.next_alarm() == 50
    frontier.settle("slow0")
    assert ids(frontier.take(49, 10, OPEN)) == ["slow1"]
    assert ids(frontier.take(50, 10, OPEN)) == ["held0", "held1"]


def test_crawls_take_turns_on_a_shared_host():
    rows = [row(f"{crawl}{n}", crawl=crawl, priority=9 * (crawl == "x")) for crawl in "xy" for n in range(3)]
    assert [lease.crawl for lease in frontier_of(rows).take(0, 6, OPEN)] in (list("xyxyxy"), list("yxyxyx"))


def test_a_spent_allowance_stops_pages_but_not_images():
    frontier = frontier_of([row("p1", priority=1), row("p2")])
    assert ids(frontier.take(0, 9, OPEN | {("x", "pages"): 1})) == ["p1"]
    frontier.offer(row("image", queue="images"))
    assert ids(frontier.take(0, 9, OPEN | {("x", "pages"): 0})) == ["image"]
    assert ids(frontier.take(0, 9, OPEN)) == ["p2"]


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 9), st.booleans()), max_size=150))
def test_every_url_goes_out_once_and_best_first_on_its_host(script):
    frontier, stored, out, issued = Frontier(lambda host, crawls: Window(2)), {}, [], []

    def issue():
        for waiting in frontier.needs_refill(10):
            best = sorted(
                (one for one in stored.values() if one.host == waiting.host), key=lambda r: -r.priority
            )
            frontier.refill(waiting, best[: waiting.capacity], more=len(best) >= waiting.capacity)
        for lease in frontier.take(0, 4 - len(out), OPEN):
            taken = stored.pop(lease.id)
            assert all(one.priority <= taken.priority for one in stored.values() if one.host == taken.host)
            out.append(lease)
            issued.append(lease.id)
        assert max(Counter(lease.host for lease in out).values(), default=0) <= 2

    for number, (host, priority, finish) in enumerate(script):
        stored[str(number)] = row(str(number), host, priority)
        frontier.offer(stored[str(number)])
        if finish and out and number % 3 == 0:
            frontier.settle(out.pop(0).id)
        issue()
    for _ in range(2 * len(script) + 2):
        if out:
            frontier.settle(out.pop(0).id)
        issue()
    assert sorted(map(int, issued)) == list(range(len(script)))
    assert not any(frontier.queues_of(host) or frontier.is_busy(host) for host in "abc")


@pytest.mark.parametrize("share", [0, 0.2, 0.5, 1])
@pytest.mark.parametrize("hosts", ["aa", "ab"], ids=["on one host", "across hosts"])
def test_new_urls_get_their_share_beside_revisits(share, hosts):
    frontier = Frontier(lambda host, crawls: Window(100), lambda crawl: share)
    for n in range(50):
        frontier.offer(row(f"new{n}", hosts[0]))
        frontier.offer(row(f"old{n}", hosts[1], queue="revisits"))
    assert sum(lease.queue == "pages" for lease in frontier.take(0, 50, OPEN)) == 50 * share
    assert len(frontier.take(0, 100, OPEN)) == 50


def test_many_hosts_share_the_memory_for_waiting_urls():
    frontier = Frontier(lambda host, crawls: Window(64))
    for host in range(5000):
        frontier.expect("x", str(host), "pages")
    frontier.take(0, 1, OPEN)
    assert sum(waiting.capacity for waiting in frontier.needs_refill(5000)) == 200_000
