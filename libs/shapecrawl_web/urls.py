"""The URL rules that all services share: one resource has one name, and one host one key."""

import ipaddress
import re
import string
from functools import cache

from ada_url import join_url, normalize_url
from publicsuffixlist import PublicSuffixList

from shapecrawl_schemas.errors import ShapecrawlError

MAX_URL_LENGTH = 4096

_CREDENTIALS = re.compile(r"^(https?://)[^/]*@")
_AUTHORITY = re.compile(r"(https?://)(?:[^/?#]*@)?(\[[^\]/]*\]|[^:/?#]*)(:\d+)?", re.IGNORECASE)
_ADDRESS = re.compile(r"[\d.]+|.*:.*")

_UNRESERVED = frozenset(string.ascii_letters + string.digits + "-._~")
# %uXXXX is no standard escape, but IIS reads it as one.
_ESCAPE = re.compile(r"%(?!u[0-9a-fA-F]{4})([0-9a-fA-F]{2})?")
_PATH_SESSION = re.compile(r";(?:jsessionid|phpsessid)=[^;/]*", re.IGNORECASE)
# Names that may also choose the content, such as `ref`, `source` or a short `sid`, are not here.
_IGNORED_PARAMETER = re.compile(
    r"""(?: utm_\w+ | gclid | gclsrc | dclid | gbraid | wbraid | gad_source | srsltid | _ga | _gl
          | fbclid | igshid | msclkid | twclid | ttclid | yclid | mc_cid | mc_eid | mkt_tok | _hsenc | _hsmi
          | jsessionid | phpsessid | aspsessionid\w* | cfid | cftoken | oscsid | zenid ) (?:=.*)?
      | (?: sid | sessid | session_?id ) = [0-9a-f]{32}""",
    re.IGNORECASE | re.VERBOSE,
)
_INDEX_FILE = re.compile(r"(?<!/)/(?:index\.(?:s?html?|php)|default\.(?:html?|aspx?))$", re.IGNORECASE)

_WRAPPING = string.whitespace + "\ufeff\u200b\u00a0\u3000"
_QUOTES = ('""', "''", "<>", "“”", "‘’", "«»")
_TYPED_SCHEME = re.compile(r"([a-z][a-z0-9+-]*):(?!\d+(?:[/?#]|$))", re.IGNORECASE)
_BROKEN_SCHEME = re.compile(r"https?(?:[;.]?/|:(?!//[^/\\])|://https?:?/)|[a-z]+[;.]?//|:/", re.IGNORECASE)
_TYPED_CREDENTIALS = re.compile(r"(?:\w*[:;]/+|\w*//)?[^/?#]*@")
_FILE_PATH = re.compile(r"/(?!/)|[.~\\]|[a-z]:[\\/]", re.IGNORECASE)
_SECOND_URL = re.compile(r"[\r\n\t]|\s(?:https?://|www\.)", re.IGNORECASE)


class BadUrl(ShapecrawlError):
    """What was typed is not the address of a web page."""


def resolve(reference: str, base: str | None = None) -> str | None:
    """The http(s) URL that a browser would ask for, without fragment or credentials; else None."""
    try:
        # The fragment is cut afterwards, because a space before it belongs to the URL.
        url = normalize_url(reference) if base is None else join_url(base, reference)
    except ValueError:
        return None
    if not url.startswith(("http://", "https://")):
        return None
    url = url.partition("#")[0]
    if "@" in url:
        url = _CREDENTIALS.sub(r"\1", url)
    return url if len(url) <= MAX_URL_LENGTH else None


def canonical(url: str) -> str:
    """A resolved URL with uniform escapes, and without tracking and session parameters.

    The order of parameters, doubled slashes, `www` and `index.html` stay: servers may tell them apart.
    """
    if "%" in url:
        url = _ESCAPE.sub(_uniform_escape, url)
    path, _, query = url.partition("?")
    if ";" in path:
        # Resolved again, because `/..;jsessionid=1` leaves a dot segment behind.
        path = resolve(_PATH_SESSION.sub("", path)) or path
    if query:
        query = "&".join(pair for pair in query.split("&") if not _IGNORED_PARAMETER.fullmatch(pair))
    return f"{path}?{query}" if query else path


def canonical_link(reference: str, base: str | None = None) -> str | None:
    """`resolve`, then `canonical`."""
    url = resolve(reference, base)
    if url is None:
        return None
    url = canonical(url)
    return url if len(url) <= MAX_URL_LENGTH else None


def without_www(url: str) -> str:
    """A resolved URL without a leading `www.`, unless that is part of the registered name."""
    host = host_of(url)
    while host.startswith("www.") and domain_of(host) != host and not _ADDRESS.fullmatch(host[4:]):
        host, url = host[4:], url.replace("://www.", "://", 1)
    return url


def without_index(url: str) -> str:
    """A resolved URL without a final `index.html` or the like."""
    path, mark, query = url.partition("?")
    return _INDEX_FILE.sub("/", path) + mark + query


def folder_of(url: str) -> str:
    """Up to the last slash of its path."""
    return url.partition("?")[0].rpartition("/")[0] + "/"


def host_of(url: str) -> str:
    """The host, without port or final dot; an IPv6 address keeps its brackets. Empty unless http(s)."""
    authority = _AUTHORITY.match(url)
    return authority[2].lower().removesuffix(".") if authority else ""


def origin_of(url: str) -> str:
    """Scheme, host and port of a resolved URL, as in `https://example.org:8443`. Empty unless http(s)."""
    authority = _AUTHORITY.match(url)
    return "".join(authority.groups("")) if authority else ""


def domain_of(host: str) -> str:
    """The registrable domain; the host itself if it is an address or has none."""
    if _ADDRESS.fullmatch(host):
        return host
    return _suffixes().privatesuffix(host) or host


def seed_url(typed: str) -> str:
    """The canonical URL that a person means.

    Without a scheme it is https, but http for an address, a name without dots or a port other than 443.
    """
    text = typed.strip(_WRAPPING)
    if text[:1] + text[-1:] in _QUOTES:
        text = text[1:-1].strip(_WRAPPING)
    if not text:
        raise BadUrl("The URL is empty. Give one such as https://example.org/.")
    if _TYPED_CREDENTIALS.match(text):
        # Not quoted, as it may hold a password.
        raise BadUrl("A URL with a user name or password before an @ cannot be crawled. Leave them out.")
    shown = repr(text if len(text) <= 100 else text[:100] + "…")
    fault = _typing_fault(text)
    if fault:
        raise BadUrl(f"{shown} is not a web address: {fault}.")
    if not _TYPED_SCHEME.match(text):
        text = _with_scheme(text.removeprefix("//"))
    url = canonical_link(text)
    if url is None or not re.fullmatch(r"\[.*\]|[\w-]+(?:\.[\w-]+)*", host_of(url)):
        raise BadUrl(f"{shown} is not a web address: {_parsing_fault(text)}.")
    return url


def typed_host(typed: str) -> str:
    """The host that a person means by a name, an address or any URL on it."""
    try:
        return host_of(seed_url(f"[{ipaddress.IPv6Address(typed)}]"))
    except ValueError:
        return host_of(seed_url(typed))


@cache
def _suffixes() -> PublicSuffixList:
    return PublicSuffixList()


def _uniform_escape(escape: re.Match[str]) -> str:
    if escape[1] is None:
        return "%25"
    character = chr(int(escape[1], 16))
    return character if character in _UNRESERVED else escape[0].upper()


def _with_scheme(text: str) -> str:
    authority = _AUTHORITY.match(f"http://{text}")
    assert authority
    host, port = authority[2], authority[3]
    secure = port == ":443" if port else "." in host and not _ADDRESS.fullmatch(host)
    return f"{'https' if secure else 'http'}://{text}"


def _typing_fault(text: str) -> str | None:
    if _FILE_PATH.match(text) or text.lower().startswith("file:"):
        return "it looks like a file's path (`shapecrawl add` takes local images)"
    if _BROKEN_SCHEME.match(text):
        return "it must start with exactly http:// or https://, and then a host"
    scheme = _TYPED_SCHEME.match(text)
    if scheme and scheme[1].lower() not in ("http", "https"):
        return f"it starts with {scheme[0][:20]!r}, and only http:// and https:// are crawled"
    if _SECOND_URL.search(text):
        return "it holds more than one, so give each by itself"
    return None


def _parsing_fault(text: str) -> str:
    authority = re.split(r"[/?#\\]", text.partition("://")[2])[0]
    if re.search(r"\s", authority):
        return "its host name has a space in it"
    _, colon, port = authority.rpartition("]")[2].partition(":")
    if colon and not (re.fullmatch(r"[0-9]{0,5}", port) and int(port or 0) <= 65535):
        return "its port must be a number up to 65535"
    if resolve(f"http://{authority}") and not canonical_link(text):
        return f"it is longer than {MAX_URL_LENGTH} characters"
    return "its host is no valid name or address"
