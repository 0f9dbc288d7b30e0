import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from shapecrawl.base import terminal
from shapecrawl.base.command import Command, JsonOption
from shapecrawl.commands.request_base import RequestCommand

if TYPE_CHECKING:
    from shapecrawl_runtime.settings import Settings

Name = Annotated[str, typer.Argument(metavar="NAME")]


@dataclass(kw_only=True)
class Add(RequestCommand):
    """Make a named token for the API and the pages, and print it. It is shown only this once."""

    name: Name
    # These have no variables, so that nothing in the environment can widen a token.
    role: Annotated[
        Literal["read", "write"], typer.Option("--role", help="Whether it may only look, or also change.")
    ] = "read"
    crawl: Annotated[
        list[str] | None,
        typer.Option("--crawl", metavar="NAME", help="A crawl that it is for, or 'shop-*'. May be repeated."),
    ] = None
    all_crawls: Annotated[
        bool, typer.Option("--all-crawls", help="It is for all crawls, and what they share.")
    ] = False

    async def run(self, settings: "Settings") -> int:
        from shapecrawl_control.access.tokens import new_token
        from shapecrawl_schemas.errors import ShapecrawlError

        if bool(self.crawl) == self.all_crawls:
            raise ShapecrawlError("Say what the token is for: either --crawl NAME or --all-crawls.")
        token, request = new_token(self.name, self.role, self.crawl or None)
        if await _exists(settings, self.name):
            raise ShapecrawlError(
                f"There is already a token named {self.name}. Revoke it, or choose another name."
            )
        done = f"The token {self.name} may {_rights(self.role, self.crawl)}. It is shown only now:"
        status = await self.send(settings, request, done)
        terminal.show(token)
        if not settings.token and not settings.clustered:
            terminal.warn("A server asks for tokens only if it is started with SHAPECRAWL_TOKEN set.")
        return status


@dataclass(kw_only=True)
class List(Command, JsonOption):
    """List the named tokens, with what each may do."""

    async def run(self, settings: "Settings") -> int:
        from shapecrawl.modes.readers import reading_store
        from shapecrawl_control.access.tokens import live_tokens

        async with reading_store(settings) as store:
            rows = await live_tokens(store)
        for row in rows:
            assert row.grant
            role, crawls = row.grant.role, row.grant.crawls
            if self.json:
                terminal.show_json(
                    {"name": row.id, "role": role, "crawls": crawls, "since": row.commanded_at}
                )
            else:
                day = time.strftime("%Y-%m-%d", time.localtime(row.commanded_at))
                terminal.show(f"{row.id}: may {_rights(role, crawls)}, since {day}")
        if not rows:
            terminal.note("There are no named tokens. `shapecrawl token add` makes one.")
        return 0


@dataclass(kw_only=True)
class Revoke(RequestCommand):
    """End a named token, and sign out the browsers that used it."""

    name: Name

    async def run(self, settings: "Settings") -> int:
        from shapecrawl_control.access.tokens import token_command
        from shapecrawl_schemas.errors import ShapecrawlError

        if not await _exists(settings, self.name):
            raise ShapecrawlError(f"There is no token named {self.name}. `shapecrawl token list` shows them.")
        return await self.send(settings, token_command(self.name, None), f"Revoked the token {self.name}.")


def _rights(role: str, crawls: list[str] | None) -> str:
    return f"{'see and change' if role == 'write' else 'see'} {', '.join(crawls or ['all crawls'])}"


async def _exists(settings: "Settings", name: str) -> bool:
    from shapecrawl.modes.readers import reading_store
    from shapecrawl_control.access.tokens import token_named
    from shapecrawl_store.backends.sqlite import DATABASE_FILE

    if not settings.clustered and not (settings.data / DATABASE_FILE).exists():
        return False
    async with reading_store(settings) as store:
        return await token_named(store, name) is not None
