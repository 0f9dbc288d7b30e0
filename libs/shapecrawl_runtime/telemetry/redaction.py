"""Keeping the settings' secrets, and those in URLs, out of text that others will read."""

import base64
import json
import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote, unquote_plus

MASK = "***"
# To the last @, since a password may hold one that was not escaped.
_USER_INFO = re.compile(r"(?<=://)[^\s/?#]+(?=@)")
_SECRET_OPTION = re.compile(r"(?:password|authMechanismProperties)=([^&;]+)", re.IGNORECASE)
_SERVER_URL = re.compile(r"(mongodb(\+srv)?|https?)://", re.IGNORECASE)
_WORD = re.compile(r'[^\s"<>]+')
# Any name may hold a signature or a token, so only what cannot be one is shown: a name, and a small number.
_PARAMETER = re.compile(r"([\w.\[\]-]{1,32}=)(?!=)(.*)")
_HARMLESS = re.compile(r"[0-9]{0,4}")
_LONGEST_BARE_NAME = 8
_CLOSING = "'`)]},.:;"

_hidden: list[str] = []


def hide(secrets: Iterable[str]) -> None:
    """From now on `redacted` masks these. Of a server's URL only the credentials are secret."""
    parts = {part for secret in secrets for part in _secret_parts(secret) if part}
    spellings = {text for part in parts for text in (part, repr(part)[1:-1], json.dumps(part)[1:-1])}
    _hidden[:] = sorted(spellings, key=len, reverse=True)


def redacted(text: str) -> str:
    for secret in _hidden:
        text = text.replace(secret, MASK)
    text = _USER_INFO.sub(MASK, text)
    return _WORD.sub(_without_query_values, text) if "?" in text else text


def _without_query_values(word: re.Match[str]) -> str:
    """Of a whole URL, or of a path as a request line has it."""
    address, _, rest = word[0].partition("?")
    query = rest.rstrip(_CLOSING)
    if not query or "/" not in address:
        return word[0]
    parameters = "&".join(_without_value(parameter) for parameter in query.split("&"))
    return f"{address}?{parameters}{rest[len(query) :]}"


def _without_value(parameter: str) -> str:
    named = _PARAMETER.fullmatch(parameter)
    name, value = named.groups() if named else ("", parameter)
    # Base64 ends in "=", and is no name.
    if len(name) > _LONGEST_BARE_NAME and not value:
        return MASK
    return parameter if _HARMLESS.fullmatch(value) else name + MASK


def _secret_parts(secret: str) -> Iterator[str]:
    scheme = _SERVER_URL.match(secret)
    if not scheme:
        yield secret
        return
    user_info = secret[scheme.end() :].rpartition("@")[0]
    for password in (user_info.partition(":")[2], *_SECRET_OPTION.findall(secret)):
        yield from (password, unquote(password), unquote_plus(password))
    # As a Proxy-Authorization header has it.
    for encoding in ("utf-8", "latin-1"):
        yield base64.b64encode(unquote(user_info).encode(encoding, "replace")).decode()
