import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from shapecrawl.base import terminal
from shapecrawl.base.command import Command, JsonOption, option

if TYPE_CHECKING:
    from shapecrawl_runtime.settings import Settings

_PAGE = 500


@dataclass(kw_only=True)
class Audit(Command, JsonOption):
    """List who asked for which change, through the API or the command, the newest first."""

    crawl: Annotated[str | None, option("--crawl", "Only the changes of this crawl.", metavar="NAME")] = None
    top: Annotated[int | None, option("--top", "Only the newest so many.", metavar="N", min=1)] = None

    async def run(self, settings: "Settings") -> int:
        from shapecrawl.modes.readers import reading_store
        from shapecrawl_control.access.audit import Entry
        from shapecrawl_search.model.catalogue import newest
        from shapecrawl_store.tables.access import AUDIT

        where, shown, cursor = {"of_crawl": self.crawl} if self.crawl else {}, 0, None
        async with reading_store(settings) as store:
            while shown != self.top:
                limit = min(self.top - shown, _PAGE) if self.top else _PAGE
                rows, cursor = await newest(store, AUDIT, where, "at", cursor, limit)
                for entry in map(Entry.of, rows):
                    if self.json:
                        terminal.show_json(entry.model_dump())
                        continue
                    when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(entry.at))
                    parts = when, f"{entry.who} ({entry.via})", entry.action, entry.subject, entry.detail
                    terminal.show("  ".join(filter(None, parts)))
                shown += len(rows)
                if not cursor:
                    break
        if not shown:
            terminal.note("No change has been logged" + (f" for {self.crawl}." if self.crawl else "."))
        return 0
