"""A URL as it was found, and what finding it does to its row. No I/O."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from shapecrawl_runtime.bus.partitioning import slot_of
from shapecrawl_schemas.urls import Discovery, Kind, Trail
from shapecrawl_store.tables import UrlRow

Standing = tuple[float, ...]
DISCOVERY_FIELDS = tuple(Discovery.model_fields)


@dataclass(slots=True)
class Candidate:
    """A `Discovery` with its URL. Not a model, because every link on every page makes one."""

    url: str
    kind: Kind = "page"
    seed: bool = False
    depth: int = 0
    priority: float = 0
    hops: int = 0
    page: str | None = None
    text: str = ""
    refusal: str = ""
    barren: int = 0
    family: str = ""
    modified_at: float = 0
    changes_every: float = 0
    at: float = 0
    trail: Trail | None = None
    sheet: bool = False
    written: str = ""
    signed_at: float = 0
    linked: bool = False
    imported: bool = False
    worded: str = ""

    @property
    def standing(self) -> Standing:
        """Lower is better in each place. Finding a URL again matters only if one of them falls."""
        return (
            self.depth,
            -self.priority,
            self.refusal != "",
            self.family != "",
            -self.modified_at,
            not self.changes_every,
            not self.linked,
            not self.worded,
            self.trail.detour if self.trail else 0,
        )

    def discovery(self) -> Discovery:
        return Discovery(**{name: getattr(self, name) for name in DISCOVERY_FIELDS})


def new_row(row_id: str, crawl: str, host: str, first: Candidate, now: float, ranked_by: str = "") -> UrlRow:
    found = {name: getattr(first, name) for name in DISCOVERY_FIELDS}
    return UrlRow(
        row_id, crawl, first.url, host, slot_of(host), found_at=now, due=now, ranked_by=ranked_by, **found
    )


def improved(row: UrlRow, candidates: Sequence[Candidate], *, adds_up: bool) -> UrlRow:
    """`adds_up` says that the links' bequests are summed."""
    for found in candidates:
        if found.refusal:
            continue
        if found.depth < row.depth or (found.seed and not row.seed):
            row = replace(row, depth=min(row.depth, found.depth), seed=row.seed or found.seed)
        if found.imported and not row.imported:
            row = replace(row, imported=True)
        if found.worded and found.worded != row.worded:
            row = replace(row, worded=found.worded)
        if found.modified_at > row.modified_at or (found.changes_every and not row.changes_every):
            row = _hinted(row, found)
        if row.state not in ("queued", "skipped"):
            continue
        if found.trail or row.trail:
            row = _with_better_trail(row, found, adds_up)
        if row.queue == "leased":
            continue
        if row.refusal:
            row = replace(row, refusal="", page=found.page, text=found.text, priority=found.priority)
            if row.kind == found.kind == "image":
                row.written, row.linked = found.written, found.linked
        if found.linked and row.kind == "image" and not row.linked:
            row = replace(row, linked=True)
        if row.family and not found.family:
            row = replace(row, family="", barren=0)
        if found.priority > row.priority:
            row = replace(row, priority=found.priority)
        # An image or a sitemap is wanted wherever it lies, even if a link to it was not.
        if (
            row.kind == "page"
            and not (row.seed or row.linked)
            and (found.kind == "image" or (found.kind == "sitemap" and not found.hops))
        ):
            row = replace(row, kind=found.kind, sheet=found.sheet, page=found.page, text=found.text)
            row.written, row.linked = found.written, found.kind == "image"
    return row


def _with_better_trail(row: UrlRow, found: Candidate, adds_up: bool) -> UrlRow:
    old, new = row.trail or Trail(), found.trail or Trail()
    if row.refusal:
        return replace(row, trail=new)
    detour = min(old.detour, new.detour)
    inherited = old.inherited + new.inherited if adds_up else max(old.inherited, new.inherited)
    if found.priority > row.priority and found.trail:
        trail = replace(new, detour=detour, inherited=inherited)
        return replace(row, trail=trail, page=found.page, text=found.text)
    if (detour, inherited) == (old.detour, old.inherited):
        return row
    return replace(row, trail=replace(old, detour=detour, inherited=inherited))


def _hinted(row: UrlRow, found: Candidate) -> UrlRow:
    modified_at = max(found.modified_at, row.modified_at)
    return replace(row, modified_at=modified_at, changes_every=found.changes_every or row.changes_every)


def asks_again(row: UrlRow, candidate: Candidate) -> bool:
    """Whether this is a seed given anew, as opposed to replayed, that has not yet been had."""
    if not candidate.seed or candidate.at <= (row.visited_at or 0):
        return False
    return candidate.hops == 0 if row.state == "redirected" else row.state != "fetched"
