"""Keeping the settings' secrets out of text that others will read."""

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

_hidden: list[str] = []


def hide(secrets: Iterable[str]) -> None:
    """From now on `redacted` masks these. Of a server's URL only the credentials are secret."""
    parts = {part for secret in secrets for part in _secret_parts(secret) if part}
    spellings = {text for part in parts for text in (part, repr(part)[1:-1], json.dumps(part)[1:-1])}
    _hidden[:] = sorted(spellings, key=len, reverse=True)


def redacted(text: str) -> str:
    for secret in _hidden:
        text = text.replace(secret, MASK)
    return _USER_INFO.sub(MASK, text)


def _secret_parts(secret: str) -> Iterator[str]:
    if not (scheme := _SERVER_URL.match(secret)):
        yield secret
        return
    user_info = secret[scheme.end() :].rpartition("@")[0]
    for password in (user_info.partition(":")[2], *_SECRET_OPTION.findall(secret)):
        yield from (password, unquote(password), unquote_plus(password))
    # As a Proxy-Authorization header has it.
    for encoding in ("utf-8", "latin-1"):
        yield base64.b64encode(unquote(user_info).encode(encoding, "replace")).decode()
