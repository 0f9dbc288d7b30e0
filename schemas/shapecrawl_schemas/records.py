"""Events as Kafka records, by the CloudEvents binding in binary mode."""

import codecs
import json
from collections.abc import Mapping
from dataclasses import dataclass, field

from pydantic import ValidationError

from shapecrawl_schemas.topics import URLS_TODO, E, Topic
from shapecrawl_schemas.urls import UrlEvent

EVENT_HEADER = "ce_event"


class BadRecord(ValueError):
    """A record that does not hold what its topic promises."""


@dataclass(slots=True)
class Record:
    topic: str
    key: bytes | None
    value: bytes | None
    headers: Mapping[str, bytes] = field(default_factory=dict)
    partition: int = 0
    offset: int = -1

    @property
    def size(self) -> int:
        headers = sum(map(len, self.headers)) + sum(map(len, self.headers.values()))
        return len(self.key or b"") + len(self.value or b"") + headers


def encode(topic: Topic[E], key: str, event: E, body: bytes | None = None) -> Record:
    document = event.__pydantic_serializer__.to_json(event, exclude_none=True)
    headers = {
        "ce_specversion": b"1.0",
        "ce_id": event.event_id().encode(),
        "ce_source": b"shapecrawl",
        "ce_type": f"shapecrawl.{topic.name}".encode(),
        "content-type": b"application/octet-stream" if topic.carries_body else b"application/json",
    }
    if isinstance(event, UrlEvent):
        headers["ce_subject"] = event.url.encode()
        headers["ce_crawl"] = event.crawl.encode()
        if event.visit is not None:
            headers["ce_visit"] = b"%d" % event.visit
    if topic.carries_body:
        headers[EVENT_HEADER] = document
    return Record(topic.name, key.encode(), body if topic.carries_body else document, headers)


def decode(topic: Topic[E], record: Record) -> E:
    document = record.headers.get(EVENT_HEADER) if topic.carries_body else record.value
    if not document:
        missing = f"{EVENT_HEADER} header" if topic.carries_body else "value"
        raise BadRecord(f"the record has no {missing}")
    if topic.name == URLS_TODO.name:
        document = _as_object(document)
    try:
        return topic.event.model_validate_json(document)
    except ValidationError as error:
        raise BadRecord(explain(error)) from None


def _as_object(document: bytes) -> bytes:
    """People also write a URL alone: bare, as a JSON string, or as the first line of a file with a BOM."""
    document = document.removeprefix(codecs.BOM_UTF8).strip()
    if document.startswith(b"{"):
        return document
    try:
        url = json.loads(document) if document.startswith(b'"') else document.decode()
    except ValueError:
        raise BadRecord("the value is neither JSON nor a URL in UTF-8") from None
    return json.dumps({"url": url}).encode()


def task_of(record: Record) -> UrlEvent | None:
    """The task that a record is or answers, read from its headers alone."""
    try:
        return UrlEvent(
            url=record.headers["ce_subject"].decode(),
            crawl=record.headers["ce_crawl"].decode(),
            visit=int(record.headers["ce_visit"]),
        )
    except (KeyError, ValueError):
        return None


def explain(error: ValidationError) -> str:
    """The first few faults, without the input, which may be huge or secret."""
    faults = error.errors(include_input=False, include_url=False)[:3]
    return "; ".join(f"{'.'.join(map(str, fault['loc'])) or 'value'}: {fault['msg']}" for fault in faults)
