"""One pass of a crawl, from its start to its report."""

import contextlib
import os
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypedDict
from urllib.parse import quote

from shapecrawl.client.api import Api, first_few, warn
from shapecrawl.client.searching import Picture, Points, example_fields
from shapecrawl.client.waiting import until_searchable
from shapecrawl_schemas.errors import ShapecrawlError

_POLL_SECONDS = 0.5
# Each waits for 10 s.
_STARTS = 6
_BY_SIGHT = {
    "not_sampled": "not fetched, since none near them showed the subject (see `sample`)",
    "judging_failed": "left out, since they could not be judged by sight",
}
_LISTS = {"like", "include", "exclude", "formats", "detectors"}


class CrawlOptions(TypedDict, total=False):
    scope: Literal["host", "domain", "web"]
    max_pages: int | None
    max_images: int | None
    max_bytes: int | None
    max_time: float | None
    max_depth: int | None
    delay: float
    images: bool
    min_size: int
    max_size: int | None
    formats: Sequence[str]
    outlines: Literal["fast", "fine", "best"]
    faces: bool
    detectors: Sequence[str]
    render: Literal["off", "auto", "always"]
    topic: str
    like: Sequence[str]
    like_images: Picture | Sequence[Picture]
    like_sketches: Picture | Sequence[Picture | Sequence[Points]]
    sight: bool
    sample: bool
    match: Literal["all", "any", "off"] | None
    strategy: str | None
    focus: int
    max_detour: int | None
    include: Sequence[str]
    exclude: Sequence[str]
    sitemaps: bool
    ascend: bool
    drop_www: bool
    drop_index: bool
    budget: float | None
    min_revisit: float
    max_revisit: float | None
    policy: Literal["freshness", "uniform", "proportional"]
    discovery_share: float


@dataclass(frozen=True)
class CrawlReport:
    """The counts are the crawl's in all, with its earlier passes."""

    name: str
    pages: int
    images: int
    queued: int
    errors: int
    limit: str | None
    """The setting that ended the pass, such as `max_pages`."""
    left_out: dict[str, int]
    """How many URLs, by reason."""
    warnings: list[str]


def crawl(
    api: Api,
    name: str,
    seeds: list[str],
    options: Mapping[str, Any],
    on_progress: Callable[[CrawlReport], object] | None,
) -> CrawlReport:
    settings = {key: [one] if key in _LISTS and isinstance(one, str) else one for key, one in options.items()}
    examples = _examples(api, settings.pop("like_images", None), settings.pop("like_sketches", None))
    path = f"crawls/{quote(name, safe='')}"
    try:
        before = _start(api, {"name": name, "seeds": seeds, "settings": settings, **examples})
        end = _watch(api, path, {"name": name, "seeds": seeds}, on_progress)
        warnings = _judge(end, before) + until_searchable(api)
    except ShapecrawlError:
        raise
    except BaseException:  # An interrupt, or a fault in `on_progress`.
        with contextlib.suppress(ShapecrawlError):
            api.send("POST", f"{path}/stop")
        raise
    warn(warnings)
    return _report(end["crawl"], warnings)


def _examples(api: Api, images: Any, sketches: Any) -> dict[str, Any]:
    def listed(given: Any) -> Iterable[Any]:
        one = isinstance(given, str | bytes) or not isinstance(given, Iterable)
        return () if given is None else [given] if one else given

    def named(one: Any) -> dict[str, str]:
        return {"name": os.path.basename(one)[-200:]} if isinstance(one, str | os.PathLike) else {}

    examples = [example_fields(api, one, None, None) | named(one) for one in listed(images)]
    examples += [example_fields(api, None, one, None) | named(one) for one in listed(sketches)]
    return {} if images is None and sketches is None else {"examples": examples}


def _start(api: Api, request: Mapping[str, Any]) -> int:
    """Returns how many pages and images the crawl had before."""
    for _ in range(_STARTS):
        started = api.json("POST", "passes", body=request)
        if "held" in started:
            return int(started["held"])
    raise ShapecrawlError("No indexer has taken the crawl on. The request is kept until one runs.")


def _watch(
    api: Api, path: str, request: Mapping[str, Any], on_progress: Callable[[CrawlReport], object] | None
) -> Any:
    told = ""
    while True:
        listed = api.json("GET", path)
        if on_progress:
            on_progress(_report(listed, []))
        if listed["done"]:
            end = api.json("POST", "passes/end", body=request)
            if end["ended"]:
                return end
        elif listed["standing"] in ("paused", "waiting") and listed["standing"] != told:
            warn([f"The crawl {listed['name']} is {listed['standing']}.", *_obstacles(listed)])
        told = listed["standing"]
        time.sleep(_POLL_SECONDS)


def _obstacles(summary: Mapping[str, Any]) -> list[str]:
    """Without the seeds and the limit, which are told of apart."""
    return [
        f"{one['address'] or summary['name']}: {one['cause']}."
        for one in summary["obstacles"]
        if one["kind"] not in ("seed", "limit")
    ] + [f"{one['host']}: {one['advice']}" for one in summary["troubled_hosts"]]


def _judge(end: Mapping[str, Any], held_before: int) -> list[str]:
    """Raises if the pass failed, and otherwise returns its warnings."""
    summary, unfetched = end["crawl"], end["unfetched_seeds"]
    name, standing = summary["name"], summary["standing"]
    if standing == "stopped":
        raise ShapecrawlError(f"The crawl {name} was stopped before its end. What it fetched is kept.")
    causes = first_few(unfetched) + first_few(_obstacles(summary))
    advanced = summary["fetched"] + summary["images"] > held_before
    if standing == "failed" or (unfetched and len(unfetched) == end["seeds"] and not advanced):
        raise ShapecrawlError("\n".join(["The crawl found nothing.", *causes]))
    # Somebody else's host, from which a page only takes a picture, is worth no more than a warning.
    held = {one["address"] for one in summary["obstacles"]} & {*end["seed_hosts"]}
    if not summary["limit"] and (summary["blocked"] or held):
        advice = "What was fetched is kept. Crawl again later to fetch the rest."
        raise ShapecrawlError("\n".join(["The crawl is incomplete.", *causes, advice]))
    if summary["limit"] and not advanced:
        causes.append(f"The crawl {name} was at its {summary['limit']} already. Raise that to go on.")
    for group in summary["left_out"]:
        if group["reason"] in _BY_SIGHT:
            causes.append(f"Images {_BY_SIGHT[group['reason']]}: {group['urls']:,}.")
    if summary["settings"]["images"] and not summary["images"]:
        causes.append(f"The crawl {name} has kept no image.")
    return causes


def _report(summary: Mapping[str, Any], warnings: list[str]) -> CrawlReport:
    left_out: Counter[str] = Counter()
    for group in summary["left_out"]:
        # Most sites have no sitemap, and nobody asked for the one that we guessed.
        if (group["kind"], group["state"]) != ("sitemap", "gone"):
            left_out[group["reason"]] += group["urls"]
    return CrawlReport(
        name=summary["name"],
        pages=summary["fetched"],
        images=summary["images"],
        queued=summary["queued"],
        errors=summary["errors"],
        limit=summary["limit"],
        left_out=dict(left_out.most_common()),
        warnings=warnings,
    )
