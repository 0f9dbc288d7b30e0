"""Following one task through the services' logs. Its id comes from headers that all its records carry."""

import hashlib
import json
import logging
from collections.abc import Iterable, Sequence

from shapecrawl_runtime.telemetry import metrics
from shapecrawl_runtime.telemetry.logs import log
from shapecrawl_schemas.records import Record
from shapecrawl_schemas.topics import URLS_STATUS

_NAMING_HEADERS = ("ce_crawl", "ce_subject", "ce_visit")


def task_id(record: Record) -> str | None:
    """None for a record that is no task and answers none: a link, a seed or a command."""
    if "ce_visit" not in record.headers:
        return None
    name = b"\n".join(record.headers.get(header, b"") for header in _NAMING_HEADERS)
    return hashlib.sha256(name).hexdigest()[:16]


def trace(step: str, records: Iterable[Record]) -> None:
    if not logging.root.isEnabledFor(logging.DEBUG):
        return
    for record in records:
        task = task_id(record)
        if task:
            crawl, url, visit = (
                record.headers.get(header, b"").decode(errors="replace") for header in _NAMING_HEADERS
            )
            fields = {"crawl": crawl, "url": url, "visit": visit, "topic": record.topic}
            if step == "published" and record.topic == URLS_STATUS.name:
                fields |= _outcome(record)
            log.debug(step, task=task, stage=metrics.STAGE.get(), **fields)


def note_published(records: Sequence[Record]) -> None:
    stage = metrics.STAGE.get()
    for record in records:
        metrics.records_out(stage, record.topic).inc()
    trace("published", records)


def _outcome(record: Record) -> dict[str, str]:
    try:
        status = json.loads(record.value or b"")
        return {name: status[name] for name in ("outcome", "reason", "detail") if status.get(name)}
    except (ValueError, AttributeError):  # A replayed dead letter may hold anything.
        return {}
