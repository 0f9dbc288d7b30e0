from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from shapecrawl import terminal
from shapecrawl.command import Command, option
from shapecrawl.crawl_options import CrawlOptions, changes, checked_name
from shapecrawl_runtime.errors import ShapecrawlError

if TYPE_CHECKING:
    from shapecrawl_runtime.settings import Settings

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

    async def run(self, settings: "Settings") -> int:
        from shapecrawl.crawling import crawl_pass, follow
        from shapecrawl.pipeline import open_pipeline
        from shapecrawl.seeds import read_seeds
        from shapecrawl_runtime.urls import seed_url

        name, wanted = checked_name(self.name), self.crawl_settings()
        typed = [seed_url(url) for url in self.urls or ()]
        seeds = list(dict.fromkeys([*typed, *(read_seeds(self.seeds) if self.seeds else ())]))
        if not seeds and not settings.clustered and not settings.data.exists():
            raise ShapecrawlError(_NO_SEEDS)

        async with open_pipeline(settings, [name]) as pipeline:
            stored = pipeline.crawls.known.get(name)
            if not seeds:
                if stored is None:
                    known = ", ".join(sorted(pipeline.crawls.known)) or "none"
                    raise ShapecrawlError(
                        f"There is no crawl named {name} to resume (known: {known}). {_NO_SEEDS}"
                    )
                wanted = self.crawl_settings(over=stored.settings)
            if stored:
                changed = changes(stored.settings, wanted)
                terminal.note(f"Resuming the crawl {name}{f', now with {changed}' if changed else ''}.")
            await crawl_pass(pipeline, name, wanted, seeds)
            if self.follow:
                await follow(pipeline, name)
        return 0

    def farewell(self, settings: "Settings") -> str:
        if settings.clustered:
            return "No longer watching. The cluster goes on crawling, and the same command watches again."
        return "Stopping: storing what was fetched. The same command resumes the crawl."
