"""Each host's pace, backlog, errors and hold, over all crawls or one."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from shapecrawl_control.crawls import stored_crawls
from shapecrawl_control.host_delay import at_once_of, delay_of
from shapecrawl_control.host_troubles import Trouble, trouble_of
from shapecrawl_store.interface import NotIn, Store, scan
from shapecrawl_store.tables import HOSTS, URLS, HostRow


@dataclass(frozen=True)
class Hold:
    reason: str
    until: float | None
    """None while an operator blocks the host."""


@dataclass(frozen=True)
class HostSummary:
    host: str
    delay: float
    backlog: int
    fetched: int
    errors: int
    hold: Hold | None
    trouble: Trouble | None
    at_once: int = 1
    """The requests that it gets at once now."""
    allowed_at_once: int = 1
    """By an operator. A Crawl-delay, a slowing or trouble sets that aside."""
    slowed_to: float = 0
    """The least delay that an operator has set, or 0."""


def hold_of(host: HostRow | None, now: float) -> Hold | None:
    if host and host.blocked:
        return Hold("blocked", None)
    return Hold(host.held_for, host.held_until) if host and host.held_until > now else None


async def list_hosts(store: Store, now: float, of_crawl: str | None = None) -> list[HostSummary]:
    """Held and troubled hosts first, then by backlog."""
    delays = {name: config.settings.delay for name, config in (await stored_crawls(store)).items()}
    rows = {row.id: row async for batch in scan(store, HOSTS) for row in batch}
    states: defaultdict[str, Counter[str]] = defaultdict(Counter)
    crawls: defaultdict[str, set[str]] = defaultdict(set)
    at_work: defaultdict[str, set[str]] = defaultdict(set)
    where = {
        "state": NotIn(["skipped"]),
        "unshown": NotIn([True]),
        **({"crawl": of_crawl} if of_crawl else {}),
    }
    groups = await store.count(URLS, where, by=("host", "crawl", "kind", "state", "reason"))
    for (host, crawl, kind, state, reason), number in groups.items():
        # Asking for a sitemap that is not there is no error.
        states[host][state] += 0 if (kind, state) == ("sitemap", "gone") else number
        if state == "fetched" and reason:
            states[host]["in_doubt"] += number
        (at_work if state == "queued" else crawls)[host].add(crawl)

    def summary(name: str) -> HostSummary:
        row, counts = rows.get(name) or HostRow(name, 0), states[name]
        least = max((delays.get(crawl, 0) for crawl in at_work[name] or crawls[name]), default=0)
        errors = counts["failed"] + counts["gone"] + counts["in_doubt"]
        hold, trouble = hold_of(row, now), trouble_of(row)
        return HostSummary(
            name,
            delay_of(row, least),
            counts["queued"],
            counts["fetched"],
            errors,
            hold,
            trouble,
            at_once_of(row),
            row.at_once,
            row.least_delay,
        )

    names = set(states) if of_crawl else {*rows, *states}
    return sorted(
        map(summary, names), key=lambda one: (not (one.hold or one.trouble), -one.backlog, one.host)
    )
