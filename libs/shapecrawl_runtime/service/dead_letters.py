"""Giving up on a record without losing it, and without leaving its task open."""

import json
import time
from dataclasses import replace

from shapecrawl_schemas.dead_letters import DeadLetter
from shapecrawl_schemas.records import Record, encode, task_of
from shapecrawl_schemas.topics import DEAD_LETTERS, URLS_STATUS
from shapecrawl_schemas.urls import UrlStatus
from shapecrawl_web.urls import host_of, resolve

_FAILURE_SOURCE = b"shapecrawl/dead-letters"
_HEADER_BYTES = 24 * 1024


def give_up(record: Record, service: str, reason: str, detail: str, max_value_bytes: int) -> list[Record]:
    """The dead letter, and the failure of the record's task if it names one."""
    detail = detail[:1000].encode(errors="replace").decode()
    value, headers = record.value, _headers_that_fit(record)
    if len(value or b"") > max_value_bytes or len(headers) < len(record.headers):
        value = (value or b"")[:max_value_bytes]
        detail += " (too large to copy whole: see the original at its offset)"
    letter = DeadLetter(
        topic=record.topic,
        partition=record.partition,
        offset=record.offset,
        service=service,
        reason=reason,
        detail=detail,
        at=time.time(),
        headers=headers,
    )
    records = [replace(encode(DEAD_LETTERS, "", letter, value), key=record.key and record.key[:8192])]
    task = task_of(record)
    # A failure that itself failed must not produce another.
    if task and resolve(task.url) == task.url and record.headers.get("ce_source") != _FAILURE_SOURCE:
        status = UrlStatus(**task.reference(), outcome="failed", at=letter.at, reason=reason, detail=detail)
        failure = encode(URLS_STATUS, host_of(task.url), status)
        records.append(replace(failure, headers={**failure.headers, "ce_source": _FAILURE_SOURCE}))
    return records


def _headers_that_fit(record: Record) -> dict[str, str]:
    kept, bytes_left = {}, _HEADER_BYTES
    for name, value in record.headers.items():
        text = value.decode(errors="backslashreplace")
        size = len(json.dumps({name: text}))
        if size <= bytes_left:
            kept[name] = text
            bytes_left -= size
    return kept
