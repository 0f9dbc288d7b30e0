"""Crawl the web, search its images and export them.

    with shapecrawl.open("shapecrawl-data") as index:
        index.crawl("https://example.org/", max_pages=50)
        index.export("stars.zip", index.search(text="star"))

This package also holds the command. Each of its starts imports this file, so the names load on first use.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from shapecrawl.client import (
        AddReport,
        CrawlReport,
        ExportReport,
        Image,
        Index,
        Result,
        Results,
        Shape,
        ShapecrawlError,
        connect,
        open,
    )

__all__ = [
    "AddReport",
    "CrawlReport",
    "ExportReport",
    "Image",
    "Index",
    "Result",
    "Results",
    "Shape",
    "ShapecrawlError",
    "connect",
    "open",
]

if not TYPE_CHECKING:  # Or a type checker would accept any name.

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module("shapecrawl.client"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
