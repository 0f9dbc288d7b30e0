"""The file that SHAPECRAWL_CREDENTIALS names: each origin on a line, with its `Name: value` lines below.

No message quotes the file, since a secret may stand on any line.
"""

import base64
import re
from dataclasses import dataclass, field
from pathlib import Path

from w3lib.encoding import html_to_unicode

from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_web.urls import host_of, origin_of, resolve

FILE_BYTES = 2**20
VALUE_BYTES = 16 * 1024

_BLANKS = " \t\ufeff\u200b\u00a0\u3000\x1a"
_ORIGIN = re.compile(r"""[\["'<]?(https?://.*?)(?:["'>]|(?<!:[0-9a-f])\])?:?(?:\s+#.*)?""", re.IGNORECASE)
_FIELD = re.compile(r"([A-Za-z0-9_-]+)\s*:(?!/)(.*)")
_OURS = re.compile(
    r"host|user-agent|connection|keep-alive|upgrade|te|expect|range|accept-encoding|transfer-encoding"
    r"|(content|if|proxy)-.*"
)
_SPELLINGS = {"username": "user", "pass": "password", "cookies": "cookie"}


@dataclass(repr=False)
class Login:
    """What goes with each request to one origin."""

    headers: dict[str, str] = field(default_factory=dict)
    cookies: list[tuple[str, str]] = field(default_factory=list)


class _Fault(Exception):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause}")


@dataclass(repr=False)
class _Section:
    line: int
    fields: dict[str, str] = field(default_factory=dict)
    cookies: list[tuple[str, str]] = field(default_factory=list)


def read_credentials(path: Path | None) -> dict[str, Login]:
    """By origin."""
    if path is None:
        return {}
    try:
        with path.open("rb") as file:
            data = file.read(FILE_BYTES + 1)
    except OSError as error:
        # Someone may have put the secret itself in the variable.
        raise ShapecrawlError(
            f"SHAPECRAWL_CREDENTIALS must name a file, which cannot be read: {error.strerror}."
        ) from None
    _, text = html_to_unicode("text/plain; charset=utf-8", data)
    if len(data) > FILE_BYTES or "\0" in text:
        raise ShapecrawlError(f"SHAPECRAWL_CREDENTIALS: {path} is not plain text in UTF-8 of up to 1 MiB.")
    try:
        logins = {origin: _login(section) for origin, section in _sections(text).items()}
    except _Fault as fault:
        raise ShapecrawlError(f"SHAPECRAWL_CREDENTIALS: {path}, {fault}.") from None
    if not logins:
        raise ShapecrawlError(f"SHAPECRAWL_CREDENTIALS: {path} names no site, such as https://example.org.")
    return logins


def _sections(text: str) -> dict[str, _Section]:
    sections: dict[str, _Section] = {}
    section = None
    for number, raw in enumerate(re.split(r"\r*\n|\r", text), 1):
        line = raw.strip(_BLANKS)
        if not line or line.startswith("#"):
            continue
        if "\ufffd" in line:
            raise _Fault(number, "it is not in UTF-8. Save the file as UTF-8")
        if address := _ORIGIN.fullmatch(line):
            section = sections.setdefault(_origin(address[1], number), _Section(number))
        elif section is None:
            raise _Fault(number, "a site must come first, with its scheme, such as https://example.org")
        else:
            _add(section, line, number)
    return sections


def _origin(address: str, number: int) -> str:
    if "@" in address:
        raise _Fault(number, "put the login on lines of its own below the site, as `User:` and `Password:`")
    # The bracket that ends an IPv6 address may have been taken for one around the site.
    url = resolve(address) or resolve(address + "]")
    if url is None or not re.fullmatch(r"\[.*\]|[\w.-]+", host_of(url)):
        raise _Fault(number, "this is not one site's address, such as https://example.org:8443")
    if url != origin_of(url) + "/":
        raise _Fault(number, "a login goes to a whole site, so leave out all after the host and port")
    return origin_of(url)


def _add(section: _Section, line: str, number: int) -> None:
    found = _FIELD.fullmatch(line)
    # Were `localhost:8080` taken for a header, the next site's secrets would go to this one.
    if not found or re.fullmatch(r"[\w-]+:[0-9]{0,5}/?|https?:.*", line, re.IGNORECASE):
        raise _Fault(number, "write `Name: value` on one line, or a site with its http:// or https://")
    name, value = found[1].lower(), found[2].strip(_BLANKS)
    name = _SPELLINGS.get(name, name)
    if name not in ("user", "password") and re.fullmatch(r"""(["'])[^"']*\1""", value):
        value = value[1:-1]
    if not value or len(value.encode()) > VALUE_BYTES:
        raise _Fault(number, f"a value must have 1 to {VALUE_BYTES:,} bytes")
    if re.match(r"https?://", value) and name not in ("referer", "origin", "password"):
        raise _Fault(number, "a site's address must stand alone on its line")
    if not value.isprintable() or not (value.isascii() or name in ("user", "password")):
        raise _Fault(number, "the value has a character that no header may have. Was it copied whole?")
    if _OURS.fullmatch(name):
        raise _Fault(number, "shapecrawl sets this header itself, so leave it out")
    if name in ("login", "basic"):
        raise _Fault(number, "write a basic login on two lines, as `User:` and `Password:`")
    if name == "cookie":
        pairs = [pair.strip().partition("=") for pair in value.split(";") if pair.strip()]
        if not all(key and equals for key, equals, _ in pairs):
            raise _Fault(number, "write cookies as `Cookie: name=value; other=value`")
        section.cookies += [(key.strip(), text.strip()) for key, _, text in pairs]
    elif section.fields.setdefault(name, value) != value:
        raise _Fault(number, "the site already has another value under this name")


def _login(section: _Section) -> Login:
    headers = dict(section.fields)
    if not headers and not section.cookies:
        raise _Fault(section.line, "the site has no header, cookie or login below it")
    user, password = headers.pop("user", None), headers.pop("password", None)
    if user or password:
        if not user or not password or ":" in user:
            raise _Fault(section.line, "the site needs both `User:`, with no colon in it, and `Password:`")
        if "authorization" in headers:
            raise _Fault(section.line, "the site has both a basic login and `Authorization:`. Keep one")
        headers["authorization"] = "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()
    return Login({name.title(): value for name, value in headers.items()}, section.cookies)
