"""Which certificates are trusted, and completing a chain whose server leaves out an intermediate.

A fetched certificate is never a root. It is kept only if signatures lead from it to a root, and OpenSSL
still checks each whole chain up to that root.
"""

import asyncio
import ssl
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import httpx
from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import Encoding, pkcs7
from cryptography.x509.oid import AuthorityInformationAccessOID

from shapecrawl_fetcher.base.outcomes import FetchOutcome
from shapecrawl_web.urls import resolve

CERTIFICATE_BYTES = 64 * 1024
MOST_FETCHES = 3
MOST_INTERMEDIATES = 1000
_REMEMBERED_URLS = 256
_REMEMBERED_SECONDS = 600.0
_LONGEST_CHAIN = 8
_UNKNOWN_ISSUER = (20, 21)  # OpenSSL's X509_V_ERR_UNABLE_TO_*
_UNREADABLE = (
    *(ValueError, TypeError, UnsupportedAlgorithm, x509.InvalidVersion),
    *(x509.ExtensionNotFound, x509.DuplicateExtension, x509.UnsupportedGeneralNameType),
)

Download = Callable[[str], Awaitable[bytes]]


@dataclass
class UnknownIssuer(FetchOutcome):
    chain: bytes = b""
    """What the server sent, as PEM."""


class _Handshake(ssl.SSLObject):
    """Leaves the refused chain on the error, so no unverified connection is needed to see it."""

    def do_handshake(self) -> None:
        try:
            super().do_handshake()
        except ssl.SSLCertVerificationError as error:
            if error.verify_code in _UNKNOWN_ISSUER:
                # Public only since Python 3.13.
                sent = self._sslobj.get_unverified_chain() or ()  # type: ignore[attr-defined]
                vars(error)["chain"] = "".join(one.public_bytes() for one in sent).encode()
            raise


def untrusted(host: str, error: Exception) -> FetchOutcome:
    text = error.verify_message if isinstance(error, ssl.SSLCertVerificationError) else error
    detail, chain = f"the certificate of {host} is not trusted: {text}", vars(error).get("chain")
    if chain:
        return UnknownIssuer("failed", "tls", detail, chain=chain)
    return FetchOutcome("failed", "tls", detail)


class Trust:
    def __init__(self, ca_file: Path | None) -> None:
        self.context = httpx.create_ssl_context()
        # Python 3.13 sets both. The first refuses many private authorities, which browsers and curl accept.
        # The second would make a root of each intermediate.
        self.context.verify_flags &= ~(ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN)
        self.context.set_alpn_protocols(["http/1.1"])
        self.context.sslobject_class = _Handshake
        if ca_file:
            self.context.load_verify_locations(ca_file)
        self._intermediates: set[bytes] = set()
        self._files: dict[str, tuple[float, bytes]] = {}
        self._downloads: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def complete(self, chain: bytes, download: Download) -> bool:
        """Whether the chain now leads to a root."""
        known = _certificates(chain)
        path, fetches = known[:1], 0
        while 0 < len(path) <= _LONGEST_CHAIN:
            last = path[-1]
            if self._is_vouched_for(last):
                return self._keep(path[1:])
            issuer = _issuer_among(known, last)
            for url in _issuer_urls(last):
                if issuer is None and fetches < MOST_FETCHES:
                    fetches += 1
                    known += _certificates(await self._file(url, download))
                    issuer = _issuer_among(known, last)
            if issuer is None or issuer in path:
                break
            path.append(issuer)
        return False

    def _is_vouched_for(self, certificate: x509.Certificate) -> bool:
        with suppress(*_UNREADABLE):
            name = certificate.issuer.public_bytes()
            named = [der for der in self.context.get_ca_certs(binary_form=True) if name in der]
            return any(_issuer_among(_certificates(der), certificate) for der in named)
        return False

    def _keep(self, intermediates: list[x509.Certificate]) -> bool:
        new = {certificate.public_bytes(Encoding.DER) for certificate in intermediates} - self._intermediates
        if len(self._intermediates) + len(new) > MOST_INTERMEDIATES:
            return False
        try:
            for der in new:
                self.context.load_verify_locations(cadata=der)
                self._intermediates.add(der)
        except ssl.SSLError:
            return False
        return True

    async def _file(self, url: str, download: Download) -> bytes:
        """Empty if it cannot be had, which is remembered too."""
        async with self._downloads.setdefault(url, asyncio.Lock()):
            until, body = self._files.get(url, (0.0, b""))
            if until <= time.monotonic():
                body = await download(url)
                self._files[url] = time.monotonic() + _REMEMBERED_SECONDS, body
                if len(self._files) > _REMEMBERED_URLS:
                    del self._files[next(iter(self._files))]
            return body


def _certificates(data: bytes) -> list[x509.Certificate]:
    """Authorities publish DER, PEM and PKCS #7."""
    readers: list[Callable[[bytes], Any]] = [
        lambda der: [x509.load_der_x509_certificate(der)],
        x509.load_pem_x509_certificates,
        pkcs7.load_der_pkcs7_certificates,
    ]
    for read in readers:
        with suppress(*_UNREADABLE):
            return list(read(data))[:_LONGEST_CHAIN]
    return []


def _issuer_among(known: list[x509.Certificate], certificate: x509.Certificate) -> x509.Certificate | None:
    for issuer in known:
        with suppress(InvalidSignature, *_UNREADABLE):
            certificate.verify_directly_issued_by(issuer)
            return issuer
    return None


def _issuer_urls(certificate: x509.Certificate) -> list[str]:
    with suppress(*_UNREADABLE):
        places = certificate.extensions.get_extension_for_class(x509.AuthorityInformationAccess).value
        issuers = [p for p in places if p.access_method == AuthorityInformationAccessOID.CA_ISSUERS]
        return [url for place in issuers if (url := resolve(str(place.access_location.value)))]
    return []
