import asyncio
import base64
import contextlib
import socket

import pytest

from shapecrawl_runtime.settings import load_settings
from shapecrawl_schemas.errors import ShapecrawlError
from tests.fetcher.rig import certified, verdict

CREDENTIALS = "me:s3%40cret"
TOKEN = base64.b64encode(b"me:s3@cret")


class Proxy:
    """Whatever it is asked for, it leads to the one site that the test gives it."""

    def __init__(self):
        self.site = None
        self.asked = []

    async def serve(self, reader, writer):
        head = await reader.readuntil(b"\r\n\r\n")
        self.asked.append(head.decode().partition(" HTTP/")[0])
        if b"Basic " + TOKEN not in head:
            writer.write(b"HTTP/1.1 407 Who\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
            writer.close()
            return
        from_site, to_site = await asyncio.open_connection(self.site.host, self.site.port)
        if head.startswith(b"CONNECT"):
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        else:
            to_site.write(head)
        await asyncio.gather(copy(reader, to_site), copy(from_site, writer))


async def copy(reader, writer):
    with contextlib.suppress(OSError), contextlib.closing(writer):
        while data := await reader.read(65_536):
            writer.write(data)


@pytest.fixture
async def proxy():
    proxy = Proxy()
    server = await asyncio.start_server(proxy.serve, "127.0.0.1", 0)
    proxy.address = f"127.0.0.1:{server.sockets[0].getsockname()[1]}"
    yield proxy
    server.close()


async def test_plain_requests_go_through_the_proxy(web, proxy, start):
    site = proxy.site = web.site({"http://*": "<p>"})
    rig = await start(proxy=f"{CREDENTIALS}@{proxy.address}", allow_nets=site.host)
    assert await rig.verdict(site.url()) == "RawPage"
    assert proxy.asked[0] == f"GET {site.url('/robots.txt')}"


async def test_tls_is_tunnelled_and_still_verified(web, proxy, start, tmp_path):
    tls, certificate = certified(tmp_path)
    site = proxy.site = web.site({"/": "<p>"}, tls=tls)
    rig = await start(proxy=f"http://{CREDENTIALS}@{proxy.address}", ca_file=certificate)
    rig.resolver.names["site.test"] = [site.host]
    assert await rig.verdict(f"https://site.test:{site.port}/") == "RawPage"
    assert proxy.asked[0] == f"CONNECT site.test:{site.port}"
    assert not any("proxy-authorization" in request.headers for request in site.log)
    assert await rig.verdict(site.url()) == "failed tls"


async def test_the_guard_checks_every_address_of_the_name_before_the_proxy_is_asked(web, proxy, start):
    allowed, barred = web.site(), web.site()
    rig = await start(proxy=proxy.address, allow_nets=allowed.host)
    rig.resolver.names["both.test"] = [allowed.host, barred.host]
    assert await rig.verdict(barred.url()) == "refused address"
    assert await rig.verdict(f"http://both.test:{allowed.port}/") == "refused address"
    assert await rig.verdict("http://unknown.test/") == "failed dns"
    assert not proxy.asked and not web.log


async def test_with_all_networks_allowed_the_names_are_left_to_the_proxy(web, proxy, start):
    proxy.site = web.site({"http://*": "<p>"})
    rig = await start(proxy=f"{CREDENTIALS}@{proxy.address}", allow_nets="0.0.0.0/0")
    assert await rig.verdict("http://unknown.test/") == "RawPage"


async def test_a_proxy_that_fails_loses_no_url_and_shows_no_password(web, proxy, start, capfd):
    site = web.site()
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        for address in (proxy.address, f"127.0.0.1:{not_listening.getsockname()[1]}", "proxy.test"):
            rig = await start(proxy=f"http://me:hunter2@{address}")
            for scheme in ("http", "https"):
                result = await rig.fetch(f"{scheme}://{site.host}:{site.port}/")
                assert verdict(result) == "failed connect retry"
                shown = f"{result} {rig.settings} {capfd.readouterr()}"
                assert "hunter2" not in shown and base64.b64encode(b"me:hunter2").decode() not in shown
    assert not site.log


async def test_the_environments_proxy_is_not_used(web, proxy, start, monkeypatch):
    for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
        monkeypatch.setenv(name, f"http://{proxy.address}")
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    rig = await start()
    assert await rig.verdict(web.site({"/": "<p>"}).url()) == "RawPage"
    assert not proxy.asked


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("proxy", "socks5://me:hunter2@proxy.test", "Use http://host:port"),
        ("proxy", "http://me:hunter2/x@proxy.test", "%-escapes"),
        ("ca_file", "missing.pem", "cannot be read"),
        ("ca_file", __file__, "holds no certificates"),
        ("opt_outs", "noindex, 'noai'", "is not a word"),
    ],
    ids=range(5),
)
def test_a_bad_setting_is_named(name, value, cause):
    with pytest.raises(ShapecrawlError, match=f"SHAPECRAWL_{name.upper()}: .*{cause}") as raised:
        load_settings(**{name: value})
    assert "hunter2" not in str(raised.value)
