"""One server for all of 127.0.0.0/8 (Linux), which takes little CPU from what is measured."""

import asyncio
import mimetypes
import socket
import threading
import time
from collections.abc import Callable
from typing import NamedTuple, Self

import uvloop

Answer = Callable[[str, str], bytes | None]
"""From an origin and a path to a body, or None if there is none."""


class Hit(NamedTuple):
    at: float
    """When the request arrived. The answer is written at once."""
    host: str
    path: str


def host_name(number: int) -> str:
    return f"127.1.{number // 250}.{1 + number % 250}"


class LoopbackWeb:
    def __init__(self, answer: Answer) -> None:
        self.answer = answer
        self.log: list[Hit] = []
        self._listener = socket.socket()
        # Any address, but only on the loopback device.
        self._listener.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
        self._listener.bind(("", 0))
        self._listener.listen(4096)
        self.port = self._listener.getsockname()[1]
        self._loop = uvloop.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def origin(self, number: int) -> str:
        return f"http://{host_name(number)}:{self.port}"

    def __enter__(self) -> Self:
        serving = self._loop.create_server(lambda: _Connection(self), sock=self._listener, backlog=4096)
        self._server = self._loop.run_until_complete(serving)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._loop.call_soon_threadsafe(self._server.close)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()


class _Connection(asyncio.Protocol):
    def __init__(self, web: LoopbackWeb) -> None:
        self._web = web
        self._unread = b""

    def connection_made(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._host = transport.get_extra_info("sockname")[0]

    def data_received(self, data: bytes) -> None:
        *requests, self._unread = (self._unread + data).split(b"\r\n\r\n")
        for request in requests:
            path = request.split(b" ", 2)[1].decode()
            self._web.log.append(Hit(time.time(), self._host, path))
            body = self._web.answer(f"http://{self._host}:{self._web.port}", path)
            status, kind = "404 Not Found" if body is None else "200 OK", mimetypes.guess_type(path)[0]
            head = f"HTTP/1.1 {status}\r\nContent-Type: {kind or 'text/html'}"
            head += f"\r\nContent-Length: {len(body or b'')}"
            self._transport.write(head.encode() + b"\r\n\r\n" + (body or b""))
            if b"connection: close" in request.lower():
                self._transport.close()
