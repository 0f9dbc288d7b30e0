"""Noticing that a host has begun to turn us away. No I/O."""

from shapecrawl_schemas.fetch_reasons import FetchReason
from shapecrawl_schemas.urls import Kind

_CHALLENGES = 5
_FORBIDDEN_PAGES = 10


class Refusals:
    """A host's challenges and forbidden pages in a row. In a mixed run, each counts by its share."""

    def __init__(self) -> None:
        self._weight = 0

    def ends_in_block(self, kind: Kind, reason: FetchReason, status: int | None) -> bool:
        """Note one visit. After a block the count starts anew."""
        if reason == "challenge":
            self._weight += _FORBIDDEN_PAGES
        elif status == 403:
            # Images are often forbidden for a reason of their own, such as an expired signature.
            self._weight += _CHALLENGES if kind == "page" else 0
        elif status is not None:
            self._weight = 0
        if self._weight < _CHALLENGES * _FORBIDDEN_PAGES:
            return False
        self._weight = 0
        return True
