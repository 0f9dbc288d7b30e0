"""Events as WARC 1.1 records, each a gzip member of its own. No I/O.

An event holds a decoded body and a few facts of its response, and not the bytes that crossed the network.
A `response` record would claim those, so the body is a `resource` record, and the facts are `metadata`.
"""

import io
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from importlib.metadata import version
from urllib.parse import quote

from warcio.warcwriter import BufferWARCWriter

from shapecrawl_schemas.images import FoundImage
from shapecrawl_schemas.pages import RawPage

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")
_NOT_IN_A_URI = re.compile(r"[^!-~]|[<>]")
_SPECIFICATION = "https://iipc.github.io/warc-specifications/specifications/warc-format/warc-1.1/"


def warcinfo(file_name: str, contact: str) -> bytes:
    writer = BufferWARCWriter(warc_version="1.1")
    fields = {
        "software": f"shapecrawl/{version('shapecrawl')}",
        "format": "WARC File Format 1.1",
        "conformsTo": _SPECIFICATION,
        "operator": contact,
        "description": "Bodies without transfer or content encoding. HTTP messages were not recorded.",
    }
    writer.write_record(writer.create_warcinfo_record(file_name, fields))
    return bytes(writer.get_contents())


def capture(event: RawPage | FoundImage, body: bytes) -> bytes:
    writer, fetch = BufferWARCWriter(warc_version="1.1"), event.fetch
    url = _NOT_IN_A_URI.sub(lambda found: quote(found[0]), event.url)
    date = {"WARC-Date": f"{datetime.fromtimestamp(fetch.at, UTC):%Y-%m-%dT%H:%M:%S.%fZ}"}
    resource = writer.create_warc_record(
        url, "resource", io.BytesIO(body), len(body), _media_type(event), warc_headers_dict=date
    )
    writer.write_record(resource)
    facts = _fields(
        {
            "via": event.page if isinstance(event, FoundImage) else None,
            "fetchTimeMs": None if event.visit is None else round(fetch.seconds * 1000),
            "http-status": fetch.http_status,
            "http-etag": fetch.etag,
            "http-last-modified": fetch.last_modified,
            "robots-directives": ", ".join(fetch.directives or ()) or None,
            "shapecrawl-rendering": None if fetch.rendering == "scripted" else fetch.rendering,
            "shapecrawl-crawl": None if event.visit is None else event.crawl,
            "shapecrawl-event-id": event.event_id(),
        }
    )
    link = {"WARC-Concurrent-To": resource.rec_headers.get_header("WARC-Record-ID")}
    metadata = writer.create_warc_record(
        url, "metadata", io.BytesIO(facts), len(facts), warc_headers_dict=date | link
    )
    # warcio gives it one, but the standard allows none on a record without a payload.
    metadata.rec_headers.remove_header("WARC-Payload-Digest")
    writer.NO_PAYLOAD_DIGEST_TYPES = ("metadata",)
    writer.write_record(metadata)
    return bytes(writer.get_contents())


def _media_type(event: RawPage | FoundImage) -> str:
    served = _one_line(event.fetch.content_type)
    if served:
        return served
    if isinstance(event, FoundImage):
        return _one_line("image/svg+xml" if event.format == "svg" else f"image/{event.format}")
    return "text/html" if event.kind == "page" else "application/octet-stream"


def _fields(values: Mapping[str, object]) -> bytes:
    lines = (f"{name}: {_one_line(str(value))}\r\n" for name, value in values.items() if value is not None)
    return "".join(lines).encode()


def _one_line(text: str) -> str:
    return _CONTROL.sub(" ", text).strip()
