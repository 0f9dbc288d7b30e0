"""What a crawl says about pages that are built by script."""

import asyncio

from shapecrawl.base import terminal
from shapecrawl.base.terminal import counted
from shapecrawl_control.progress import Progress
from shapecrawl_runtime.bus.interface import Bus
from shapecrawl_runtime.chromium import find_chromium
from shapecrawl_runtime.service.retry import retry_while_unavailable
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.crawls import CrawlSettings
from shapecrawl_schemas.topics import PAGES_UNRENDERED, RESOURCES_TODO

_PATIENCE_SECONDS = 30


def check_browser(crawl: CrawlSettings, settings: Settings) -> None:
    """A cluster's renderers have their own."""
    if crawl.render != "off" and not settings.clustered:
        find_chromium(settings)


def report_rendering(crawl: CrawlSettings, progress: Progress) -> None:
    scripted, incomplete = progress.counts["pages_scripted"], progress.counts["pages_incomplete"]
    if scripted and crawl.render == "off":
        terminal.note(
            f"{counted(scripted, 'page')} looked built by script, and may show more in a browser. "
            "--render auto runs such pages' scripts."
        )
    if incomplete:
        terminal.warn(
            f"{counted(incomplete, 'page')} could not be rendered in full, and may show more. "
            "`shapecrawl why URL` gives the cause."
        )


async def tell_of_missing_renderer(bus: Bus) -> None:
    """Once, when pages wait and no renderer finishes one or asks for anything."""

    async def look() -> tuple[int, int, int]:
        pages = [PAGES_UNRENDERED.name]
        sent, done = await bus.end_offsets(pages), await bus.committed("renderer", pages)
        asked = await bus.end_offsets([RESOURCES_TODO.name])
        return sum(sent.values()), sum(done.values()), sum(asked.values())

    before = (0, 0, 0)
    while True:
        await asyncio.sleep(_PATIENCE_SECONDS / 2 if before[0] == before[1] else _PATIENCE_SECONDS)
        now = await retry_while_unavailable("command", look)
        if before[0] > before[1] and now[1:] == before[1:]:
            terminal.warn(
                "Pages wait to be rendered, and no renderer seems to take them. "
                "Start one with `shapecrawl run renderer`, or crawl with --render off."
            )
            return
        before = now
