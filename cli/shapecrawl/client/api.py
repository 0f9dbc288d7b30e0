"""Requests to the API, from any thread. Every failure becomes a `ShapecrawlError`."""

import contextlib
import json
import logging
import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import httpx

from shapecrawl.client.process import ServerProcess
from shapecrawl_runtime.formatting import harmless
from shapecrawl_schemas.errors import ShapecrawlError

_SILENCE_SECONDS = 600
_BUSY_SECONDS = 60
_PAUSE_SECONDS = 0.5
_MOST_LISTED = 10


class Api:
    def __init__(self, url: str, token: str | None, server: ServerProcess | None = None) -> None:
        self.server = server
        token = (token or "").strip()
        if not (token.isascii() and token.isprintable()):
            raise ShapecrawlError("A token has only printable ASCII characters.")
        try:
            base = httpx.URL(url.strip().rstrip("/").removesuffix("/api/v1") + "/api/v1/")
        except httpx.InvalidURL as error:
            raise ShapecrawlError(f"The server's address is not a URL: {error}.") from None
        if base.scheme not in ("http", "https") or not base.host:
            raise ShapecrawlError("Give the server's address as in http://127.0.0.1:8000.")
        self.name = str(server.folder) if server else f"{base.scheme}://{base.netloc.decode()}"
        self._http = httpx.Client(
            base_url=base,
            headers={"Authorization": f"Bearer {token}"} if token else {},
            # A proxy cannot reach our loopback.
            trust_env=base.host not in ("127.0.0.1", "::1", "localhost"),
            # Below the server's, or a request could go out on a connection that it is closing.
            limits=httpx.Limits(keepalive_expiry=2),
        )

    def close(self) -> None:
        self._http.close()
        if self.server:
            self.server.stop()

    def json(self, method: str, path: str, **request: Any) -> Any:
        response = self.send(method, path, **request)
        try:
            return response.json()
        except ValueError:
            raise ShapecrawlError(f"{self.name} does not answer as shapecrawl does.") from None

    def send(self, method: str, path: str, **request: Any) -> httpx.Response:
        with self.stream(method, path, **request) as response:
            response.read()
            return response

    @contextlib.contextmanager
    def stream(
        self,
        method: str,
        path: str,
        *,
        params: Mapping[str, Any] | None = None,
        body: object = None,
        content: bytes | None = None,
        patient: bool = False,
    ) -> Iterator[httpx.Response]:
        """A server that is busy is asked again for a while. A `patient` request waits for any time."""
        timeout = httpx.Timeout(None if patient else _SILENCE_SECONDS, connect=30)
        headers = {}
        if body is not None:
            content, headers = json.dumps(body, default=_plain).encode(), {"Content-Type": "application/json"}
        given = {name: value for name, value in (params or {}).items() if value is not None}
        deadline = time.monotonic() + _BUSY_SECONDS
        while True:
            if self._http.is_closed:
                raise ShapecrawlError(f"The index {self.name} is closed. Use it inside its `with` block.")
            try:
                with self._http.stream(
                    method, path, params=given, content=content, headers=headers, timeout=timeout
                ) as response:
                    if response.is_success:
                        yield response
                        return
                    if response.status_code != 503 or time.monotonic() > deadline:
                        raise Refused(response.status_code, self._cause(response))
            except httpx.HTTPError as error:
                ended = self.server and self.server.last_words()
                raise ShapecrawlError(
                    ended or f"The request to {self.name} failed: {str(error) or type(error).__name__}"
                ) from error
            time.sleep(_PAUSE_SECONDS)

    def _cause(self, response: httpx.Response) -> str:
        response.read()
        try:
            problem = response.json()
            faults = [f"{name}: {fault}" for name, fault in (problem.get("fields") or {}).items()]
            return "\n".join(map(harmless, faults or [problem["detail"]]))
        except (ValueError, LookupError, AttributeError, TypeError):
            moved = response.headers.get("location")
            return (
                f"{self.name} answered {response.status_code}{f', and points to {moved}' if moved else ''}."
            )


class Refused(ShapecrawlError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(status, message)
        self.status = status

    def __str__(self) -> str:
        return str(self.args[1])


def first_few(lines: Sequence[str]) -> list[str]:
    rest = len(lines) - _MOST_LISTED
    return [*map(harmless, lines[:_MOST_LISTED]), *([f"And {rest:,} more like these."] if rest > 0 else [])]


def warn(lines: Iterable[str]) -> None:
    """For what a caller who ignores the returned report must still hear of."""
    for line in lines:
        logging.getLogger("shapecrawl").warning("%s", harmless(line))


def _plain(value: Any) -> object:
    """What notebooks hold in place of JSON's types: arrays, numpy's numbers, dates, paths and sets."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if hasattr(value, "isoformat"):
        return value.isoformat()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Iterable) and not isinstance(value, bytes):
        return list(value)
    raise ShapecrawlError(f"A value of the type {type(value).__name__} cannot be used here.")
