import asyncio
import ssl
import subprocess

import pytest

from tests.fetcher.test_proxy import CREDENTIALS, Proxy


@pytest.fixture
def private(tmp_path, monkeypatch):
    """A server's context, and its authority, which has no key usage. Contexts are made as in Python 3.13."""
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    for options in (
        "-subj /CN=authority -keyout ca.key -out ca.pem",
        "-subj /CN=site.test -keyout site.key -out site.pem -CA ca.pem -CAkey ca.key "
        "-addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:site.test,DNS:proxy.test",
    ):
        subprocess.run(f"{new} {options}".split(), cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "site.pem", tmp_path / "site.key")
    create = ssl.create_default_context

    def create_strict(*args, **options):
        context = create(*args, **options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
        return context

    monkeypatch.setattr(ssl, "create_default_context", create_strict)
    return tls, tmp_path / "ca.pem"


async def test_a_private_authority_is_accepted_only_if_it_is_named(web, start, private):
    tls, authority = private
    site = web.site({"/": "<p>"}, tls=tls)
    for ca_file, expected in [(authority, "RawPage"), (None, "failed tls")]:
        rig = await start(ca_file=ca_file)
        rig.resolver.names["site.test"] = [site.host]
        assert await rig.verdict(f"https://site.test:{site.port}/") == expected


async def test_a_proxy_may_have_a_private_authority(web, start, private):
    tls, authority = private
    proxy = Proxy()
    site = proxy.site = web.site({"/": "<p>"}, tls=tls)
    server = await asyncio.start_server(proxy.serve, "127.0.0.1", 0, ssl=tls)
    port = server.sockets[0].getsockname()[1]
    rig = await start(proxy=f"https://{CREDENTIALS}@proxy.test:{port}", ca_file=authority)
    rig.resolver.names.update({"site.test": [site.host], "proxy.test": ["127.0.0.1"]})
    assert await rig.verdict(f"https://site.test:{site.port}/") == "RawPage"
    server.close()
