"""A dead letter with the record that it is about, and what replaying it would do. No I/O."""

import contextlib
import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from shapecrawl_schemas.crawls import Command, CrawlConfig, Visit
from shapecrawl_schemas.dead_letters import DeadLetter
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_schemas.records import BadRecord, Record, decode
from shapecrawl_schemas.topics import TOPICS
from shapecrawl_schemas.urls import Discovery, Task, UrlEvent, UrlStatus
from shapecrawl_store.tables import READY_QUEUES, UrlRow
from shapecrawl_web.urls import resolve, seed_url


@dataclass(frozen=True)
class Letter:
    event: DeadLetter
    key: str
    value: bytes

    @cached_property
    def id(self) -> str:
        # With the time, since the embedded bus counts its offsets from 0 at each start.
        return hashlib.blake2b(f"{self.event.event_id()} {self.event.at}".encode(), digest_size=6).hexdigest()

    @cached_property
    def about(self) -> UrlEvent | None:
        """The original event if it can be read and is about a URL, else what its headers tell."""
        headers = self.event.headers
        topic = TOPICS.get(self.event.topic)
        if topic:
            raw = {name: text.encode(errors="replace") for name, text in headers.items()}
            with contextlib.suppress(BadRecord):
                event = decode(topic, Record(topic.name, None, self.value, raw))
                if isinstance(event, Command):
                    return event.seed
                return event if isinstance(event, UrlEvent) else None
        names = {"url": "ce_subject", "crawl": "ce_crawl", "visit": "ce_visit"}
        try:
            return UrlEvent.model_validate({to: headers[of] for to, of in names.items() if of in headers})
        except ValueError:
            return None

    def document(self) -> dict[str, Any]:
        """All but the headers and the value, which may be large."""
        return {
            "id": self.id,
            **self.event.model_dump(exclude={"headers"}),
            "url": self.about and self.about.url,
            "crawl": self.about and self.about.crawl,
            "key": self.key,
            "size": len(self.value),
        }


def key_text(record: Record) -> str:
    return (record.key or b"").decode(errors="backslashreplace")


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
    discovery = _discovery(about)
    if discovery:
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
