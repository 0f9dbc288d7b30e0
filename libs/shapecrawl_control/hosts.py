"""Each host's pace, backlog, errors and hold, over all crawls or one."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from shapecrawl_control.crawls import stored_crawls
from shapecrawl_control.host_delay import at_once_of, delay_of
from shapecrawl_control.host_tallies import ALL, largest_backlogs, tallies_on
from shapecrawl_control.host_troubles import Trouble, all_troubles, trouble_of
from shapecrawl_control.progress import held_hosts, progress_of
from shapecrawl_store.interface import Above, Store
from shapecrawl_store.tables import HOSTS, HostRow
from shapecrawl_store.tables.frontier import HostTallyRow

_COUNTED_AHEAD = 100
_BATCH = 10_000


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


@dataclass(frozen=True)
class HostList:
    hosts: list[HostSummary]
    total: int
    total_is_exact: bool
    """If not, there are more."""


async def list_hosts(
    store: Store, now: float, of_crawl: str | None = None, offset: int = 0, limit: int = ALL
) -> HostList:
    """Held and troubled hosts first, then by the largest backlog that each has in one crawl.

    Of the others it reads only the top of each crawl's list, which an index keeps in that order.
    """
    delays = {name: config.settings.delay for name, config in (await stored_crawls(store)).items()}
    crawls = [name for name in delays if of_crawl in (None, name)]
    depth = min(offset + limit + _COUNTED_AHEAD, ALL)
    urgent = {row.id for row in await held_hosts(store, now)} | {
        one.host for one in await all_troubles(store)
    }
    backlogs: dict[str, int] = {}
    if not of_crawl:
        # An operator may set a host's pace before any crawl comes to it.
        commanded = await store.find(HOSTS, {"commanded_at": Above(0)}, order=["commanded_at"], limit=ALL)
        backlogs = dict.fromkeys([*urgent, *(row.id for row in commanded)], 0)
    for crawl in crawls:
        top = await largest_backlogs(store, crawl, depth + 1)
        for tally in (*top, *(await tallies_on(store, crawl, urgent)).values()):
            backlogs[tally.host] = max(backlogs.get(tally.host, 0), tally.queued)
    names = sorted(backlogs, key=lambda name: (name not in urgent, -backlogs[name], name))
    shown, hosts = names[offset : offset + limit], []
    for start in range(0, len(shown), _BATCH):
        some = shown[start : start + _BATCH]
        rows, tallies = await store.get(HOSTS, some), defaultdict(list)
        for crawl in crawls:
            for name, tally in (await tallies_on(store, crawl, some)).items():
                tallies[name].append(tally)
        hosts += [_summary(rows.get(name) or HostRow(name, 0), tallies[name], delays, now) for name in some]
    return HostList(hosts, len(names), len(names) <= depth)


def _summary(
    row: HostRow, tallies: Sequence[HostTallyRow], delays: Mapping[str, float], now: float
) -> HostSummary:
    progress = progress_of(sum((Counter(tally.counts) for tally in tallies), Counter[str]()))
    at_work = [tally for tally in tallies if tally.queued] or tallies
    return HostSummary(
        row.id,
        delay_of(row, max((delays[tally.crawl] for tally in at_work), default=0)),
        progress.queued,
        progress.fetched + progress.images + progress.counts["sitemap:fetched"],
        progress.errors,
        hold_of(row, now),
        trouble_of(row),
        at_once_of(row),
        row.at_once,
        row.least_delay,
    )
