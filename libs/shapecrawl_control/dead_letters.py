"""A dead letter with the record that it is about, and what replaying it would do. No I/O."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from shapecrawl_schemas.base import Event
from shapecrawl_schemas.crawls import Command, CrawlConfig, Visit
from shapecrawl_schemas.dead_letters import DeadLetter
from shapecrawl_schemas.detections import ANY_FACE_DETECTOR
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_schemas.jobs import JobEvent
from shapecrawl_schemas.records import BadRecord, Record, decode
from shapecrawl_schemas.topics import IMAGES_ENRICHED, IMAGES_TODO, TOPICS
from shapecrawl_schemas.urls import Discovery, Task, UrlEvent, UrlStatus
from shapecrawl_store.tables import READY_QUEUES, JobRow, UrlRow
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
        event, headers = self._original, self.event.headers
        if isinstance(event, Command):
            return event.seed
        if event or self.is_of_job:
            return event if isinstance(event, UrlEvent) else None
        names = {"url": "ce_subject", "crawl": "ce_crawl", "visit": "ce_visit"}
        try:
            return UrlEvent.model_validate({to: headers[of] for to, of in names.items() if of in headers})
        except ValueError:
            return None

    @property
    def is_of_job(self) -> bool:
        return self.event.topic in (IMAGES_TODO.name, IMAGES_ENRICHED.name)

    @property
    def job(self) -> JobEvent | None:
        """The work on a stored image that it is about, if that can be read."""
        return self._original if isinstance(self._original, JobEvent) else None

    @property
    def subject(self) -> str:
        """Its URL or its job, for a person to read."""
        if self.job:
            return f"{self.job.job} of {self.job.sha256}"
        return self.about.url if self.about else ""

    @cached_property
    def _original(self) -> Event | None:
        topic = TOPICS.get(self.event.topic)
        if topic is None:
            return None
        raw = {name: text.encode(errors="replace") for name, text in self.event.headers.items()}
        try:
            event: Event = decode(topic, Record(topic.name, None, self.value, raw))
        except BadRecord:
            return None
        return event

    def document(self) -> dict[str, Any]:
        """All but the headers and the value, which may be large."""
        return {
            "id": self.id,
            **self.event.model_dump(exclude={"headers"}),
            "url": self.about and self.about.url,
            "crawl": self.about and self.about.crawl,
            "job": self.job and self.job.job,
            "image": self.job and self.job.sha256,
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


def judge_job(letter: Letter, row: JobRow | None) -> Verdict:
    """`row` is that of the letter's job. The store remembers a job, so its record is never sent again."""
    if letter.job is None:
        return Verdict("not_needed", "It cannot be read. A job that lacks its result is handed out again.")
    if row is None:
        return Verdict("not_needed", "The job has been done since, or its image has gone.")
    if row.state != "failed":
        return Verdict("not_needed", "The job is handed out again by itself.")
    options = {
        "embedding": "--embeddings",
        "subject": "--embeddings" if row.version == "fine" else f"--outlines {row.version}",
        "outlines": f"--outlines {row.version}",
        "detectors": " ".join(
            "--faces" if name == ANY_FACE_DETECTOR else f"--detector {name}" for name in row.version.split()
        ),
    }
    return Verdict(
        "impossible", f"The job has failed. `shapecrawl reprocess {options[row.job]}` tries again."
    )


def _discovery(event: UrlEvent) -> Discovery | None:
    """Of a seed or a link that died on its way into the frontier."""
    if isinstance(event, Task) and event.visit is None:
        return Discovery(seed=True, kind=event.kind)
    if isinstance(event, UrlStatus) and event.outcome == "discovered":
        return event.discovery or Discovery()
    return None
