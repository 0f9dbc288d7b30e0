"""What `status` reports."""

import dataclasses
import time
from collections.abc import Mapping
from typing import Any

from shapecrawl import terminal
from shapecrawl.dead_letter_file import FILE_NAME
from shapecrawl.reading import reading_store
from shapecrawl.terminal import counted
from shapecrawl_indexer.progress import held_hosts, read_progress
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.crawls import CrawlConfig
from shapecrawl_schemas.topics import DEAD_LETTERS
from shapecrawl_search.catalogue import count_listed
from shapecrawl_store.interface import In, Store, scan
from shapecrawl_store.tables import CRAWLS, TALLIES, URLS, HostRow

_COLUMNS = ("fetched", "queued", "matches", "images", "errors", "refused", "filtered", "skipped")
_LEFT_OUT = ("refused", "filtered", "failed", "gone", "skipped")
_MOST_HOSTS = 10


async def read_overview(settings: Settings) -> dict[str, Any]:
    async with reading_store(settings) as store:
        configs = {row.config.name: row.config async for rows in scan(store, CRAWLS) for row in rows}
        # A crawl that was started through urls.todo has counts and no configuration.
        names = {*configs, *(name for (name,) in await store.count(TALLIES, {}, by=["crawl"]))}
        overview = {
            "mode": "cluster" if settings.clustered else "embedded",
            "store": settings.database if settings.clustered else str(settings.data),
            "images": await count_listed(store),
            "crawls": [
                await _crawl(store, configs.get(name) or CrawlConfig(name=name)) for name in sorted(names)
            ],
            "parked_hosts": [
                {"host": host.id, "until": host.held_until, "reason": _why_held(host)}
                for host in await held_hosts(store, time.time())
            ],
        }
    return overview | (await _from_kafka(settings) if settings.clustered else _from_folder(settings))


def show_overview(overview: Mapping[str, Any]) -> None:
    terminal.show(f"{overview['store']} ({overview['mode']}): {counted(overview['images'], 'image')} listed")
    if crawls := overview["crawls"]:
        terminal.show()
        terminal.show_table([("crawl", *_COLUMNS), *([c["name"], *(c[n] for n in _COLUMNS)] for c in crawls)])
    if left_out := [(crawl["name"], *group.values()) for crawl in crawls for group in crawl["left_out"]]:
        terminal.show()
        terminal.show_table([("crawl", "kind", "left out as", "reason", "URLs"), *left_out])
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


def _why_held(host: HostRow) -> str:
    return "blocked" if host.blocked else host.held_for


async def _crawl(store: Store, config: CrawlConfig) -> dict[str, Any]:
    progress = dataclasses.asdict(await read_progress(store, config.name))
    by = ("kind", "state", "reason")
    groups = await store.count(URLS, {"crawl": config.name, "state": In(_LEFT_OUT)}, by=by)
    return {
        "name": config.name,
        "state": config.state,
        "settings": config.settings.model_dump(),
        **{name: progress[name] for name in _COLUMNS},
        "left_out": [dict(zip(by, group, strict=True), urls=urls) for group, urls in sorted(groups.items())],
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
