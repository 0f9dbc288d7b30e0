"""Requests to the search service that SHAPECRAWL_SEARCH_URL names. The token goes nowhere else."""

import contextlib
from collections.abc import Iterator
from typing import Any

import httpx

from shapecrawl_runtime.errors import Unavailable
from shapecrawl_runtime.formatting import harmless
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.errors import ShapecrawlError

_TIMEOUT = httpx.Timeout(120, connect=10)


class Connection:
    def __init__(self, settings: Settings) -> None:
        assert settings.search_url
        self.name = f"The search service at {settings.search_url}"
        token = settings.token
        self._http = httpx.Client(
            base_url=f"{settings.search_url.rstrip('/').removesuffix('/api/v1')}/api/v1/indexes/",
            headers={"Authorization": f"Bearer {token.get_secret_value()}"} if token else {},
            timeout=_TIMEOUT,
            # Without TLS, the environment's proxy would read the token.
            trust_env=settings.search_url.startswith("https:"),
            # Below the server's, or a request could go out on a connection that it is closing.
            limits=httpx.Limits(keepalive_expiry=2),
        )

    def json(self, method: str, path: str, body: object = None) -> Any:
        with self.stream(method, path, body) as response:
            response.read()
            try:
                return response.json()
            except ValueError:
                raise ShapecrawlError(f"{self.name} does not answer as shapecrawl does.") from None

    @contextlib.contextmanager
    def stream(self, method: str, path: str, body: object = None) -> Iterator[httpx.Response]:
        """Raises `Unavailable` only if the service is there, and busy."""
        try:
            with self._http.stream(method, path, json=body) as response:
                if not response.is_success:
                    raise self._refusal(response)
                yield response
        except httpx.HTTPError as error:
            raise ShapecrawlError(
                f"{self.name} cannot be reached ({str(error) or type(error).__name__}). "
                "Start it, or correct or unset SHAPECRAWL_SEARCH_URL."
            ) from error

    def close(self) -> None:
        self._http.close()

    def _refusal(self, response: httpx.Response) -> ShapecrawlError:
        response.read()
        status = response.status_code
        if status in (401, 403):
            return ShapecrawlError(
                f"{self.name} answered {status}. Set SHAPECRAWL_TOKEN to a token of it for all crawls."
            )
        try:
            cause = harmless(str(response.json()["detail"]))
        except (ValueError, LookupError, TypeError):
            cause = ""
        if status == 422 and cause:
            return ShapecrawlError(cause)
        if status == 503:
            return Unavailable(f"{self.name} is not ready. {cause}".strip())
        return ShapecrawlError(
            f"{self.name} answered {status}. Check SHAPECRAWL_SEARCH_URL, and that it runs this release."
        )
