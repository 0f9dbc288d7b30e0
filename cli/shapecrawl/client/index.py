"""`open`, `connect`, and the index that both return."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Self, Unpack

from shapecrawl.client import adding, crawling, exporting, searching
from shapecrawl.client.adding import AddReport
from shapecrawl.client.api import Api
from shapecrawl.client.crawling import CrawlOptions, CrawlReport
from shapecrawl.client.exporting import ExportOptions, ExportReport
from shapecrawl.client.process import ServerProcess
from shapecrawl.client.results import Image, Results
from shapecrawl.client.searching import By, Location, Picture, Points, SearchOptions


def open(folder: Location | None = None, **settings: object) -> "Index":
    """The index in a data folder, which is made if it is missing. By default it is the command's folder.

    A setting is named as its variable: `contact=` is SHAPECRAWL_CONTACT, which it overrides.
    """
    named = folder or os.environ.get("SHAPECRAWL_DATA") or "shapecrawl-data"
    server = ServerProcess(Path(named).expanduser().absolute(), settings)
    return Index(Api(server.url, server.token, server))


def connect(url: str, token: str | None = None) -> "Index":
    """The index of `shapecrawl serve`, or of a cluster's search service."""
    api = Api(url, token)
    try:
        api.json("GET", "jobs")  # So that a wrong address or token shows here.
    except BaseException:
        api.close()
        raise
    return Index(api)


class Index:
    """Its methods wait for their work, may be called from any thread, and raise `ShapecrawlError`."""

    def __init__(self, api: Api) -> None:
        self._api = api

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<shapecrawl.Index {self._api.name}>"

    def close(self) -> None:
        """After `open`, this stores what was fetched and lets go of the folder."""
        self._api.close()

    def crawl(
        self,
        urls: str | Iterable[str] = (),
        *,
        name: str = "default",
        on_progress: Callable[[CrawlReport], object] | None = None,
        **options: Unpack[CrawlOptions],
    ) -> CrawlReport:
        """Crawl until nothing is left to fetch, and the images can be found.

        An interrupt stops the crawl, and the same call resumes it. So does the name alone.
        """
        seeds = [urls] if isinstance(urls, str) else list(urls)
        return crawling.crawl(self._api, name, seeds, options, on_progress)

    def add(self, paths: Location | Iterable[Location]) -> AddReport:
        """Index image files, and the images in folders."""
        several = [paths] if isinstance(paths, str | os.PathLike) else paths
        return adding.add(self._api, [Path(path).expanduser() for path in several])

    def search(
        self,
        text: str = "",
        *,
        image: Picture | None = None,
        sketch: Picture | Sequence[Points] | None = None,
        polygon: Points | Location | None = None,
        by: By = "auto",
        top: int | None = None,
        min_score: float | None = None,
        **options: Unpack[SearchOptions],
    ) -> Results:
        """The best `top` results: by default 10, or with `min_score` all that reach it.

        An image or a sketch is a path, bytes, a PIL image or an earlier result. A sketch may also be strokes.
        """
        question = searching.api_fields({"text": text, "by": by, "min_score": min_score, **options})
        return searching.search(
            self._api, question | searching.example_fields(self._api, image, sketch, polygon), top
        )

    def images(self, *, crawl: str | None = None) -> Iterator[Image]:
        """All images, or those of one crawl, the newest first. They are fetched a page at a time."""
        return searching.images(self._api, crawl)

    def export(
        self,
        path: Location,
        images: Iterable[Image | str] | None = None,
        *,
        format: exporting.Format | None = None,
        **options: Unpack[ExportOptions],
    ) -> ExportReport:
        """Write these results or hashes, or what the options find, or else all images.

        The format goes by the path's extension unless it is named. Nothing appears until the export is whole.
        """
        return exporting.export(self._api, Path(path).expanduser(), images, format, options)
