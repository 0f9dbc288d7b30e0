"""A URL's fate in plain words, with the remedy. No I/O."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple

from shapecrawl_control.freshness import next_visit
from shapecrawl_control.host_troubles import Trouble
from shapecrawl_control.hosts import Hold
from shapecrawl_control.limits import Limit, holds_images
from shapecrawl_runtime.formatting import duration
from shapecrawl_schemas.crawls import CrawlConfig, CrawlSettings
from shapecrawl_schemas.pages import OFF_TOPIC, UNJUDGED
from shapecrawl_schemas.sight import LEAST_SCORE
from shapecrawl_schemas.urls import MAX_INLINE_BYTES
from shapecrawl_store.tables import HostRow, UrlRow

_OWNER = "Only the site's owner can change that."
_AGAIN = "Give it as a seed to try again."
_TOLD = 5
_LAST_DATE = 253_402_300_799
# For each reason the cause, which a row's own detail replaces, and the remedy.
_REASONS = {
    "outside_scope": ("its host is outside the crawl's scope", "Widen --scope, or give it as a seed."),
    "too_deep": ("it lies too many links from a seed", "Raise --max-depth."),
    "long_detour": (
        "too many pages in a row that have nothing to do with the subject lead to it",
        "Raise --max-detour. It is also queued if a relevant page links to it.",
    ),
    "passed_over": (
        "the crawl's strategy expects nothing new of it",
        "Give it as a seed, or go on with another --strategy.",
    ),
    "excluded": ("it matches an --exclude pattern", "Crawl without that pattern."),
    "not_included": ("it matches no --include pattern", "Add one that it matches."),
    "trap": ("it is one of an endless set of pages with nothing new", "Give it as a seed to fetch it."),
    "off_topic": (
        "neither its own words nor a page that shows it match the crawl's --topic or --like, "
        "or its caption speaks of something else",
        "Crawl again with more words or examples, or with --match off.",
    ),
    "not_sampled": (
        "no picture in the sample of its page's folder has shown the subject, so it was not fetched",
        "It is fetched as soon as one does, or with --no-sample.",
    ),
    "judging_failed": (
        "it could not be judged by sight",
        "Its next visit tries again. As a seed it is kept unjudged.",
    ),
    "robots": ("robots.txt forbids it", _OWNER),
    "address": ("its address is not public", "If the network is yours, list it in SHAPECRAWL_ALLOW_NETS."),
    "no_images": ("the crawl takes no images", "Crawl under a new --name without --no-images."),
    "too_small": ("the image is too small", "Crawl under a new --name with a lower --min-size."),
    "too_big": ("the image is too big", "Crawl under a new --name with a higher --max-size."),
    "inline_too_large": (
        f"it lies inside its page, and is over the limit of {MAX_INLINE_BYTES:,} bytes for that",
        "Save it from a browser, and give it to `shapecrawl add`.",
    ),
    "format": ("its format is not wanted", "Crawl under a new --name with that --image-format."),
    "type": ("it is neither a page nor a wanted image", ""),
    "not_found": ("the server has no such page", "Check the address."),
    "not_a_sitemap": ("it was tried as a sitemap, and is none", ""),
    "redirect_loop": ("its redirects never reach a page", _OWNER),
    "tls": ("no secure connection was made", "For an authority of your own, set SSL_CERT_FILE."),
    "too_slow": ("its body took too long", f"Raise SHAPECRAWL_FETCH_TIMEOUT. {_AGAIN}"),
    "forbidden": ("the server refuses it to the crawler", f"Ask the site's owner for access. {_AGAIN}"),
    "challenge": ("the site answers with a bot challenge", f"Ask the site's owner for access. {_AGAIN}"),
    "login": ("the site answers with a login page", "Only pages that need no login can be crawled."),
    "removed": ("its image was removed for good", "`shapecrawl remove --undo URL` lets it in again."),
    "images_missing": ("the page came without its images", ""),
    "links_missing": ("the page came without its links", ""),
    "placeholder": ("it gives what the site shows in place of many different pictures", _OWNER),
    "expired": ("its signature may have expired", ""),
    "replaced": ("something else came in its place", ""),
    "redirected": ("it now redirects elsewhere", ""),
    **{
        word: (f"the site opts out with {word}", _OWNER)
        for word in ("noindex", "nofollow", "noimageindex", "noai", "noimageai", "none")
    },
    "nosearch": ("the site refuses search", _OWNER),
    "notrain": ("the site refuses training", _OWNER),
    "notdm": ("the site reserves text and data mining", _OWNER),
}
_HOLDS = {
    "dns": "its name was not found",
    "connect": "it took no connection",
    "tls": "no secure connection was made",
    "timeout": "it did not answer in time",
    "throttled": "it asked us to slow down",
    "robots_unavailable": "its robots.txt could not be read",
    "crawl_delay": "its robots.txt asks for a long delay",
    "ailing": "much of it answers badly",
    "denied": "it blocks the crawler",
}


class Wait(NamedTuple):
    ahead: int | None
    limit: Limit | None
    all_paused: bool


def as_gone(row: UrlRow) -> UrlRow:
    """A URL that only leads to a placeholder, as people are told of it."""
    detail = _REASONS["placeholder"][0] + (f", {row.location}" if row.location else "")
    return replace(row, state="gone", reason="placeholder", detail=detail) if row.placeholder else row


def sentences(row: UrlRow, config: CrawlConfig, wait: Wait) -> Iterator[str]:
    when = f" on {_date(row.visited_at)}" if row.visited_at else ""
    if row.unshown:
        yield "No page shows this image URL any more. Until one does, it is neither visited nor counted."
        yield "That is also so while a better rendition of its picture works."
    elif row.reason == UNJUDGED:
        yield "Fetched, and waiting for the model to judge what it shows."
    elif row.state == "fetched" and row.reason:
        kept = f"That copy is kept after the visit{when}: {cause_of(row)}."
        yield f"Fetched on {_date(row.observed_at)}. {kept}"
        if row.missing:
            yield "Nothing is withdrawn unless a later visit confirms that."
    elif row.state == "fetched":
        yield f"Fetched{when}."
        if row.score is not None:
            yield f"By sight it scores {row.score:.2f} for the crawl's subject, and {LEAST_SCORE} is needed."
        if row.rendering == "incomplete":
            yield f"It was not rendered in full, so it may show more: {row.detail.rstrip('.')}."
        elif row.rendering == "rendered":
            yield "Its scripts were run in a browser."
        elif row.rendering:
            yield "It looks built by script, and may show more with --render auto."
    elif row.state == "redirected":
        yield f"Asked for{when}: it redirects to {row.location}"
    elif row.state == "queued":
        yield from _waiting(row, config, wait)
    else:
        yield f"Left out{when} ({row.reason or row.state}): {cause_of(row)}."
        if row.reason == OFF_TOPIC and config.settings.like_images:
            yield "Crawl again with more example images, or without any."
        elif remedy := _remedy(row):
            yield remedy
    if row.visits and row.state != "queued" and not row.unshown:
        yield from _revisits(row)
    if row.sheet:
        yield "It is a style sheet, which is read for its images."
    if row.written:
        yield f"It is asked for as its {'list' if row.imported else 'page'} writes it: {row.written}"
    if row.duplicate_of:
        yield f"It is a duplicate of {row.duplicate_of}"
    if row.url in config.settings.like:
        yield "It is an example, given with --like."
    elif row.seed:
        yield "A seed redirects to it." if row.hops else "It is a seed."
    elif row.imported:
        yield "A URL in an imported list redirects to it." if row.hops else "An imported list names it."
    elif row.page:
        indirect = row.hops or (row.kind == "sitemap" and not row.sheet)
        yield f"It was found {'by way of' if indirect else 'on'} {row.page}"


def never_seen(similar: Sequence[str], host: HostRow | None) -> Iterator[str]:
    if host and host.purged_at:
        yield f"No crawl knows it. All that came from its host was purged on {_date(host.purged_at)}."
    else:
        yield "It was never seen: it is no seed, and no fetched page or sitemap names it."
        yield "A picture's lesser renditions are not noted while a better one works."
    for url in similar:
        yield f"A crawl does know {url}"


def limit_sentence(limit: Limit, settings: CrawlSettings) -> str:
    if limit == "max_time":
        time = duration(settings.max_time or 0)
        return f"The crawl has reached --max-time {time}. Resuming it gives it as long again."
    return f"The crawl has reached --{limit.replace('_', '-')} {getattr(settings, limit)}. Raise it to go on."


def hold_sentence(host: str, hold: Hold) -> str:
    if hold.until is None:
        return f"Its host is blocked. `shapecrawl host unblock {host}` lifts that."
    return f"Its host {left_alone(hold.reason, hold.until)}."


def left_alone(reason: str, until: float) -> str:
    return f"is left alone until {_date(until)}: {hold_cause(reason)}"


def hold_cause(reason: str) -> str:
    return _HOLDS.get(reason, reason)


def trouble_sentence(trouble: Trouble) -> str:
    return f"Its host {trouble.predicate}, since {_date(trouble.since)}. {trouble.advice}"


def _waiting(row: UrlRow, config: CrawlConfig, wait: Wait) -> Iterator[str]:
    if row.queue == "leased":
        yield "Handed to a fetcher, which has not answered yet."
    elif row.queue == "retry":
        yield f"Queued for another try on {_date(row.due)}."
    elif row.queue == "reserve":
        yield "Put off until a picture of its page's folder shows the subject, or all else is fetched."
    elif wait.ahead:
        kind = "image" if row.kind == "image" or row.sheet else "page"
        yield f"Queued behind {wait.ahead:,} other {kind}{'s' * (wait.ahead > 1)} of its host."
    else:
        yield f"Queued as the next {'style sheet' if row.sheet else row.kind} of its host."
    if row.reason:
        yield f"The last try failed: {cause_of(row)}."
    if wait.limit and ((row.kind != "image" and not row.sheet) or holds_images(wait.limit)):
        yield limit_sentence(wait.limit, config.settings)
    if config.state != "running":
        yield f"The crawl is {config.state}. `shapecrawl resume {config.name}` lets it go on."
    if wait.all_paused:
        yield "Everything is paused. `shapecrawl resume` lifts that."


def _revisits(row: UrlRow) -> Iterator[str]:
    if row.history:
        stretches = (
            f"{'changed within' if at > 0 else 'the same for'} {duration(abs(at))}"
            for at in row.history[-_TOLD:]
        )
        yield f"Changes found in {row.visits:,} visits: {row.changes:,}. Lately: {', '.join(stretches)}."
    if row.rate and row.state == "fetched":
        basis = "It is estimated" if row.history else "Until it is revisited, it is assumed"
        yield f"{basis} to change once in {duration(1 / row.rate)}."
    if row.queue in ("outside", "aside"):
        yield "It is not visited again, since the crawl's bounds no longer take it in."
        return
    due = next_visit(row)
    if due:
        yield f"Its next visit is due on {_date(due)}."


def seed_remedy(row: UrlRow) -> str:
    return _remedy(row).replace(_AGAIN, "Try it again later.") or "Check the address."


def _remedy(row: UrlRow) -> str:
    if row.reason in _REASONS:
        return _REASONS[row.reason][1]
    return _AGAIN if row.state == "failed" else ""


def cause_of(row: UrlRow) -> str:
    known = _REASONS[row.reason][0] if row.reason in _REASONS else row.reason.replace("_", " ")
    return row.detail.rstrip(".") or known or row.state


def _date(seconds: float) -> str:
    # A site may ask for a Crawl-delay that outlasts the calendar.
    return f"{datetime.fromtimestamp(min(seconds, _LAST_DATE), UTC):%Y-%m-%d at %H:%M:%S} UTC"
