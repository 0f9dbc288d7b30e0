"""What an image's pages and its own file say of its licence, and whether they agree."""

import re
from typing import Any

from shapecrawl_store.tables import Appearances

# Creative Commons gives each licence a summary and a legal text in many languages.
_SPELLING = re.compile(r"^https?://(www\.)?|/((deed|legalcode)(\.[\w-]+)?)?$")


def licensing_of(seen: Appearances, most: int | None = None, of_file: str | None = None) -> dict[str, Any]:
    """Only the lists are cut to `most`. A page that gives no licence disagrees with one that does."""
    pages: dict[str, str | None] = {**dict.fromkeys(seen.licences), **seen.licensing}
    if of_file:
        # A page's silence says nothing against the file's own word.
        pages = {licence: page for licence, page in pages.items() if licence}
        pages.setdefault(of_file, None)
    # A page without a licence comes first, so that no cut hides it.
    shown = sorted(pages, key=bool)[:most]
    return {
        "licences": [licence for licence in pages if licence][:most],
        "licensing": [{"licence": licence or None, "page": pages[licence] or None} for licence in shown],
        "licence_conflict": len({_SPELLING.sub("", licence) for licence in pages}) > 1,
        "file_licence": of_file,
    }
