"""What became of a crawl's seeds."""

from collections.abc import Sequence

from shapecrawl_store.interface import Store
from shapecrawl_store.tables import URLS, UrlRow, url_id

_MOST_REDIRECTED = 10_000
_REMEDIES = {
    "queued": "it still waits, for its host or for a higher limit",
    "redirected": "its redirects never reach a page",
    "gone": "the server has no such page; check the address",
}
_WALLS = {
    "challenge": "the site answers with a bot challenge; ask its owner for access, or try again later",
    "login": "the site answers with a login page; if you may log in, give yours in SHAPECRAWL_CREDENTIALS",
}


async def stored_seeds(store: Store, crawl: str, limit: int) -> list[str]:
    return [row.url for row in await store.find(URLS, {"crawl": crawl, "seed": True}, limit=limit)]


async def unfetched(store: Store, crawl: str, seeds: Sequence[str]) -> dict[str, UrlRow | None]:
    """The seeds that gave nothing, each with the row where its redirects ended."""
    ends: dict[str, UrlRow | None] = {}
    trails = {seed: [seed] for seed in seeds}
    while trails:
        rows = await store.get(URLS, {url_id(crawl, trail[-1]) for trail in trails.values()})
        longer = {}
        for seed, trail in trails.items():
            row = ends[seed] = rows.get(url_id(crawl, trail[-1])) or ends.get(seed)
            if row and row.state == "redirected" and row.location and row.location not in trail:
                longer[seed] = [*trail, row.location]
        trails = longer
    return {seed: row for seed, row in ends.items() if row is None or row.state != "fetched"}


async def lost_with(store: Store, seed: UrlRow) -> list[UrlRow]:
    """It, where its redirects end, and the seeds that lead there too. Empty unless it ended in nothing."""
    end = (await unfetched(store, seed.crawl, [seed.url])).get(seed.url)
    if end is None or end.state == "queued":
        return []
    where = {"seed": True, "crawl": seed.crawl, "state": "redirected"}
    leading = await store.find(URLS, where, limit=_MOST_REDIRECTED)
    ends = await unfetched(store, seed.crawl, [row.url for row in leading])
    alike = [row for row in leading if (its := ends.get(row.url)) and its.id == end.id]
    return list({row.id: row for row in (seed, end, *alike)}.values())


def explain(seed: str, end: UrlRow | None) -> str:
    if end is None:
        return f"{seed} was not queued; `shapecrawl status` counts what was left out."
    subject = seed if end.url == seed else f"{seed} leads to {end.url}, which"
    if end.reason in _WALLS:
        return f"{subject} was not fetched: {_WALLS[end.reason]}."
    causes = [end.detail or end.reason.replace("_", " "), _REMEDIES.get(end.state, "")]
    if end.state == "redirected":
        causes.append(f"the last one points to {end.location}")
    why = "; ".join(cause.rstrip(".") for cause in causes if cause)
    return f"{subject} was not fetched: {why or end.state}."
