import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

from shapecrawl.base import terminal
from shapecrawl.base.command import Command, JsonOption, option
from shapecrawl.commands.request_base import RequestCommand
from shapecrawl.options.search import SearchOptions

if TYPE_CHECKING:
    from shapecrawl_runtime.settings import Settings
    from shapecrawl_search.watches.reading import WatchSummary

Name = Annotated[str, typer.Argument(metavar="NAME")]
_PAGE = 200


@dataclass(kw_only=True)
class Add(RequestCommand, SearchOptions):
    """Be told of each new image that matches a search, and of each new page that shows one.

    Without --min-score, one is chosen that suits the kind of search.
    """

    name: Name
    webhook: Annotated[str, option("--webhook", "Call this URL with each match.", metavar="URL")] = ""

    async def run(self, settings: "Settings") -> int:
        from shapecrawl.actions.watches import new_watch, warn_without_watcher
        from shapecrawl_control.watches import watch_command

        watch = await new_watch(settings, self.name, self, self.webhook)
        done = (
            f"Watching as {self.name} for new images: {watch.about}, with a score from {watch.min_score:g}."
        )
        status = await self.send(settings, watch_command(self.name, watch), done)
        if watch.secret:
            terminal.note("The webhook's calls are signed with this secret:")
            terminal.show(watch.secret)
        await warn_without_watcher(settings)
        return status


@dataclass(kw_only=True)
class List(Command, JsonOption):
    """List the watches. With --json, their webhooks' URLs and secrets too."""

    async def run(self, settings: "Settings") -> int:
        from shapecrawl.modes.readers import reading_store
        from shapecrawl_search.watches.reading import summaries

        async with reading_store(settings) as store:
            watches = await summaries(store, owner=True)
        for watch in watches:
            if self.json:
                terminal.show_json(watch.model_dump())
            else:
                _show_watch(watch)
        if not watches:
            terminal.note("There are no watches. `shapecrawl watch add` makes one.")
        return 0


@dataclass(kw_only=True)
class Remove(RequestCommand):
    """Remove a watch and its matches."""

    name: Name

    async def run(self, settings: "Settings") -> int:
        from shapecrawl.modes.readers import reading_store
        from shapecrawl_control.watches import watch_command, watch_named

        async with reading_store(settings) as store:
            await watch_named(store, self.name)
        return await self.send(settings, watch_command(self.name, None), f"Removed the watch {self.name}.")


@dataclass(kw_only=True)
class Matches(Command, JsonOption):
    """List what a watch has found, the newest first."""

    name: Name
    top: Annotated[int | None, option("--top", "Only the newest so many.", metavar="N", min=1)] = None

    async def run(self, settings: "Settings") -> int:
        from shapecrawl.modes.readers import reading_store
        from shapecrawl_control.watches import watch_named
        from shapecrawl_search.watches.reading import newest_matches

        shown, cursor = 0, None
        async with reading_store(settings) as store:
            await watch_named(store, self.name)
            while shown != self.top:
                limit = min(self.top - shown, _PAGE) if self.top else _PAGE
                matches, cursor = await newest_matches(store, self.name, cursor, limit)
                for match in matches:
                    shown += 1
                    result, seen = match.result, match.result.listed.appearances
                    if self.json:
                        terminal.show_json(result.document() | match.facts())
                        continue
                    terminal.show(f"{shown:>3}. {result.score:6.3f}  {seen.urls[0]}")
                    page = match.row.match.page
                    for line in filter(None, (seen.text[:100], page and f"on {page}", _when(match.row.at))):
                        terminal.show(f"{'':13}{line}")
                if not cursor:
                    break
        if not shown:
            terminal.note(f"Nothing has matched {self.name} yet.")
        return 0


def _show_watch(watch: "WatchSummary") -> None:
    terminal.show(f"{watch.name}: {watch.about}, with a score from {watch.min_score:g}")
    terminal.show(
        f"  {watch.matches:,} {'match' if watch.matches == 1 else 'matches'} since {_when(watch.since)}"
    )
    if hook := watch.webhook:
        facts = (
            f"calls {hook.host}",
            hook.waiting and f"{hook.waiting:,} waiting",
            hook.failed and f"{hook.failed:,} given up",
            hook.problem and f"the last call failed: {hook.problem}",
        )
        terminal.show("  " + "; ".join(str(fact) for fact in facts if fact))


def _when(at: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(at))
