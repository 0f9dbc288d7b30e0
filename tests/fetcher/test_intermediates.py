"""Servers that leave out a part of their certificate's chain."""

import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, pkcs7
from cryptography.x509.oid import AuthorityInformationAccessOID

from tests.fetcher.rig import verdict
from tests.support.web import redirect

HOSTS = ["127.0.9.1", "127.0.9.2"]


class Certificate:
    def __init__(self, name, issuer=None, issuer_at=None, *, authority=True, days=1):
        self.key = ec.generate_private_key(ec.SECP256R1())
        self.name = x509.Name.from_rfc4514_string(f"CN={name}")
        issuer, now = issuer or self, datetime.now(UTC)
        period = now - timedelta(9), now + timedelta(days)
        draft = x509.CertificateBuilder(issuer.name, self.name, self.key.public_key(), 1, *period)
        draft = draft.add_extension(x509.BasicConstraints(authority, None), True)
        names = [x509.IPAddress(ip_address(host)) for host in HOSTS]
        draft = draft.add_extension(x509.SubjectAlternativeName(names), False)
        if issuer_at:
            url = x509.UniformResourceIdentifier(issuer_at)
            place = x509.AccessDescription(AuthorityInformationAccessOID.CA_ISSUERS, url)
            draft = draft.add_extension(x509.AuthorityInformationAccess([place]), False)
        self.signed = draft.sign(issuer.key, hashes.SHA256())
        self.der, self.pem = map(self.signed.public_bytes, (Encoding.DER, Encoding.PEM))


@pytest.fixture
def root(tmp_path):
    root = Certificate("root")
    root.file = tmp_path / "root.pem"
    root.file.write_bytes(root.pem)
    return root


@pytest.fixture
def site_under(web, tmp_path):
    def serve(issuer, issuer_at, host=HOSTS[0]):
        leaf, file = Certificate("site", issuer, issuer_at, authority=False), tmp_path / "site.pem"
        file.write_bytes(leaf.key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()) + leaf.pem)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(file)
        tls.set_alpn_protocols(["h2", "http/1.1"])
        routes = {"/": lambda request: f"<p>{request.connection.selected_alpn_protocol()}"}
        return web.site(routes, host=host, tls=tls)

    return serve


@pytest.mark.parametrize("form", ["der", "pem", "pkcs7"])
async def test_two_missing_intermediates_are_fetched_once_for_all_sites(web, start, root, site_under, form):
    authority = web.site()
    upper = Certificate("upper", root)
    lower = Certificate("lower", upper, authority.url("/moved"))
    packed = pkcs7.serialize_certificates([lower.signed], Encoding.DER)
    authority.routes = {
        "/lower": getattr(lower, form, packed),
        "/moved": redirect("/upper"),
        "/upper": upper.der,
    }
    rig = await start(ca_file=root.file)
    await rig.send(*(site_under(lower, authority.url("/lower"), host).url() for host in HOSTS), delay=0.05)
    assert [verdict(result) for result in await rig.results(2)] == ["RawPage"] * 2
    assert rig.records[0].value == b"<p>http/1.1"
    assert authority.paths() == ["/lower", "/moved", "/upper"] and min(authority.gaps()) >= 0.05


async def test_what_is_fetched_is_never_a_root(web, start, root, site_under):
    authority, stranger = web.site(), Certificate("stranger")
    issuers = {
        "/self-signed": stranger,
        "/under-it": Certificate("middle", stranger, authority.url("/self-signed")),
        "/namesake": Certificate("root"),
        "/no-authority": Certificate("plain", root, authority=False),
        "/expired": Certificate("old", root, days=-1),
    }
    authority.routes = {path: issuer.der for path, issuer in issuers.items()}
    authority.routes |= {"/junk": b"0\x82junk", "/huge": bytes(10**6), "/loop": redirect("/loop")}
    rig = await start(ca_file=root.file)
    for path in [*authority.routes, "/missing"] * 2:
        site = site_under(issuers.get(path, stranger), authority.url(path))
        assert (await rig.verdict(site.url()), site.log) == ("failed tls", []), path
    assert web.repeats() == {authority.url("/loop"): 3}


async def test_the_certificates_address_is_guarded(web, start, root, site_under):
    middle = Certificate("middle", root)
    authority = web.site({"/middle": middle.der})
    rig = await start(ca_file=root.file, allow_nets=HOSTS[0])
    assert await rig.verdict(site_under(middle, authority.url("/middle")).url()) == "failed tls"
    assert not authority.log
