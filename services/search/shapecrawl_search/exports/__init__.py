"""The store's records in the formats of other tools, a batch at a time.

    export = Export(store, ExportRequest("images", filters, "red fox"), indexes)
    download = await start_download(export, format_named("csv"))
    async for chunk in download.chunks: ...

`start_download` raises `ShapecrawlError` for all that can be known before the first byte.
"""

from shapecrawl_search.exports.documents import Records
from shapecrawl_search.exports.formats import FORMATS, Download, format_named, start_download
from shapecrawl_search.exports.interface import Format
from shapecrawl_search.exports.request import ExportRequest
from shapecrawl_search.exports.source import Export

__all__ = [
    "FORMATS",
    "Download",
    "Export",
    "ExportRequest",
    "Format",
    "Records",
    "format_named",
    "start_download",
]
