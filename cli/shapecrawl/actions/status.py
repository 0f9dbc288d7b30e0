"""What `status` reports."""

import dataclasses
import time
from collections.abc import Mapping, Sequence
from typing import Any

from shapecrawl.actions.jobs import NOUNS, describe_failure
from shapecrawl.base import terminal
from shapecrawl.base.terminal import counted
from shapecrawl.modes.dead_letters import count_in
from shapecrawl.modes.readers import reading_store
from shapecrawl_control.crawls import list_crawls, overall_config
from shapecrawl_control.host_troubles import Trouble, all_troubles
from shapecrawl_control.jobs import Failure, read_jobs
from shapecrawl_control.progress import held_hosts
from shapecrawl_runtime.formatting import duration
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.jobs import WORKER_OF
from shapecrawl_schemas.topics import DEAD_LETTERS
from shapecrawl_store.listed_count import count_listed
from shapecrawl_store.tables import HostRow

_COLUMNS = ("fetched", "queued", "matches", "images", "errors", "refused", "filtered", "skipped")
_MOST_HOSTS = 10
_MOST_FAILURES = 10


async def read_overview(settings: Settings) -> dict[str, Any]:
    async with reading_store(settings) as store:
        overall = await overall_config(store)
        jobs = await read_jobs(store)
        overview = {
            "mode": "cluster" if settings.clustered else "embedded",
            "store": settings.database if settings.clustered else str(settings.data),
            "images": await count_listed(store),
            "paused": overall.state == "paused",
            "bandwidth": overall.bandwidth,
            "crawls": [crawl.document() for crawl in await list_crawls(store, time.time(), settings.horizon)],
            "parked_hosts": [
                {"host": host.id, "until": host.held_until, "reason": _why_held(host)}
                for host in await held_hosts(store, time.time())
            ],
            "troubled_hosts": [dataclasses.asdict(trouble) for trouble in await all_troubles(store)],
            "models": settings.has_models,
            "jobs": [dataclasses.asdict(count) for count in jobs.jobs],
            "job_failures": [dataclasses.asdict(failure) for failure in jobs.failures],
        }
    return overview | (await _from_kafka(settings) if settings.clustered else _from_folder(settings))


def show_overview(overview: Mapping[str, Any]) -> None:
    terminal.show(f"{overview['store']} ({overview['mode']}): {counted(overview['images'], 'image')} listed")
    if overview["paused"]:
        terminal.show("Everything is paused, until `shapecrawl resume`.")
    if overview["bandwidth"]:
        terminal.show(f"Downloads are capped at {overview['bandwidth']:,} bytes a second.")
    crawls = overview["crawls"]
    if crawls:
        terminal.show()
        show_crawls(crawls)
    for crawl in crawls:
        if crawl["in_doubt"]:
            terminal.show(
                f"The errors of {crawl['name']} include {counted(crawl['in_doubt'], 'URL')} in doubt: "
                "the last answer was bad, and the copy is kept."
            )
    show_troubles([Trouble(**trouble) for trouble in overview["troubled_hosts"]])
    estimates = [_freshness_row(crawl["name"], **crawl["revisits"]) for crawl in crawls if crawl["revisits"]]
    if estimates:
        terminal.show()
        terminal.show_table(
            [("crawl", "freshness", "age", "revisit lag", "revisits with a change"), *estimates]
        )
    reasons = [(crawl["name"], *group.values()) for crawl in crawls for group in crawl["left_out"]]
    if reasons:
        terminal.show()
        terminal.show_table([("crawl", "kind", "left out as", "reason", "URLs"), *reasons])
    hosts = overview["parked_hosts"]
    if hosts:
        terminal.show()
        rows = [(host["host"], host["reason"], _seconds_left(host)) for host in hosts]
        terminal.show_table([("parked host", "reason", "seconds left"), *rows[:_MOST_HOSTS]])
        if len(rows) > _MOST_HOSTS:
            terminal.show(f"and {len(rows) - _MOST_HOSTS:,} more, which --json lists")
    _show_jobs(overview)
    backlogs = overview.get("backlogs")
    if backlogs:
        terminal.show()
        terminal.show_table([("service", "records waiting"), *backlogs.items()])
    letters = overview["dead_letters"]
    if letters:
        terminal.show()
        terminal.show(
            f"{counted(letters, 'record')} could not be handled: see `shapecrawl dead-letters list`"
        )


def _show_jobs(overview: Mapping[str, Any]) -> None:
    # Where models are not used, every image waits for them, which is no news.
    with_models = overview["models"] or "embedder" in overview.get("backlogs", ())
    rows = [
        (
            f"{NOUNS[count['job']]}s{' (estimated)' if count['estimated'] else ''}",
            count["waiting"],
            count["failed"],
        )
        for count in overview["jobs"]
        if with_models or count["failed"] or WORKER_OF[count["job"]] != "embedder"
    ]
    if rows:
        terminal.show()
        terminal.show_table([("work on stored images", "waiting", "failed"), *rows])
    failures = overview["job_failures"]
    for failure in failures[:_MOST_FAILURES]:
        terminal.show(describe_failure(Failure(**failure)))
    if len(failures) > _MOST_FAILURES:
        terminal.show(f"and {len(failures) - _MOST_FAILURES:,} more causes, which --json lists")
    if failures:
        terminal.show("`shapecrawl reprocess` tries again, given the options that ask for that work.")


def show_troubles(troubles: Sequence[Trouble]) -> None:
    for advice in dict.fromkeys(trouble.advice for trouble in troubles):
        alike = [trouble for trouble in troubles if trouble.advice == advice]
        terminal.show()
        for trouble in alike[:_MOST_HOSTS]:
            lasted = duration(max(time.time() - trouble.since, 0))
            terminal.show(f"{trouble.host} {trouble.predicate}; that began {lasted} ago.")
        if len(alike) > _MOST_HOSTS:
            terminal.show(f"and {len(alike) - _MOST_HOSTS:,} more, which --json lists")
        terminal.show(f"  {advice}")


def show_crawls(crawls: Sequence[Mapping[str, Any]], columns: Sequence[str] = _COLUMNS) -> None:
    rows = ([crawl["name"], _standing(crawl), *(crawl[name] for name in columns)] for crawl in crawls)
    terminal.show_table([("crawl", "state", *columns), *rows])


def _standing(crawl: Mapping[str, Any]) -> str:
    if crawl["state"] != "running":
        return str(crawl["state"])
    if not crawl["done"]:
        return "unfinished"
    if crawl["blocked"]:
        return "blocked by a site"
    return f"at --{crawl['limit'].replace('_', '-')}" if crawl["limit"] else "done"


def _freshness_row(
    name: str, freshness: float, age: float, lag: float, changed_share: float | None
) -> tuple[str, ...]:
    changed = "none yet" if changed_share is None else f"{changed_share:.0%}"
    return name, f"{freshness:.1%}", duration(age), duration(lag), changed


def _seconds_left(host: Mapping[str, Any]) -> int | str:
    if host["reason"] == "blocked":
        return "until `host unblock`"
    return max(round(float(host["until"]) - time.time()), 0)


def _why_held(host: HostRow) -> str:
    return "blocked" if host.blocked else host.held_for


async def _from_kafka(settings: Settings) -> dict[str, Any]:
    from shapecrawl_runtime.bus.kafka.bus import KafkaBus
    from shapecrawl_runtime.service.lag import read_lags

    bus = await KafkaBus.connect(settings)
    try:
        backlogs: dict[str, int] = {}
        for (group, _topic), waiting in (await read_lags(bus)).items():
            backlogs[group] = backlogs.get(group, 0) + waiting
        return {"backlogs": backlogs, "dead_letters": await bus.count_kept(DEAD_LETTERS.name)}
    finally:
        await bus.close()


def _from_folder(settings: Settings) -> dict[str, Any]:
    return {"dead_letters": count_in(settings.data)}
