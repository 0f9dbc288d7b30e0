"""A dead letter together with the record that it is about."""

import contextlib
import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from shapecrawl_schemas.crawls import Command
from shapecrawl_schemas.dead_letters import DeadLetter
from shapecrawl_schemas.records import BadRecord, Record, decode
from shapecrawl_schemas.topics import TOPICS
from shapecrawl_schemas.urls import UrlEvent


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
        if topic := TOPICS.get(self.event.topic):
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
