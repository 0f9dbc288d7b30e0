"""Making, revoking and finding named tokens."""

import hashlib
import re
import secrets
import time
from collections.abc import Sequence

from shapecrawl_schemas.access import (
    CRAWL_PATTERN,
    MOST_PATTERNS,
    TOKEN_NAME_PATTERN,
    Grant,
    Role,
    TokenChange,
)
from shapecrawl_schemas.crawls import ALL_CRAWLS, Command
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_store.interface import Store, scan
from shapecrawl_store.tables.access import TOKENS, TokenRow

TOKEN_PREFIX = "sct_"


def digest_of(token: str) -> str:
    """A token is 256 random bits, so it needs neither a salt nor a slow hash."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def new_token(name: str, role: Role, crawls: Sequence[str] | None) -> tuple[str, Command]:
    """The token, and the request that makes it valid."""
    if not re.fullmatch(TOKEN_NAME_PATTERN, name):
        raise ShapecrawlError(
            "A token's name has up to 64 ASCII letters, digits, dots, hyphens and underscores, "
            "and starts with a letter or digit."
        )
    for pattern in crawls or ():
        if pattern in ("*", ALL_CRAWLS):
            raise ShapecrawlError("For a token that is good for all crawls, give --all-crawls.")
        if not re.fullmatch(CRAWL_PATTERN, pattern):
            raise ShapecrawlError(
                f"{pattern!r} is neither a crawl's name nor its start with a final *, such as 'shop-*'."
            )
    if crawls and len(crawls) > MOST_PATTERNS:
        raise ShapecrawlError(f"A token names up to {MOST_PATTERNS} crawls. 'shop-*' stands for any number.")
    token = TOKEN_PREFIX + secrets.token_urlsafe(32)
    grant = Grant(digest=digest_of(token), role=role, crawls=None if crawls is None else sorted(set(crawls)))
    return token, token_command(name, grant)


def token_command(name: str, grant: Grant | None) -> Command:
    """Adds the token, or for None revokes it."""
    return Command(action="requeue", subject=name, at=time.time(), token=TokenChange(grant=grant))


async def live_tokens(store: Store) -> list[TokenRow]:
    return [row async for rows in scan(store, TOKENS) for row in rows if row.grant]


async def token_named(store: Store, name: str) -> TokenRow | None:
    row = (await store.get(TOKENS, [name])).get(name)
    return row if row and row.grant else None


async def find_token(store: Store, token: str) -> TokenRow | None:
    if not token.startswith(TOKEN_PREFIX):
        return None
    return next(iter(await store.find(TOKENS, {"digest": digest_of(token)}, limit=1)), None)
