"""Mending a response's head before aiohttp parses it, which refuses lengths that browsers accept."""

import re
from functools import partial
from typing import Any

import aiohttp
from aiohttp.client_proto import ResponseHandler
from aiohttp.http import HttpProcessingError

HEAD_BYTES = 256 * 1024
HEAD_LINES = 1000

_END = re.compile(rb"\n\r?\n")
_INTERIM = re.compile(rb"HTTP/\S+ +1")
_LENGTH = re.compile(rb"^content-length:(.*)\n", re.IGNORECASE | re.MULTILINE)
_CHUNKED = re.compile(rb"^transfer-encoding:[ \t]*chunked", re.IGNORECASE | re.MULTILINE)


class Connector(aiohttp.TCPConnector):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._factory = partial(_Handler, loop=self._loop)  # type: ignore[assignment]


class _Handler(ResponseHandler):
    _head: bytearray | None = None
    """What has come of a head that is awaited."""

    def set_response_params(self, **options: Any) -> None:
        self._head = bytearray()
        super().set_response_params(**options)

    def data_received(self, data: bytes) -> None:
        while self._head is not None and data:
            head, searched = self._head, max(len(self._head) - 2, 0)
            head += data
            end = _END.search(head, searched, HEAD_BYTES)
            if end:
                data = bytes(head[end.end() :])
                self._head = bytearray() if _INTERIM.match(head) else None
                super().data_received(_with_one_length(bytes(head[: end.end()])))
            elif len(head) > HEAD_BYTES:
                self.set_exception(HttpProcessingError(message=f"its headers are over {HEAD_BYTES:,} bytes"))
                if self.transport:
                    self.transport.close()
                return
            elif b"HTTP/".startswith(head[:5].lstrip()[:3]):
                return
            else:
                data, self._head = bytes(head), None
        super().data_received(data)


def _with_one_length(head: bytes) -> bytes:
    """RFC 9112, 6.3: equal lengths count as one, and chunks override any. Unequal ones stay an error."""
    lengths = [value.strip() for line in _LENGTH.findall(head) for value in line.split(b",")]
    if lengths and _CHUNKED.search(head):
        return _LENGTH.sub(b"", head)
    if len(lengths) < 2 or len(set(lengths)) > 1:
        return head
    status, _, rest = _LENGTH.sub(b"", head).partition(b"\n")
    return b"%s\nContent-Length: %s\r\n%s" % (status, lengths[0], rest)
