"""What replaying a dead letter comes to. No I/O."""

from dataclasses import dataclass
from typing import Literal

from shapecrawl.dead_letters.letter import Letter
from shapecrawl_runtime.errors import ShapecrawlError
from shapecrawl_runtime.urls import resolve, seed_url
from shapecrawl_schemas.crawls import Command, CrawlConfig, Visit
from shapecrawl_schemas.urls import Discovery, Task, UrlEvent, UrlStatus
from shapecrawl_store.tables import READY_QUEUES, UrlRow


@dataclass(frozen=True)
class Verdict:
    outcome: Literal["queued", "not_needed", "impossible"]
    explanation: str
    event: Command | UrlStatus | None = None
    """What the indexer is to be sent."""


def url_of(letter: Letter) -> str | None:
    """As the store would have it."""
    about = letter.about
    if isinstance(about, Task) and about.visit is None:
        try:
            return seed_url(about.url)
        except ShapecrawlError:
            return None
    return resolve(about.url) if about else None


def judge(letter: Letter, config: CrawlConfig, row: UrlRow | None, now: float) -> Verdict:
    """`config` and `row` are those of the letter's crawl and URL."""
    about, url, died_at = letter.about, url_of(letter), letter.event.at
    if about is None:
        return Verdict("impossible", "The record names no URL. Mend it and send it again.")
    if about.url.startswith("file:"):
        return Verdict("impossible", "It is an added file. Give it to `shapecrawl add` again.")
    if url is None:
        return Verdict("impossible", "Its URL is no http or https URL. Mend it and send it again.")
    if config.state == "deleted":
        return Verdict("impossible", f"The crawl {config.name} is deleted.")
    if about.revision and config.disowns(about.revision):
        return Verdict("impossible", f"It is from before the crawl {config.name} was deleted.")
    if discovery := _discovery(about):
        if row and (row.seed or not discovery.seed):
            return Verdict("not_needed", "The crawl has the URL already.")
        found = UrlStatus(
            url=url,
            crawl=about.crawl,
            revision=config.revision,
            outcome="discovered",
            at=died_at,
            discovery=discovery,
        )
        return Verdict(
            "queued", f"Offered again as the {'seed' if discovery.seed else 'link'} it was.", found
        )
    if row is None:
        return Verdict("impossible", f"The crawl {config.name} does not have this URL.")
    if (row.visited_at or 0) > died_at if about.visit is None else row.visit > about.visit + 1:
        return Verdict("not_needed", f"It has been asked for since, and is now {row.state}.")
    if row.state == "skipped":
        return Verdict("impossible", "The crawl's settings leave it out: see `shapecrawl why`.")
    if row.queue == "leased" or (row.queue in READY_QUEUES and row.queue != "revisits"):
        return Verdict("not_needed", "It is queued or being fetched.")
    visit = Visit(crawl=row.crawl, url=row.url, number=row.visit)
    return Verdict(
        "queued", "Queued again.", Command(action="requeue", subject=row.host, at=now, visit=visit)
    )


def _discovery(event: UrlEvent) -> Discovery | None:
    """Of a seed or a link that died on its way into the frontier."""
    if isinstance(event, Task) and event.visit is None:
        return Discovery(seed=True, kind=event.kind)
    if isinstance(event, UrlStatus) and event.outcome == "discovered":
        return event.discovery or Discovery()
    return None
