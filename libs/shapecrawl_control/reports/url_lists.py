"""The URLs behind each of a crawl's counts, a page at a time.

Each query names a crawl and one state, and walks an index in its order.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, Literal, get_args

from shapecrawl_control.explain_words import as_gone
from shapecrawl_control.progress import read_progress
from shapecrawl_schemas.urls import Kind
from shapecrawl_store.interface import Above, In, NotIn, Store, Where
from shapecrawl_store.tables import URLS, State, UrlRow

Count = Literal[
    "seeds",
    "fetched",
    "matches",
    "images",
    "queued",
    "errors",
    "in_doubt",
    "refused",
    "filtered",
    "failed",
    "gone",
    "skipped",
]

_ANY_KIND = In(get_args(Kind))
_PLAIN = {"placeholder": NotIn([True])}
_IN_DOUBT = {"state": "fetched", "reason": NotIn([""]), **_PLAIN}
# A URL that leads to a placeholder keeps the state of its answer, but is counted as gone or filtered.
_PLACEHOLDERS = [{"state": state, "placeholder": True} for state in ("fetched", "redirected")]


@dataclass(frozen=True)
class Selection:
    crawl: str
    count: Count
    kind: Kind | None = None
    reason: str | None = None

    @property
    def key(self) -> str:
        """The field in whose order an index has them."""
        return "id" if self.count == "seeds" else "url"


async def list_urls(store: Store, selection: Selection, after: str, limit: int) -> list[UrlRow]:
    """In the order of the selection's key, from the one behind `after`."""
    rows: list[UrlRow] = []
    for part in await _parts(store, selection):
        where = {"crawl": selection.crawl, **part, selection.key: Above(after)}
        if selection.kind:
            if selection.kind not in part.get("kind", _ANY_KIND).values:
                continue
            where["kind"] = selection.kind
        rows += await store.find(URLS, where, order=[selection.key], limit=limit)
    return [as_gone(row) for row in sorted(rows, key=attrgetter(selection.key))[:limit]]


async def _parts(store: Store, selection: Selection) -> list[Where]:
    """Those that the tallies show to be empty are left out, since proving that would walk a whole state."""
    if selection.count == "seeds":
        return [{"seed": True, "state": state, "hops": 0} for state in get_args(State)]
    counts = (await read_progress(store, selection.crawl)).counts
    parts: list[Where] = []
    for part in _conditions(selection.count):
        if part.get("placeholder") is True:
            needed = selection.reason in (None, "placeholder") and _any(counts, ":placeholder")
        else:
            needed = part is not _IN_DOUBT or _any(counts, ":fetched:")
            part = {**part, "reason": selection.reason} if selection.reason else part
        if needed:
            parts.append({**part, "unshown": NotIn([True])})
    return parts


def _any(names: Iterable[str], text: str) -> bool:
    return any(text in name for name in names)


def _conditions(count: Count) -> Sequence[dict[str, Any]]:
    """They follow the indexer's counters."""
    gone = [{**part, "hops": 0} for part in _PLACEHOLDERS]
    match count:
        case "fetched":
            return [{"state": "fetched", "kind": In(["page"]), **_PLAIN}]
        case "images":
            return [{"state": "fetched", "kind": In(["image"]), **_PLAIN}]
        case "matches":
            return [{"state": state, "matches": True} for state in ("fetched", "refused", "failed", "gone")]
        case "in_doubt":
            return [_IN_DOUBT]
        case "errors":
            missing = {"state": "gone", "kind": In(["page", "image"]), **_PLAIN}
            return [{"state": "failed", **_PLAIN}, missing, *gone, _IN_DOUBT]
        case "gone":
            return [{"state": "gone", **_PLAIN}, *gone]
        case "filtered":
            return [{"state": "filtered", **_PLAIN}, *({**part, "hops": Above(0)} for part in _PLACEHOLDERS)]
        case _:
            return [{"state": count, **_PLAIN}]
