from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from shapecrawl.base import terminal
from shapecrawl.base.command import Command, option
from shapecrawl.commands.request_base import STILL_WAITS
from shapecrawl.options.crawl import CrawlOptions, changes, checked_name
from shapecrawl.options.images import check_level
from shapecrawl.options.sight import check_sight
from shapecrawl_schemas.errors import ShapecrawlError

if TYPE_CHECKING:
    from shapecrawl.actions.crawl import CrawlSession
    from shapecrawl_runtime.settings import Settings
    from shapecrawl_schemas.crawls import CrawlConfig

_NO_SEEDS = "Give a URL to start from, as in `shapecrawl crawl https://example.org/`, or --seeds FILE."


@dataclass(kw_only=True)
class Crawl(Command, CrawlOptions):
    """Crawl from some URLs until nothing is left to fetch.

    Ctrl-C stops cleanly and the same command resumes. So does --name alone, with the stored settings.
    """

    urls: Annotated[list[str] | None, typer.Argument(metavar="URL", help="Where to start.")] = None
    seeds: Annotated[
        Path | None, option("--seeds", "A list or CSV table of URLs; - for standard input.", metavar="FILE")
    ] = None
    name: Annotated[str, option("--name", "The crawl to start or resume.", metavar="NAME")] = "default"
    follow: Annotated[bool, option("--follow", "Stay after the pass, and keep revisiting.")] = False

    def __post_init__(self) -> None:
        self._session: CrawlSession | None = None

    async def run(self, settings: "Settings") -> int:
        from shapecrawl.actions.crawl import CrawlSession
        from shapecrawl.actions.models import prepare_models
        from shapecrawl.actions.rendering import check_browser
        from shapecrawl.actions.seed_report import read_seeds
        from shapecrawl_control.requests import CrawlChange
        from shapecrawl_web.urls import seed_url

        name, wanted = checked_name(self.name), self.crawl_settings()
        check_level(self.outlines, settings)
        check_browser(wanted, settings)
        check_sight(wanted, settings)
        typed = [seed_url(url) for url in self.urls or ()]
        seeds = list(dict.fromkeys([*typed, *(read_seeds(self.seeds) if self.seeds else ())]))
        if not seeds and not wanted.like and not settings.clustered and not settings.data.exists():
            raise ShapecrawlError(_NO_SEEDS)

        def plan(known: dict[str, "CrawlConfig"]) -> CrawlChange:
            stored, chosen = known.get(name), wanted
            if not seeds and (stored or not wanted.like):
                if stored is None:
                    names = ", ".join(sorted(known)) or "none"
                    raise ShapecrawlError(
                        f"There is no crawl named {name} to resume (known: {names}). {_NO_SEEDS}"
                    )
                chosen = self.crawl_settings(over=stored.settings)
                check_browser(chosen, settings)
            if stored:
                check_sight(chosen, settings, stored)
                changed = changes(stored.settings, chosen)
                terminal.note(f"Resuming the crawl {name}{f', now with {changed}' if changed else ''}.")
            return CrawlChange(name=name, state="running", settings=chosen, seeds=seeds)

        await prepare_models(settings, wanted.outline_level)
        self._session = CrawlSession(settings, name, plan, follows=self.follow)
        await self._session.run()
        ended = self._session.last_pass
        if ended and ended.jobs_failed:
            return 1
        return STILL_WAITS if ended and ended.jobs_left else 0

    def farewell(self, settings: "Settings") -> str:
        if settings.clustered:
            return "No longer watching. The cluster goes on crawling, and the same command watches again."
        if self._session and self._session.handed_over:
            return (
                "No longer watching. The other process goes on crawling, and the same command watches again."
            )
        return "Stopping: storing what was fetched. Nothing is lost. The same command resumes the crawl."
