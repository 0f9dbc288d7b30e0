"""What `status` reports."""

import dataclasses
import time
from collections.abc import Mapping
from typing import Any

from shapecrawl import terminal
from shapecrawl.dead_letter_file import FILE_NAME
from shapecrawl.reading import reading_store
from shapecrawl.terminal import counted
from shapecrawl_indexer.progress import Progress, held_hosts, read_progress
from shapecrawl_runtime.durations import duration
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.crawls import CrawlConfig
from shapecrawl_schemas.topics import DEAD_LETTERS
from shapecrawl_search.catalogue import count_listed
from shapecrawl_search.crawl_list import overall_config, stored_crawls
from shapecrawl_store.interface import Store
from shapecrawl_store.outlook import read_outlook
from shapecrawl_store.tables import HostRow

_COLUMNS = ("fetched", "queued", "matches", "images", "errors", "refused", "filtered", "skipped")
_LEFT_OUT = ("refused", "filtered", "failed", "gone", "skipped")
_MOST_HOSTS = 10


async def read_overview(settings: Settings) -> dict[str, Any]:
    async with reading_store(settings) as store:
        overall = await overall_config(store)
        overview = {
            "mode": "cluster" if settings.clustered else "embedded",
            "store": settings.database if settings.clustered else str(settings.data),
            "images": await count_listed(store),
            "paused": overall.state == "paused",
            "bandwidth": overall.bandwidth,
            "crawls": [await _crawl(store, config) for config in (await stored_crawls(store)).values()],
            "parked_hosts": [
                {"host": host.id, "until": host.held_until, "reason": _why_held(host)}
                for host in await held_hosts(store, time.time())
            ],
        }
    return overview | (await _from_kafka(settings) if settings.clustered else _from_folder(settings))


def show_overview(overview: Mapping[str, Any]) -> None:
    terminal.show(f"{overview['store']} ({overview['mode']}): {counted(overview['images'], 'image')} listed")
    if overview["paused"]:
        terminal.show("Everything is paused, until `shapecrawl resume`.")
    if overview["bandwidth"]:
        terminal.show(f"Downloads are capped at {overview['bandwidth']:,} bytes a second.")
    if crawls := overview["crawls"]:
        terminal.show()
        terminal.show_table([("crawl", *_COLUMNS), *([_label(c), *(c[n] for n in _COLUMNS)] for c in crawls)])
    if outlooks := [
        _outlook_row(crawl["name"], **crawl["revisits"]) for crawl in crawls if crawl["revisits"]
    ]:
        terminal.show()
        terminal.show_table(
            [("crawl", "freshness", "age", "revisit lag", "revisits with a change"), *outlooks]
        )
    if reasons := [(crawl["name"], *group.values()) for crawl in crawls for group in crawl["left_out"]]:
        terminal.show()
        terminal.show_table([("crawl", "kind", "left out as", "reason", "URLs"), *reasons])
    if hosts := overview["parked_hosts"]:
        terminal.show()
        rows = [(host["host"], host["reason"], max(round(host["until"] - time.time()), 0)) for host in hosts]
        terminal.show_table([("parked host", "reason", "seconds left"), *rows[:_MOST_HOSTS]])
        if len(rows) > _MOST_HOSTS:
            terminal.show(f"and {len(rows) - _MOST_HOSTS:,} more, which --json lists")
    if backlogs := overview.get("backlogs"):
        terminal.show()
        terminal.show_table([("service", "records waiting"), *backlogs.items()])
    if letters := overview["dead_letters"]:
        place = DEAD_LETTERS.name if overview["mode"] == "cluster" else FILE_NAME
        terminal.show()
        terminal.show(f"{counted(letters, 'record')} could not be handled: see {place}")


def left_out(progress: Progress) -> list[tuple[str, str, str, int]]:
    """Kind, state, reason, and the number of such URLs."""
    groups = ((name.split(":", 2), urls) for name, urls in sorted(progress.counts.items()))
    return [(at[0], at[1], at[2], urls) for at, urls in groups if len(at) == 3 and at[1] in _LEFT_OUT]


def _label(crawl: Mapping[str, Any]) -> str:
    return str(crawl["name"]) + ("" if crawl["state"] == "running" else f" ({crawl['state']})")


def _outlook_row(
    name: str, freshness: float, age: float, lag: float, changed_share: float | None
) -> tuple[str, ...]:
    changed = "none yet" if changed_share is None else f"{changed_share:.0%}"
    return name, f"{freshness:.1%}", duration(age), duration(lag), changed


def _why_held(host: HostRow) -> str:
    return "blocked" if host.blocked else host.held_for


async def _crawl(store: Store, config: CrawlConfig) -> dict[str, Any]:
    progress, fields = await read_progress(store, config.name), ("kind", "state", "reason", "urls")
    outlook = await read_outlook(store, config.name, time.time())
    return {
        "name": config.name,
        "state": config.state,
        "settings": config.settings.model_dump(),
        **{name: getattr(progress, name) for name in _COLUMNS},
        "revisits": dataclasses.asdict(outlook) if outlook else None,
        "left_out": [dict(zip(fields, group, strict=True)) for group in left_out(progress)],
    }


async def _from_kafka(settings: Settings) -> dict[str, Any]:
    from shapecrawl.cluster import backlogs
    from shapecrawl_runtime.kafka_bus import KafkaBus

    bus = await KafkaBus.connect(settings)
    try:
        return {
            "backlogs": {service: backlog.waiting for service, backlog in (await backlogs(bus)).items()},
            "dead_letters": sum((await bus.end_offsets([DEAD_LETTERS.name])).values()),
        }
    finally:
        await bus.close()


def _from_folder(settings: Settings) -> dict[str, Any]:
    try:
        with (settings.data / FILE_NAME).open("rb") as letters:
            return {"dead_letters": sum(1 for _ in letters)}
    except FileNotFoundError:
        return {"dead_letters": 0}
