import asyncio
import gzip
import socket
import time
import zlib

import brotli
import pytest

from shapecrawl_fetcher.base.memory_budget import MemoryBudget
from tests.fetcher.rig import certified, until, verdict
from tests.support.web import Reply, Request, redirect

PAGE = b"<p>" + bytes(range(256)) * 2000
OK = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"


def raw(data):
    return lambda request: request.send(data)


def coded(body, coding):
    return Reply(body, headers={"Content-Encoding": coding})


def then_silence(head):
    def handler(request):
        request.send(head)
        request.hang()

    return handler


def streaming(head, piece, pause=0.0):
    def handler(request):
        request.send(head)
        for _ in range(1000):
            request.send(piece)
            time.sleep(pause)

    return handler


def bytewise(data):
    def handler(request):
        for byte in data:
            request.send(bytes([byte]))
            time.sleep(0.002)

    return handler


def bad_chunk(request):
    request.send(OK + b"Transfer-Encoding: chunked\r\n\r\n3\r\n<p>\r\n")
    time.sleep(0.3)
    request.send(b"zz\r\n")
    request.hang()


async def test_codings_are_undone(web, rig):
    replies = [
        coded(gzip.compress(PAGE), "GZIP"),
        coded(zlib.compress(PAGE), "deflate"),
        coded(zlib.compress(PAGE, wbits=-15), "deflate"),
        coded(brotli.compress(PAGE, quality=1), "br"),
        coded(PAGE, "utf-8"),
    ]
    site = web.site({f"/{n}": reply for n, reply in enumerate(replies)})
    for n in range(len(replies)):
        await rig.fetch(site.url(f"/{n}"))
        assert rig.records[-1].value == PAGE


CASES = {
    "latin-1 reason": (raw(b"HTTP/1.1 200 Gr\xfc\xdfe\r\nContent-Length: 3\r\n\r\n<p>"), "RawPage"),
    "odd header bytes": (raw(OK + b"ETag: \xff\r\nSet-Cookie: \xfe;=\r\nX: \xe9\r\n\r\n<p>"), "RawPage"),
    "long header": (raw(OK + b"Content-Security-Policy: " + b"a" * 20_000 + b"\r\n\r\n<p>"), "RawPage"),
    "early hints": (raw(b"HTTP/1.1 103 Early Hints\r\n\r\n" + OK + b"\r\n<p>"), "RawPage"),
    "overlong header": (raw(OK + b"X: " + b"a" * 40_000 + b"\r\n\r\n<p>"), "failed bad_response"),
    "bare line feeds": (raw(b"HTTP/1.0 200 OK\nContent-Type: text/html\n\n<p>"), "RawPage"),
    "length twice": (then_silence(OK + b"Content-Length: 3\r\ncontent-length:3\r\n\r\n<p>"), "RawPage"),
    "lengths in a list": (
        bytewise(b"HTTP/1.1 103 Hints\r\n\r\n" + OK + b"Content-Length: 3, 3\r\n\r\n<p>"),
        "RawPage",
    ),
    "unequal lengths": (raw(OK + b"Content-Length: 3, 2\r\n\r\n<p>"), "failed bad_response"),
    "length and chunks": (
        raw(OK + b"Content-Length: 9\r\nTransfer-Encoding: chunked\r\n\r\n3\r\n<p>\r\n0\r\n\r\n"),
        "RawPage",
    ),
    "many headers": (raw(OK + b"Link: </a>\r\n" * 900 + b"\r\n<p>"), "RawPage"),
    "too many headers": (raw(OK + b"Link: </a>\r\n" * 1100 + b"\r\n<p>"), "failed bad_response"),
    "endless headers": (streaming(OK, b"X: " + b"a" * 9000 + b"\r\n"), "failed bad_response"),
    "not http": (raw(b"SSH-2.0-OpenSSH\r\n\r\n"), "failed bad_response"),
    "short body": (raw(OK + b"Content-Length: 999\r\n\r\n<p>"), "failed cut_off retry"),
    "short chunks": (raw(OK + b"Transfer-Encoding: chunked\r\n\r\n3\r\n<p>\r\n"), "failed cut_off retry"),
    "bad chunk": (bad_chunk, "failed cut_off retry"),
    "short gzip": (coded(gzip.compress(PAGE)[:-30], "gzip"), "failed cut_off retry"),
    "false gzip": (coded(PAGE, "gzip"), "failed bad_encoding"),
    "false brotli": (coded(PAGE, "br"), "failed bad_encoding"),
    "at the cap": (b"a" * 983_040, "RawPage"),
    "over the cap": (raw(OK + b"\r\n" + b"a" * 983_041), "filtered too_large"),
    "said too large": (then_silence(OK + b"Content-Length: 983041\r\n\r\n"), "filtered too_large"),
    "endless": (streaming(OK + b"\r\n", b"a" * 50_000), "filtered too_large"),
    "endless nothing": (
        streaming(OK + b"Content-Encoding: deflate\r\n\r\n", b"\0\0\0\xff\xff" * 10_000),
        "filtered too_large",
    ),
    "gzip bomb": (coded(gzip.compress(bytes(10**7), 1), "gzip"), "filtered too_large"),
    "brotli bomb": (coded(brotli.compress(bytes(10**7), quality=1), "br"), "filtered too_large"),
    "video": (then_silence(b"HTTP/1.1 200 OK\r\nContent-Type: video/mp4\r\n\r\n"), "filtered type"),
    "unlabelled archive": (then_silence(b"HTTP/1.1 200 OK\r\n\r\nPK" + bytes(999)), "filtered type"),
}


@pytest.mark.parametrize("case", CASES)
async def test_an_odd_answer_costs_one_request_and_spares_the_next(web, start, case):
    route, expected = CASES[case]
    rig, site = await start(max_record_bytes=2**20), web.site({"/": route, "/next": "<p>"})
    assert await rig.verdict(site.url()) == expected
    assert await rig.verdict(site.url("/next")) == "RawPage"
    assert not web.repeats()


async def test_the_deadline_covers_the_whole_transfer(web, start):
    rig = await start(fetch_timeout=1)
    sites = [
        web.site({"/": Request.hang}),
        web.site({"/robots.txt": Request.hang}),
        web.site({"/": streaming(OK + b"\r\n", b"a", pause=0.05)}),
    ]
    await rig.send(*(site.url() for site in sites))
    found = {result.url: verdict(result) for result in await rig.results(3)}
    assert [found[site.url()] for site in sites] == ["failed timeout retry"] * 2 + ["failed too_slow"]


@pytest.mark.parametrize("hang_up", [lambda request: None, Request.reset])
async def test_a_hang_up_on_a_new_connection_is_not_repeated(web, rig, hang_up):
    site = web.site({"/robots.txt": Reply(headers={"Connection": "close"}), "/": hang_up})
    assert await rig.verdict(site.url()) == "failed disconnected retry"
    assert site.paths() == ["/robots.txt", "/"]


async def test_a_stale_connection_is_replaced_at_the_hosts_pace(web, rig):
    site = web.site({"/": lambda request: None if request.connection is site.log[0].connection else "<p>"})
    assert await rig.verdict(site.url(), delay=0.1) == "RawPage"
    assert site.paths() == ["/robots.txt", "/", "/"] and min(site.gaps()) >= 0.1
    web.drop_connections()
    assert await rig.verdict(site.url()) == "RawPage"


async def test_idle_connections_are_bounded(web, start):
    rig = await start(connections=1)
    for _ in range(5):
        await rig.fetch(web.site().url())
    assert len({request.host for request in web.log if "connection" not in request.headers}) == 2


async def test_failures_of_the_host(web, rig):
    rig.resolver.names["flaky.test"] = socket.gaierror(socket.EAI_AGAIN, "Temporary failure")
    assert await rig.verdict("http://flaky.test/") == "failed dns retry"
    assert await rig.verdict("http://xn--ls8h.test/") == "failed dns"
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        result = await rig.fetch(f"http://127.0.0.1:{not_listening.getsockname()[1]}/")
    assert verdict(result) == "failed connect retry" and result.fetch.http_status is None


async def test_certificates_are_verified(web, start, tmp_path):
    tls, certificate = certified(tmp_path)
    site = web.site({"/": "<p>"}, tls=tls)
    wary = await start()
    trusting = await start(ca_file=certificate)
    wary.resolver.names = trusting.resolver.names = {"site.test": [site.host]}
    assert await wary.verdict(f"https://site.test:{site.port}/") == "failed tls"
    assert await trusting.verdict(f"https://site.test:{site.port}/") == "RawPage"
    assert await trusting.verdict(site.url()) == "failed tls"


async def test_a_private_address_is_refused_however_it_is_named(web, start):
    rig, site = await start(allow_nets=""), web.site(host="127.0.0.1")
    rig.resolver.names["site.test"] = [site.host]
    for host in ("127.0.0.1", "site.test", "2130706433", "[::ffff:127.0.0.1]"):
        result = await rig.fetch(f"http://{host}:{site.port}/")
        assert verdict(result) == "refused address" and result.fetch is None
        assert "SHAPECRAWL_ALLOW_NETS=127.0.0.0/8" in result.detail
    assert not site.log


async def test_the_guard_holds_for_each_address_and_each_hop(web, start):
    allowed = web.site({"/": "<p>"})
    barred = web.site({"/": "<p>"}, port=allowed.port)
    detour = web.site({"/robots.txt": redirect(barred.url("/robots.txt"))}, host=allowed.host)
    rig = await start(allow_nets=allowed.host)
    rig.resolver.names["both.test"] = [barred.host, allowed.host]
    assert await rig.verdict(f"http://both.test:{allowed.port}/") == "RawPage"
    assert await rig.verdict(detour.url()) == "refused address"
    assert not barred.log


async def test_fetching_stops_while_publishing_is_blocked(web, start):
    rig, site = await start(connections=3, queue_size=1), web.site({"/*": "<p>"})
    await rig.send(*(site.url(f"/{n}") for n in range(20)))
    await until(lambda: len(site.log) >= 5 and rig.waiting_for_a_place())
    assert len(site.log) == 5  # robots.txt, one in the queue, and three in hand.
    assert {verdict(result) for result in await rig.results(20)} == {"RawPage"}


async def test_large_bodies_wait_for_memory_without_timing_out(web, start):
    rig, budget = await start(fetch_timeout=1), MemoryBudget(10, shared_bytes=3_000_000)
    rig.stage._memory = budget
    await budget.reserve(3_000_000)
    sites = [web.site({"/": b"a" * 2_000_000}) for _ in range(3)]
    await rig.send(*(site.url() for site in sites))
    await until(lambda: all("/" in site.paths() for site in sites))
    await asyncio.sleep(1.1)  # The deadline itself must pass.
    assert await rig.verdict(web.site({"/small": "<p>"}).url("/small")) == "RawPage"
    assert rig.records[0].value == b"<p>"
    budget.give_back(3_000_000)
    assert [result.fetch.size for result in await rig.results(3)] == [2_000_000] * 3
