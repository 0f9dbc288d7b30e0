"""The Python interface. It is a client of the API, and `open` starts a server for it alone.

So there is one implementation for a folder and for a server, and the services' event loop, signal handlers,
logging and native libraries stay out of the caller's process.
"""

from shapecrawl.client.adding import AddReport
from shapecrawl.client.crawling import CrawlReport
from shapecrawl.client.exporting import ExportReport
from shapecrawl.client.index import Index, connect, open
from shapecrawl.client.results import Image, Result, Results, Shape
from shapecrawl_schemas.errors import ShapecrawlError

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
