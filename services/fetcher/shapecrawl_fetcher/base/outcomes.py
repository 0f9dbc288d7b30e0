"""The ways in which a task ends without a body to pass on."""

from dataclasses import dataclass

from shapecrawl_schemas.fetch_reasons import FetchReason
from shapecrawl_schemas.urls import Outcome


@dataclass
class FetchOutcome(Exception):
    """Becomes the task's record on `urls.status`. The fields are those of `UrlStatus`."""

    outcome: Outcome
    reason: FetchReason = ""
    detail: str = ""
    retry: bool = False
    location: str | None = None
    wait: float | None = None
    """Seconds from now during which the host must not be asked."""
    ask_again: bool = False


class StaleConnection(FetchOutcome):
    """The server had closed a kept-alive connection, which says nothing about the URL."""


class AddressBusy(Exception):
    """The host's address has all the requests that it may have at once. Nothing was sent."""
