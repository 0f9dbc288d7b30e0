"""The commands under `shapecrawl host`."""

import dataclasses
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from shapecrawl.base import terminal
from shapecrawl.base.command import Command, JsonOption, option
from shapecrawl.commands.request_base import RequestCommand
from shapecrawl_schemas.errors import ShapecrawlError

if TYPE_CHECKING:
    from shapecrawl_control.hosts import HostSummary
    from shapecrawl_runtime.settings import Settings

_LONGEST_DELAY = 86_400


@dataclass(kw_only=True)
class _HostRequest(RequestCommand):
    typed: Annotated[str, typer.Argument(metavar="HOST", help="A host's name, or any URL on it.")]

    @property
    def host(self) -> str:
        from shapecrawl_web.urls import typed_host

        return typed_host(self.typed)

    async def ask(
        self,
        settings: "Settings",
        action: Literal["block", "unblock", "slow", "purge"],
        done: str,
        delay: float = 0,
    ) -> int:
        from shapecrawl_schemas import crawls

        command = crawls.Command(action=action, subject=self.host, at=time.time(), delay=delay)
        return await self.send(settings, command, done)

    async def tell_what_holds(self, settings: "Settings") -> None:
        """All that still keeps requests from the host."""
        from shapecrawl.modes.readers import reading_store
        from shapecrawl_control.explain_words import left_alone
        from shapecrawl_control.host_troubles import trouble_of
        from shapecrawl_store.tables import HOSTS

        async with reading_store(settings) as store:
            row = (await store.get(HOSTS, [self.host])).get(self.host)
        if row is None:
            return
        if row.blocked:
            terminal.note(f"It is still blocked. `shapecrawl host unblock {self.host}` lifts that.")
        elif row.held_until > time.time():
            terminal.note(f"It {left_alone(row.held_for, row.held_until)}.")
        if row.crawl_delay > row.least_delay:
            terminal.note(f"Its robots.txt still asks for {row.crawl_delay:g} s between requests.")
        if row.at_once > 1 and (row.crawl_delay or row.least_delay):
            cause = "its robots.txt has a Crawl-delay" if row.crawl_delay else "it is slowed by hand"
            terminal.note(f"While {cause}, it gets one request at a time and not {row.at_once}.")
        trouble = trouble_of(row)
        if trouble:
            terminal.note(trouble.sentences)


@dataclass(kw_only=True)
class Block(_HostRequest):
    """Ask nothing more of a host. Its URLs stay queued."""

    async def run(self, settings: "Settings") -> int:
        return await self.ask(settings, "block", f"{self.host} is blocked.")


@dataclass(kw_only=True)
class Unblock(_HostRequest):
    """Lift a host's block, and end its parking."""

    async def run(self, settings: "Settings") -> int:
        status = await self.ask(settings, "unblock", f"{self.host} is unblocked.")
        if not status:
            await self.tell_what_holds(settings)
        return status


@dataclass(kw_only=True)
class Slow(_HostRequest):
    """Set the least time between requests to a host, for all crawls."""

    seconds: Annotated[str, typer.Argument(metavar="SECONDS|off")]

    async def run(self, settings: "Settings") -> int:
        text = self.seconds.strip().lower()
        try:
            delay = 0 if text == "off" else float(text.removesuffix("s"))
        except ValueError:
            delay = -1
        if not 0 <= delay <= _LONGEST_DELAY:
            raise ShapecrawlError(
                f"{self.seconds!r} is not a delay. Give seconds up to {_LONGEST_DELAY}, as 2.5, or `off`."
            )
        pace = f"gets at least {delay:g} s between requests" if delay else "is no longer slowed by hand"
        status = await self.ask(settings, "slow", f"{self.host} {pace}.", delay)
        if not status:
            await self.tell_what_holds(settings)
        return status


@dataclass(kw_only=True)
class Parallel(_HostRequest):
    """Allow several requests at once to a host of your own, such as your CDN.

    The crawl's --delay is divided by their number. robots.txt and its Crawl-delay still rule.
    """

    requests: Annotated[str, typer.Argument(metavar="N|off")]

    async def run(self, settings: "Settings") -> int:
        from shapecrawl_schemas import crawls
        from shapecrawl_schemas.urls import MOST_AT_ONCE

        text = self.requests.strip().lower()
        number = 1 if text == "off" else int(text) if text.isdecimal() and len(text) < 9 else 0
        if not 1 <= number <= MOST_AT_ONCE:
            raise ShapecrawlError(
                f"{self.requests!r} is not a number of requests. Give 1 to {MOST_AT_ONCE}, or `off`."
            )
        if number > settings.connections:
            terminal.warn(f"SHAPECRAWL_CONNECTIONS lets a fetcher make only {settings.connections} at once.")
        command = crawls.Command(action="slow", subject=self.host, at=time.time(), at_once=number)
        pace = f"may get {number} requests at once" if number > 1 else "gets one request at a time"
        status = await self.send(settings, command, f"{self.host} {pace}.")
        if not status:
            await self.tell_what_holds(settings)
        return status


@dataclass(kw_only=True)
class Purge(_HostRequest):
    """Remove all that came from a host, in every crawl, and block it."""

    yes: Annotated[bool, option("--yes", "Do not ask first.")] = False

    async def run(self, settings: "Settings") -> int:
        from shapecrawl.modes.readers import reading_store
        from shapecrawl_store.tables import URLS

        async with reading_store(settings) as store:
            known = sum((await store.count(URLS, {"host": self.host})).values())
        urls = terminal.counted(known, "URL")
        question = f"Remove the {urls} of {self.host} with their pages and images for good, and block it?"
        if not self.yes and not terminal.agreed(question):
            raise ShapecrawlError("Nothing was removed. Answer y, or add --yes.")
        return await self.ask(settings, "purge", f"{self.host} is purged of {urls}, and blocked.")


@dataclass(kw_only=True)
class List(Command, JsonOption):
    """Show each host's delay, backlog, errors and hold."""

    async def run(self, settings: "Settings") -> int:
        from shapecrawl.actions.status import show_troubles
        from shapecrawl.modes.readers import reading_store
        from shapecrawl_control.hosts import list_hosts

        now = time.time()
        async with reading_store(settings) as store:
            hosts = (await list_hosts(store, now)).hosts
        if self.json:
            for host in hosts:
                terminal.show_json(dataclasses.asdict(host))
        elif hosts:
            rows: list[tuple[str | int, ...]] = [
                (one.host, _pace(one), one.backlog, one.fetched, one.errors, _held(one, now)) for one in hosts
            ]
            terminal.show_table([("host", "delay", "backlog", "fetched", "errors", "hold"), *rows])
            show_troubles([one.trouble for one in hosts if one.trouble])
        else:
            terminal.note("No host is known yet.")
        return 0


def _pace(host: "HostSummary") -> str:
    if host.at_once > 1:
        return f"{host.delay:,.2f} s, {host.at_once} at once"
    unused = f", {host.allowed_at_once} at once set aside" if host.allowed_at_once > 1 else ""
    return f"{host.delay:,.1f} s{unused}"


def _held(host: "HostSummary", now: float) -> str:
    hold = host.hold
    if hold is None:
        return host.trouble.kind if host.trouble else ""
    return hold.reason if hold.until is None else f"{hold.reason}, for {hold.until - now:,.0f} s"
