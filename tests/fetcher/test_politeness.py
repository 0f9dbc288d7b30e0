"""Judged by the servers' own logs."""

import asyncio
import threading
import time
from email.utils import formatdate

import pytest
from prometheus_client import REGISTRY

from shapecrawl_fetcher import fetch
from shapecrawl_fetcher.politeness import gate
from shapecrawl_runtime.service.stage import Assignment
from tests.fetcher.rig import png, until, verdict
from tests.support.web import Reply, redirect


def slow(request):
    time.sleep(0.05)
    return "<p>"


def held_until(released):
    return lambda request: released.wait(20) and "<p>"


def urls(site, count):
    return [site.url(f"/{n}") for n in range(count)]


async def test_a_host_is_asked_in_order_and_the_gap_runs_from_the_end(web, rig):
    site = web.site({"/*": slow})
    other_port = web.site({"/*": slow}, host=site.host)
    await rig.send(*urls(site, 3), other_port.url("/3"), delay=0.1)
    await rig.results(4)
    # The host's queue is empty now.
    await rig.fetch(site.url("/4"), delay=0.1)
    assert [r.path for r in web.log] == ["/robots.txt", "/0", "/1", "/2", "/robots.txt", "/3", "/4"]
    assert min(web.gaps()[site.host]) >= 0.1


async def test_without_a_delay_requests_still_do_not_overlap(web, rig):
    site = web.site({"/*": slow})
    await rig.send(*urls(site, 5))
    await rig.results(5)
    assert min(site.gaps()) >= 0


async def test_hosts_are_asked_at_once_up_to_the_connections(web, start):
    rig, released = await start(connections=20), threading.Event()
    sites = [web.site({"/": held_until(released)}) for _ in range(25)]
    await rig.send(*(site.url() for site in sites))
    await until(lambda: sum(request.path == "/" for request in web.log) >= 20)
    await until(lambda: rig.waiting_for_a_place() == 5)
    assert sum(request.path == "/" for request in web.log) == 20
    released.set()
    assert {verdict(result) for result in await rig.results(25)} == {"RawPage"}


async def test_robots_txt_is_read_once_and_obeyed(web, rig):
    site = web.site({"/robots.txt": "User-agent: *\nDisallow: /1\nCrawl-delay: 0.15", "/*": "<p>"})
    await rig.send(*urls(site, 3), delay=0.01)
    first, refused, _ = await rig.results(3)
    assert (first.fetch.crawl_delay, verdict(refused)) == (0.15, "refused robots")
    assert site.paths() == ["/robots.txt", "/0", "/2"]
    assert min(site.gaps()) >= 0.15


async def test_robots_txt_is_refreshed(web, rig, monkeypatch):
    monkeypatch.setattr(fetch, "ROBOTS_SECONDS", 0)
    site = web.site({"/": "<p>"})
    assert await rig.verdict(site.url()) == "RawPage"
    site.routes["/robots.txt"] = "User-agent: shapecrawl\nDisallow: /"
    assert await rig.verdict(site.url()) == "refused robots"


@pytest.mark.parametrize("status", [204, 301, 401, 403, 404])
async def test_an_absent_robots_txt_allows(web, rig, status):
    site = web.site({"/robots.txt": Reply(status=status), "/": "<p>"})
    assert await rig.verdict(site.url()) == "RawPage"


@pytest.mark.parametrize("status", [429, 500, 501, 503])
async def test_an_unavailable_robots_txt_is_asked_once_for_those_waiting_and_again_later(web, rig, status):
    site = web.site({"/robots.txt": Reply(status=status), "/*": "<p>"})
    await rig.send(*urls(site, 3))
    results = await rig.results(3)
    assert {verdict(result) for result in results} == {"failed robots_unavailable retry"}
    assert results[0].fetch.http_status is None and site.paths() == ["/robots.txt"]
    site.routes["/robots.txt"] = ""
    assert await rig.verdict(site.url()) == "RawPage"


@pytest.mark.parametrize(("hops", "expected"), [(5, "refused robots"), (6, "RawPage")])
async def test_robots_txt_follows_five_redirects_at_the_pace(web, rig, hops, expected):
    chain = {f"/r{n}": redirect(f"/r{n + 1}") for n in range(1, hops)}
    rules = {f"/r{hops}": "User-agent: *\nDisallow: /"}
    site = web.site({"/robots.txt": redirect("/r1"), "/": "<p>", **chain, **rules})
    assert await rig.verdict(site.url(), delay=0.03) == expected
    assert min(site.gaps()) >= 0.03


async def test_two_hosts_may_send_robots_txt_to_each_other(web, rig):
    one, two = web.site({"/*": slow}), web.site({"/*": slow})
    one.routes["/robots.txt"], two.routes["/robots.txt"] = redirect(two.url("/r")), redirect(one.url("/r"))
    await rig.send(one.url(), two.url(), delay=0.05)
    assert {verdict(result) for result in await rig.results(2)} == {"RawPage"}
    assert min(one.gaps() + two.gaps()) >= 0.05


async def test_deferred_tasks_take_a_robots_redirect_up_where_it_stopped(web, rig, monkeypatch):
    monkeypatch.setattr(gate, "LONGEST_WAIT", 0.02)
    site = web.site({"/robots.txt": redirect("/rules"), "/rules": "", "/": "<p>"})
    for _ in range(5):
        result = await rig.fetch(site.url(), delay=0.15)
        if verdict(result) != "deferred host_busy":
            break
        await asyncio.sleep(result.not_before - time.time())
    assert site.paths() == ["/robots.txt", "/rules", "/"]


async def test_a_long_crawl_delay_defers_and_is_reported(web, rig):
    site = web.site({"/robots.txt": "User-agent: *\nCrawl-delay: 3600", "/*": "<p>"})
    assert await rig.verdict(site.url()) == "RawPage"
    await rig.send(*urls(site, 2))
    for result in await rig.results(2):
        assert verdict(result) == "deferred host_busy"
        assert (result.fetch.crawl_delay, result.fetch.http_status) == (3600, None)
        assert result.not_before == pytest.approx(time.time() + 3600, abs=30)
    assert site.paths() == ["/robots.txt", "/"]


async def test_each_run_gets_one_page_under_a_crawl_delay_beyond_the_horizon(web, start, monkeypatch):
    monkeypatch.setattr(gate, "LONGEST_WAIT", 0.1)
    monkeypatch.setattr(gate, "ROBOTS_GAP", 0.02)
    site = web.site({"/robots.txt": "User-agent: *\nCrawl-delay: 1", "/*": "<p>"})
    stored = {}
    for url in urls(site, 2):
        run = await start(horizon=0.2)
        if stored:
            await until(lambda stored=stored: time.time() > stored["not_before"] - 0.08)
        assert await run.verdict(url, **stored) == "RawPage"
        held = await run.fetch(site.url("/next"), **stored)
        assert verdict(held) == "deferred host_busy"
        stored = {"delay": held.fetch.crawl_delay, "not_before": held.not_before}
    assert site.paths() == ["/robots.txt", "/0", "/robots.txt", "/1"]
    assert site.log[3].start - site.log[1].start >= 1


async def test_a_new_run_waits_out_a_long_delay_of_which_no_end_is_stored(web, rig):
    site = web.site({"/*": "<p>"})
    assert await rig.verdict(site.url(), delay=3600) == "deferred host_busy"
    assert not site.log


@pytest.mark.parametrize(
    "headers",
    [{"Retry-After": "600"}, {"Retry-After": formatdate(1600, usegmt=True), "Date": formatdate(1000)}],
)
@pytest.mark.parametrize("status", [429, 503])
async def test_retry_after_also_stops_the_tasks_behind(web, rig, headers, status):
    site = web.site({"/0": Reply(status=status, headers=headers)})
    await rig.send(*urls(site, 2))
    results = await rig.results(2)
    assert [verdict(result) for result in results] == ["failed throttled retry", "deferred host_busy"]
    assert [result.not_before for result in results] == pytest.approx([time.time() + 600] * 2, abs=30)
    assert site.paths() == ["/robots.txt", "/0"]


async def test_tasks_behind_a_hanging_request_are_handed_back(web, rig, monkeypatch):
    monkeypatch.setattr(gate, "LONGEST_WAIT", 0.1)
    released = threading.Event()
    site = web.site({"/*": held_until(released)})
    await rig.send(*urls(site, 2))
    [result] = await rig.results(1)
    released.set()
    assert (result.url, verdict(result)) == (site.url("/1"), "deferred host_busy")


async def test_deferred_without_a_request(web, rig):
    site = web.site()
    assert await rig.verdict(site.url(), expires=time.time() - 1) == "deferred expired"
    assert await rig.verdict(site.url(), expires=time.time() + 0.05, delay=0.5) == "deferred expired"
    assert await rig.verdict(site.url(), not_before=time.time() + 60) == "deferred host_busy"
    await rig.configure(state="paused")
    assert await rig.verdict(site.url()) == "deferred not_running"
    assert not site.log


async def test_revoking_hands_back_what_waits_and_finishes_the_rest(web, rig):
    released = threading.Event()
    busy, paced = web.site({"/0": held_until(released)}), web.site()
    await rig.send(paced.url(), delay=9)
    await rig.send(*urls(busy, 3))
    await until(lambda: "/0" in busy.paths())
    rig.loop.stop()
    assert {verdict(result) for result in await rig.results(3)} == {"deferred revoked"}
    released.set()
    assert [verdict(result) for result in await rig.results(1)] == ["RawPage"]
    assert not paced.log


async def test_a_new_owner_waits_out_the_delay_even_of_a_host_it_knows(web, rig):
    site = web.site({"/*": "<p>"})
    await rig.fetch(site.url())
    await rig.loop.revoked()
    await asyncio.sleep(0.2)
    gained_at = time.monotonic()
    await rig.loop.assigned(frozenset({("urls.todo", 0)}))
    await rig.fetch(site.url(), delay=0.2)
    assert site.log[-1].start - gained_at >= 0.2


async def test_the_gate_is_shut_while_membership_is_unconfirmed(web, rig, monkeypatch):
    site, confirmed = web.site({"/": "<p>"}), threading.Event()
    asked = []

    def is_confirmed():
        asked.append(time.monotonic())
        return confirmed.is_set()

    await rig.stage.assigned(Assignment(frozenset(), is_confirmed))
    with monkeypatch.context() as patch:
        patch.setattr(gate, "LONGEST_WAIT", 0.05)
        assert await rig.verdict(site.url()) == "deferred unconfirmed"
    asked.clear()
    await rig.send(site.url())
    await until(lambda: len(asked) >= 6)
    assert not site.log
    confirmed.set()
    assert [verdict(result) for result in await rig.results(1)] == ["RawPage"]


async def test_a_fetcher_that_lost_its_membership_leaves_its_tasks_to_the_new_owner(web, rig):
    await rig.stage.assigned(Assignment(frozenset(), lambda: False))
    await rig.send(*urls(web.site({}), 3))
    await until(lambda: len(rig.loop._in_flight) == 3)
    await rig.loop.revoked()
    assert not any((await rig.bus.end_offsets(["urls.status", "dead.letters"])).values())
    assert await rig.bus.committed("fetcher", ["urls.todo"]) == {("urls.todo", 0): 0}


@pytest.mark.parametrize("reply", [Reply(status=503), Reply(status=429, headers={"Retry-After": "0"})])
async def test_the_tasks_behind_a_throttled_one_wait_twice_as_long_each(web, rig, reply):
    site = web.site({"/robots.txt": "", "/*": reply})
    await rig.send(*urls(site, 5))
    await rig.results(5)
    assert [gap >= 0.05 * 2**n for n, gap in enumerate(site.gaps()[1:])] == [True] * 4


async def test_pausing_everything_stops_the_tasks_that_wait(web, rig):
    released = threading.Event()
    site = web.site({"/0": held_until(released), "/1": "<p>"})
    await rig.send(*urls(site, 2))
    await until(lambda: "/0" in site.paths())
    await rig.configure_all(state="paused")
    released.set()
    assert {verdict(result) for result in await rig.results(2)} == {"RawPage", "deferred not_running"}
    assert "/1" not in site.paths()
    await rig.configure_all(state="running")
    assert await rig.verdict(site.url("/1")) == "RawPage"


@pytest.mark.parametrize("delay", ["1e308", "1e999", "9" * 400], ids=range(3))
async def test_an_absurd_crawl_delay_counts_as_ten_years(web, rig, delay):
    site = web.site({"/robots.txt": f"User-agent: *\nCrawl-delay: {delay}"})
    await rig.fetch(site.url())
    result = await rig.fetch(site.url())
    assert (verdict(result), result.fetch.crawl_delay) == ("deferred host_busy", 10 * 365 * 86_400)


async def test_a_delay_beyond_the_lease_and_the_age_of_robots_txt_still_gets_pages(web, rig, monkeypatch):
    monkeypatch.setattr(gate, "LONGEST_WAIT", 0.02)
    monkeypatch.setattr(fetch, "ROBOTS_SECONDS", 0.05)
    site = web.site({"/robots.txt": "User-agent: *\nCrawl-delay: 0.3", "/*": "<p>"})
    waiting = urls(site, 3)
    for _ in range(20):
        result = await rig.fetch(waiting[0], expires=time.time() + 0.15)
        if verdict(result) != "RawPage":
            await asyncio.sleep(result.not_before - time.time())
        elif not (waiting := waiting[1:]):
            break
    assert not waiting and min(site.gaps()) >= 0.3


async def test_a_large_robots_txt_is_obeyed_to_its_end_and_parsed_off_the_loop(web, rig, monkeypatch):
    threads = []

    class Watched(fetch.Robots):
        def __init__(self, *arguments, **options):
            threads.append(threading.current_thread())
            super().__init__(*arguments, **options)

    monkeypatch.setattr(fetch, "Robots", Watched)
    rules = "".join(f"Disallow: /{n:039}\n" for n in range(10_030))
    site = web.site({"/robots.txt": f"User-agent: *\n{rules}Disallow: /a.png"})
    assert len(rules) > 499 * 1024
    assert await rig.verdict(site.url("/a.png"), kind="image") == "refused robots"
    assert threads and threading.current_thread() not in threads


async def test_an_endless_robots_txt_is_obeyed_up_to_the_limit(web, rig):
    def endless(request):
        request.send(b"HTTP/1.1 200 OK\r\n\r\n")
        request.send(b"User-agent: *\n#".ljust(500 * 1024) + b"\nDisallow: /early\n#".ljust(13 * 1024))
        request.send(b"\nDisallow: /late\n" * 10_000)
        request.hang()

    site = web.site({"/robots.txt": endless, "/*": "<p>"})
    assert [await rig.verdict(site.url(path)) for path in ("/early", "/late")] == [
        "refused robots",
        "RawPage",
    ]
    assert site.paths() == ["/robots.txt", "/late"]


async def test_each_origin_has_its_own_groups_and_wildcards(web, rig):
    rules = "\ufeffUser-agent: shapecrawl\r\nDisallow: /*.png$\r\n\r\nUser-agent: *\r\nDisallow: /"
    site = web.site({"/robots.txt": rules.encode(), "/*": png()})
    other_port = web.site({"/a.png": png()}, host=site.host)
    asked = [site.url("/a.png"), site.url("/a.png?v=1"), other_port.url("/a.png")]
    found = [await rig.verdict(url, kind="image") for url in asked]
    assert found == ["refused robots", "FoundImage", "FoundImage"]


async def test_the_bandwidth_is_shared_and_counts_against_no_deadline(web, start):
    rig = await start(fetch_timeout=1)
    await rig.configure_all(bandwidth=100_000)
    sites = [web.site({"/": b"a" * 100_000}) for _ in range(2)]
    await rig.send(*(site.url() for site in sites))
    results = await rig.results(2)
    assert time.monotonic() - web.log[0].start >= 1.9
    assert [(result.fetch.size, result.fetch.seconds < 1) for result in results] == [(100_000, True)] * 2


async def test_a_fetcher_takes_the_bandwidth_of_its_partitions(web, rig, monkeypatch):
    async def twelve(topic):
        return 12

    monkeypatch.setattr(rig.bus, "partitions", twelve)
    await rig.stage.assigned(Assignment(frozenset(("urls.todo", n) for n in range(3)), lambda: True))
    await rig.configure_all(bandwidth=400_000)
    assert await rig.verdict(web.site({"/": b"a" * 60_000}).url()) == "RawPage"
    assert time.monotonic() - web.log[0].start >= 0.5


@pytest.mark.parametrize("bandwidth", [None, 10**8])
async def test_a_new_bandwidth_holds_for_a_transfer_under_way(web, rig, bandwidth):
    await rig.configure_all(bandwidth=1000)
    site = web.site({"/": b"a" * 500_000})
    await rig.send(site.url())
    await until(lambda: "/" in site.paths())
    result = asyncio.ensure_future(rig.results(1))
    await until(
        lambda: REGISTRY.get_sample_value("shapecrawl_bandwidth_waiting_transfers", {"stage": "fetcher"})
    )
    assert not result.done()
    await rig.configure_all(bandwidth=bandwidth)
    assert (await result)[0].fetch.size == 500_000


async def test_the_tasks_that_wait_go_by_the_delay_of_the_newest(web, rig):
    released = threading.Event()
    site = web.site({"/0": held_until(released), "/*": "<p>"})
    await rig.send(site.url("/0"))
    await until(lambda: "/0" in site.paths())
    await rig.send(site.url("/1"), delay=3600)
    await rig.send(site.url("/2"), delay=0.05)
    await until(lambda: len(rig.loop._in_flight) == 3)
    released.set()
    assert [verdict(result) for result in await rig.results(3)] == ["RawPage"] * 3
    assert min(site.gaps()[2:]) >= 0.05
    assert await rig.verdict(site.url("/3"), delay=3600) == "deferred host_busy"
    assert await rig.verdict(site.url("/3"), delay=0.05) == "RawPage"
