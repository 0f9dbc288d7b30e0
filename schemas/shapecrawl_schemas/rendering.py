"""Pages on their way to a browser, and what the browser asks for."""

from pydantic import Field

from shapecrawl_schemas.base import Event, Timestamp
from shapecrawl_schemas.pages import RawPage
from shapecrawl_schemas.urls import Resource, UrlEvent


class UnrenderedPage(RawPage):
    """A fetched page whose scripts are to be run. The record's value is the body."""

    expires: Timestamp | None = None
    """If no browser has begun with it by then, its task is handed back."""


class ResourceRequest(UrlEvent):
    """A script, a sheet, a frame or data that a page asks for. It is no visit, and is not stored."""

    resource: Resource
    expires: Timestamp

    def identity(self) -> tuple[object, ...]:
        return (self.resource.id,)


class ResourceReply(Event):
    """The answer to one request. The record's value is the body."""

    id: str
    http_status: int | None = Field(default=None, ge=0, le=999)
    """Absent if there is no answer to give to the page."""
    headers: dict[str, str] = Field(default_factory=dict)
    """Those that a browser needs, with names in lower case."""
    reason: str = ""
    """A short fixed word for what went wrong, as on `urls.status`."""
    detail: str = ""
    retry: bool = False
    """The failure may pass."""
    not_before: Timestamp | None = None
    """No request was made, since it is not yet the host's turn. Ask again then."""

    def identity(self) -> tuple[object, ...]:
        return (self.id,)
