"""GET /api/v1/audit"""

from pydantic import BaseModel

from shapecrawl_control.access.audit import Entry
from shapecrawl_search.api.context import IsOwner, Served
from shapecrawl_search.api.errors import Refusal
from shapecrawl_search.api.routing import After, CrawlFilter, Limit, cursor_in, cursor_text, router_for
from shapecrawl_search.model.catalogue import newest
from shapecrawl_store.tables.access import AUDIT

router = router_for("audit")


class AuditLog(BaseModel):
    entries: list[Entry]
    next: str | None


@router.get("")
async def list_audit(
    backend: Served, owner: IsOwner, crawl: CrawlFilter = None, after: After = None, limit: Limit = 50
) -> AuditLog:
    """Who asked for which change, through the API or the command. The newest first."""
    if not owner:
        raise Refusal(403, "Only a token that may write sees who changed what.")
    where = {"of_crawl": crawl} if crawl else {}
    rows, further = await newest(backend.store, AUDIT, where, "at", cursor_in(after), limit)
    return AuditLog(entries=[Entry.of(row) for row in rows], next=cursor_text(further))
