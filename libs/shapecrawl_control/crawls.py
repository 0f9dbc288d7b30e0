"""The crawls that the store knows, and how each stands."""

import dataclasses
from dataclasses import dataclass
from typing import Any

from shapecrawl_control.freshness import Freshness, read_freshness
from shapecrawl_control.host_troubles import Trouble, pages_denied, troubles_of_crawl
from shapecrawl_control.limits import Limit, limit_reached
from shapecrawl_control.progress import Progress, has_work, read_config, read_progress
from shapecrawl_schemas.crawls import ALL_CRAWLS, CrawlConfig
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_store.interface import Store, scan
from shapecrawl_store.tables import CRAWLS, TALLIES

_LEFT_OUT = ("refused", "filtered", "failed", "gone", "skipped")


@dataclass(frozen=True)
class CrawlSummary:
    config: CrawlConfig
    progress: Progress
    limit: Limit | None
    done: bool
    """Whether its pass is: no first visit is under way or about to start."""
    freshness: Freshness | None
    troubles: list[Trouble]
    blocked: bool
    """Pages are unfetched because one of its own sites blocks the crawler."""

    def document(self) -> dict[str, Any]:
        fields = ("kind", "state", "reason", "urls")
        return {
            "name": self.config.name,
            "state": self.config.state,
            "done": self.done,
            "blocked": self.blocked,
            "limit": self.limit,
            "settings": self.config.settings.model_dump(),
            **{name: figure for name, figure in vars(self.progress).items() if name != "counts"},
            "revisits": dataclasses.asdict(self.freshness) if self.freshness else None,
            "left_out": [dict(zip(fields, group, strict=True)) for group in left_out(self.progress)],
            "troubled_hosts": [dataclasses.asdict(trouble) for trouble in self.troubles],
        }


async def stored_crawls(store: Store) -> dict[str, CrawlConfig]:
    configs = {row.config.name: row.config async for rows in scan(store, CRAWLS) for row in rows}
    # A crawl that was started through urls.todo has counts and no configuration.
    names = {*configs, *(name for (name,) in await store.count(TALLIES, {}, by=["crawl"]))} - {ALL_CRAWLS}
    crawls = (configs.get(name) or CrawlConfig(name=name) for name in sorted(names))
    return {config.name: config for config in crawls if config.state != "deleted"}


async def stored_crawl(store: Store, name: str, hint: str = "") -> CrawlConfig:
    known = await stored_crawls(store)
    if name not in known:
        message = f"There is no crawl named {name} (known: {', '.join(known) or 'none'}). {hint}"
        raise ShapecrawlError(message.strip())
    return known[name]


async def overall_config(store: Store) -> CrawlConfig:
    """The state and the bandwidth that hold for all crawls."""
    return await read_config(store, ALL_CRAWLS)


async def summarise(store: Store, config: CrawlConfig, now: float, horizon: float) -> CrawlSummary:
    progress = await read_progress(store, config.name)
    troubles = await troubles_of_crawl(store, config.name)
    return CrawlSummary(
        config,
        progress,
        limit_reached(config, progress.counts, now),
        not await has_work(store, config.name, now, horizon),
        await read_freshness(store, config.name, now),
        troubles,
        bool(await pages_denied(store, config, troubles)),
    )


async def list_crawls(store: Store, now: float, horizon: float) -> list[CrawlSummary]:
    return [await summarise(store, config, now, horizon) for config in (await stored_crawls(store)).values()]


def left_out(progress: Progress) -> list[tuple[str, str, str, int]]:
    """Kind, state, reason, and the number of such URLs."""
    groups = ((name.split(":", 2), urls) for name, urls in sorted(progress.counts.items()))
    return [(at[0], at[1], at[2], urls) for at, urls in groups if len(at) == 3 and at[1] in _LEFT_OUT]
