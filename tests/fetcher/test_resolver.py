"""The system's resolver is replaced by a stub, so no look-up leaves the machine."""

import asyncio
import socket
import subprocess
import sys
import threading

import pytest
import uvloop

from shapecrawl_fetcher.base.outcomes import FetchOutcome
from shapecrawl_fetcher.http.client import Client
from shapecrawl_runtime.resolver import Resolver
from shapecrawl_runtime.settings import Settings
from tests.fetcher.rig import until

ABANDONING = """
import asyncio, contextlib, socket, threading, uvloop
from shapecrawl_runtime.resolver import Resolver
socket.getaddrinfo = lambda *args, **options: threading.Event().wait()
async def main():
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(Resolver(1, 1).resolve("slow.test"), 0.01)
uvloop.run(main())
"""


class Names:
    """`slow*` fails once it is released, and any other name is the one address."""

    def __init__(self):
        self.address = "127.0.0.1"
        self.asked = []
        self.released = threading.Event()

    def __call__(self, host, *args, **options):
        self.asked.append(host)
        if host.startswith("slow"):
            self.released.wait(20)
            raise socket.gaierror(socket.EAI_AGAIN, "Temporary failure in name resolution")
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (self.address, 0))]


@pytest.fixture
def names(monkeypatch):
    stub = Names()
    monkeypatch.setattr(socket, "getaddrinfo", stub)
    yield stub
    stub.released.set()


async def status(client, url):
    try:
        response = await client.get(url, {})
    except FetchOutcome as ended:
        return ended.reason, ended.retry
    await response.aclose()
    return response.status_code


@pytest.mark.parametrize("run", [asyncio.run, uvloop.run], ids=["asyncio", "uvloop"])
def test_slow_names_hold_up_no_others(web, names, run):
    site = web.site({"/": "<p>"})
    names.address = site.host

    async def crawl():
        client = Client(Settings(allow_nets=site.host))
        slow = asyncio.gather(*(status(client, f"http://slow{n}.test/") for n in range(40)))
        await until(lambda: len(names.asked) == 40)
        healthy = [status(client, f"http://ok{n}.test:{site.port}/") for n in range(30)]
        assert await asyncio.gather(*healthy) == [200] * 30
        assert not slow.done()
        names.released.set()
        assert await slow == [("dns", True)] * 40
        await client.close()

    run(crawl())


def test_a_connect_under_uvloop_waits_for_no_thread(web):
    site = web.site({"/": "<p>"})
    answered_at_once = []

    async def crawl():
        client = Client(Settings(allow_nets=site.host))
        loop = asyncio.get_running_loop()
        look_up = loop.getaddrinfo

        async def watched(*args, **options):
            turned = []
            loop.call_soon(turned.append, True)
            found = await look_up(*args, **options)
            answered_at_once.append(not turned)
            return found

        loop.getaddrinfo = watched
        assert await status(client, site.url()) == 200
        await client.close()

    uvloop.run(crawl())
    assert answered_at_once == [True]


async def test_threads_are_bounded_and_a_name_that_was_given_up_on_keeps_one(names):
    resolver = Resolver(threads=2, timeout=0.05)
    for port in range(5):
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(resolver.resolve("slow1.test", port), 0.01)
    assert (await resolver.resolve("ok.test"))[0]["host"] == names.address
    second = asyncio.ensure_future(resolver.resolve("slow2.test"))
    await until(lambda: "slow2.test" in names.asked)
    with pytest.raises(TimeoutError):
        await resolver.resolve("slow3.test")
    names.released.set()
    with pytest.raises(socket.gaierror):
        await second
    await resolver.resolve("ok.test")
    assert sorted(names.asked) == ["ok.test", "ok.test", "slow1.test", "slow2.test"]


def test_a_look_up_that_never_ends_does_not_hold_up_the_exit():
    run = subprocess.run([sys.executable, "-c", ABANDONING], capture_output=True, timeout=30)
    assert (run.returncode, run.stderr) == (0, b"")
