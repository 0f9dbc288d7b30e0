"""Real HTTP servers on loopback, and their own log of what they were asked.

    with Web() as web:
        site = web.site({"/": "<a href=a.png>", "/a.png": png, "/old": redirect("/"), "/docs/": folder})
        crawl(site.url("/"))
        assert not web.repeats() and min(site.gaps()) >= delay

Each connection has a thread, so handlers may sleep, and tests may be synchronous or not.
"""

import contextlib
import hashlib
import itertools
import mimetypes
import select
import selectors
import socket
import ssl
import struct
import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, Self
from urllib.parse import unquote

_LONGEST_SILENCE = 120
TDMREP = "/.well-known/tdmrep.json"


@dataclass
class Reply:
    body: bytes | str = b""
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)
    """Without a Content-Type, the path's extension decides, and failing that it is HTML."""


def redirect(location: str, status: int = 302) -> Reply:
    return Reply(status=status, headers={"Location": location})


@dataclass
class Request:
    """A line of the log. Times are `time.monotonic()`."""

    host: str
    path: str
    """As sent, with the query."""
    headers: dict[str, str]
    """By lower-case name."""
    start: float
    end: float
    """When the last write began. The client cannot have finished earlier, so no gap is under-reported."""
    connection: socket.socket = field(repr=False)
    status: int | None = None
    """Absent if the handler wrote for itself."""

    def send(self, data: bytes) -> None:
        """Write raw bytes, for a handler that misbehaves."""
        now, watch = time.monotonic(), select.poll()
        watch.register(self.connection, 0x2000)  # POLLRDHUP, which only Linux has and others ignore.
        if watch.poll(0):
            raise ConnectionError("the client has hung up, so this write is no part of its request")
        self.end = now
        self.connection.sendall(data)

    def hang(self) -> None:
        """Say nothing until the client gives up."""
        watch = select.poll()
        watch.register(self.connection, select.POLLIN)
        watch.poll(_LONGEST_SILENCE * 1000)

    def reset(self) -> None:
        """End with a TCP reset once the handler returns."""
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


Content = bytes | str | Path | Reply
Route = Content | Callable[[Request], Content | None]
"""A handler that returns None has used the socket itself, and the connection is closed."""


class Site:
    """One host and port. `routes` may be changed while it serves.

    A path is looked up as sent, then decoded and without its query, then under the longest key that ends
    in `/` and holds a folder or that ends in `*`. Files have an ETag and answer 304 to it.
    """

    def __init__(self, routes: Mapping[str, Route], host: str, port: int, tls: ssl.SSLContext | None) -> None:
        self.routes = dict(routes)
        self.host = host
        self.port = port
        self.tls = tls
        self.origin = f"{'https' if tls else 'http'}://{host}:{port}"
        self.log: list[Request] = []
        self.tdmrep_log: list[Request] = []
        """Requests for tdmrep.json, if no route names it. They get a 404, whatever wildcard there is."""

    def url(self, path: str = "/") -> str:
        return self.origin + path

    def paths(self) -> list[str]:
        return [request.path for request in self.log]

    def gaps(self) -> list[float]:
        """Seconds from the end of each request to the start of the next; negative if they overlapped."""
        return _gaps(self.log)

    def answer(self, request: Request) -> Reply | None:
        path = unquote(request.path.partition("?")[0])
        route = self._route(request.path, path)
        content = route(request) if callable(route) else route
        if isinstance(content, Path):
            return _file(content, request)
        return Reply(content) if isinstance(content, bytes | str) else content

    def _route(self, as_sent: str, path: str) -> Route:
        for key in (as_sent, path):
            if key in self.routes:
                return self.routes[key]
        for key, route in sorted(self.routes.items(), key=lambda item: -len(item[0])):
            if key.endswith("*") and path.startswith(key[:-1]):
                return route
            in_folder = isinstance(route, Path) and key.endswith("/") and path.startswith(key)
            if in_folder and ".." not in path.split("/"):
                return route / path.removeprefix(key).lstrip("/")
        return Reply("Not found", 404)


class Web:
    def __init__(self) -> None:
        self.sites: list[Site] = []
        self._hosts = (f"127.0.{1 + n // 250}.{1 + n % 250}" for n in itertools.count(1))
        self._listeners = selectors.DefaultSelector()
        self._connections: set[socket.socket] = set()
        self._faults: list[Exception] = []
        self._closed = False
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def site(
        self,
        routes: Mapping[str, Route] | Path | None = None,
        *,
        host: str | None = None,
        port: int = 0,
        tls: ssl.SSLContext | None = None,
    ) -> Site:
        """Serve routes or a folder, by default on a new address and a free port."""
        host = host or next(self._hosts)
        assert host.startswith("127."), "test servers stay on loopback"
        listener = socket.create_server((host, port), backlog=256)
        routes = {"/": routes} if isinstance(routes, Path) else routes or {}
        site = Site(routes, host, listener.getsockname()[1], tls)
        self.sites.append(site)
        self._listeners.register(listener, selectors.EVENT_READ, site)
        return site

    @property
    def log(self) -> list[Request]:
        return sorted((request for site in self.sites for request in site.log), key=lambda r: r.start)

    def gaps(self) -> dict[str, list[float]]:
        """As `Site.gaps`, for each host over all its ports."""
        by_host: dict[str, list[Request]] = {}
        for request in self.log:
            by_host.setdefault(request.host, []).append(request)
        return {host: _gaps(requests) for host, requests in by_host.items()}

    def repeats(self, *, robots: bool = False) -> dict[str, int]:
        """The URLs that were asked for more than once; robots.txt only if `robots`."""
        counts = Counter(
            site.url(path) for site in self.sites for path in site.paths() if robots or path != "/robots.txt"
        )
        return {url: count for url, count in counts.items() if count > 1}

    def drop_connections(self) -> None:
        """As a server does with connections that have been idle for long."""
        for connection in list(self._connections):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        """Raises what a handler raised."""
        if self._closed:
            return
        self._closed = True
        self._acceptor.join()
        for key in list(self._listeners.get_map().values()):
            key.fileobj.close()
        self._listeners.close()
        self.drop_connections()
        if self._faults:
            raise self._faults[0]

    def _accept(self) -> None:
        while not self._closed:
            for key, _ in self._listeners.select(0.05):
                with contextlib.suppress(OSError):
                    connection, _ = key.fileobj.accept()
                    threading.Thread(target=self._serve, args=(key.data, connection), daemon=True).start()

    def _serve(self, site: Site, connection: socket.socket) -> None:
        try:
            connection.settimeout(_LONGEST_SILENCE)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if site.tls:
                connection = site.tls.wrap_socket(connection, server_side=True)
            self._connections.add(connection)
            with connection.makefile("rb") as stream:
                while request := _read_request(stream, site.host, connection):
                    aside = request.path == TDMREP and TDMREP not in site.routes
                    (site.tdmrep_log if aside else site.log).append(request)
                    reply = Reply("Not found", 404) if aside else site.answer(request)
                    if reply is None:
                        break
                    request.status = reply.status
                    request.send(_render(reply, request.path))
                    if request.headers.get("connection", "").lower() == "close":
                        break
        except OSError:
            pass  # The client left.
        except Exception as error:
            self._faults.append(error)
        finally:
            self._connections.discard(connection)
            connection.close()


def _read_request(stream: BinaryIO, host: str, connection: socket.socket) -> Request | None:
    if not stream.peek(1).startswith(b"G"):  # Only GET; a TLS handshake would be waited on for good.
        return None
    start = time.monotonic()
    path = stream.readline().decode("latin-1").split(" ")[1]
    headers = {}
    while line := stream.readline().decode("latin-1").rstrip("\r\n"):
        name, _, value = line.partition(":")
        headers[name.lower()] = value.strip()
    return Request(host, path, headers, start, start, connection)


def _type_of(path: str) -> str:
    return mimetypes.guess_type(path.partition("?")[0])[0] or "text/html"


def _file(path: Path, request: Request) -> Reply:
    if path.is_dir():
        bare = request.path.partition("?")[0]
        if not bare.endswith("/"):
            return redirect(bare + "/", 301)
        path /= "index.html"
    if not path.is_file():
        return Reply("Not found", 404)
    body = path.read_bytes()
    etag = f'"{hashlib.sha256(body).hexdigest()[:16]}"'
    if request.headers.get("if-none-match") == etag:
        return Reply(status=304, headers={"ETag": etag})
    return Reply(body, headers={"Content-Type": _type_of(path.name), "ETag": etag})


def _render(reply: Reply, path: str) -> bytes:
    body = reply.body.encode() if isinstance(reply.body, str) else reply.body
    headers = {"Content-Type": _type_of(path), "Content-Length": str(len(body))}
    headers |= {name.title(): value for name, value in reply.headers.items()}
    lines = [f"HTTP/1.1 {reply.status} Status", *(f"{name}: {value}" for name, value in headers.items())]
    return "\r\n".join(lines).encode() + b"\r\n\r\n" + body


def _gaps(requests: list[Request]) -> list[float]:
    ordered = sorted(requests, key=lambda request: request.start)
    return [after.start - before.end for before, after in itertools.pairwise(ordered)]
