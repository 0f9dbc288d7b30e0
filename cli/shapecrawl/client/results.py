"""Images and the results of a search."""

import contextlib
import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, Self, SupportsIndex, overload
from urllib.parse import unquote, urlsplit

from shapecrawl.client.api import Api
from shapecrawl.client.grid import Cell, grid
from shapecrawl_schemas.errors import ShapecrawlError

Point = tuple[float, float]

MOST_SHOWN = 100
_AT_ONCE = 4


@dataclass(frozen=True)
class Shape:
    """An outline, in pixels of the upright full-size image."""

    polygon: list[Point] = field(repr=False)
    holes: list[list[Point]] = field(repr=False)
    confidence: float
    method: str


class _Files:
    """An image's files. A copy, or one that was pickled, keeps the thumbnail but not the connection."""

    def __init__(self, api: Api | None, thumbnail: bytes | None = None) -> None:
        self.api = api
        self.thumbnail = thumbnail

    def __reduce__(self) -> tuple[Any, ...]:
        return _Files, (None, self.thumbnail)

    def get(self, sha256: str, kind: str) -> bytes:
        if self.api is None:
            raise ShapecrawlError("This is a copy of a result, which cannot reach its index. Search again.")
        return self.api.send("GET", f"images/{sha256}/{kind}").content


@dataclass(frozen=True, kw_only=True)
class Image:
    sha256: str
    width: int = field(compare=False)
    height: int = field(compare=False)
    format: str = field(compare=False)
    text: str = field(compare=False)
    """The words that go with it, such as its caption."""
    urls: list[str] = field(compare=False)
    pages: list[str] = field(compare=False, repr=False)
    licences: list[str] = field(compare=False, repr=False)
    shapes: list[Shape] = field(compare=False, repr=False)
    """The main one first."""
    _files: _Files = field(compare=False, repr=False)

    @classmethod
    def _of(cls, document: Mapping[str, Any], api: Api) -> Self:
        """From the API's fields of the same names."""
        shapes = [
            Shape(_ring(one["polygon"]), list(map(_ring, one["holes"])), one["confidence"], one["method"])
            for one in document["shapes"]
        ]
        values = {**document, "shapes": shapes, "_files": _Files(api)}
        return cls(**{one.name: values[one.name] for one in dataclasses.fields(cls)})

    def thumbnail(self) -> bytes:
        """A small JPEG file."""
        if self._files.thumbnail is None:
            self._files.thumbnail = self._files.get(self.sha256, "thumbnail")
        return self._files.thumbnail

    def file(self) -> bytes:
        """The image's own file. The index must still be open."""
        return self._files.get(self.sha256, "original")

    def _heading(self) -> str:
        return f"{self.width} x {self.height}"

    def _repr_html_(self) -> str:
        return _shown([self], [])


@dataclass(frozen=True, kw_only=True)
class Result(Image):
    score: float = field(compare=False)
    copies: list[str] = field(compare=False, repr=False)
    """The hashes of the same picture in other sizes and formats."""

    def _heading(self) -> str:
        return f"{self.score:.3f}"


class Results(list[Result]):
    """A list, the best first, that a notebook shows as a grid."""

    def __init__(self, results: Iterable[Result] = (), notices: Sequence[str] = ()) -> None:
        super().__init__(results)
        self.notices = list(notices)
        """Why the results are fewer or poorer than they could be."""

    @overload
    def __getitem__(self, at: SupportsIndex) -> Result: ...

    @overload
    def __getitem__(self, at: slice) -> "Results": ...

    def __getitem__(self, at: SupportsIndex | slice) -> "Result | Results":
        if isinstance(at, slice):
            return Results(super().__getitem__(at), self.notices)
        return super().__getitem__(at)

    def _repr_html_(self) -> str:
        return _shown(self, self.notices if self else ["Nothing was found.", *self.notices])


def load_thumbnails(images: Sequence[Image]) -> None:
    """Those that a grid shows. One that cannot be had leaves its cell empty."""

    def load(image: Image) -> None:
        with contextlib.suppress(ShapecrawlError):
            image.thumbnail()

    with ThreadPoolExecutor(_AT_ONCE) as threads:
        list(threads.map(load, images[:MOST_SHOWN]))


def _shown(images: Sequence[Image], remarks: Sequence[str]) -> str:
    load_thumbnails(images)
    cells = [
        Cell(one._files.thumbnail, one._heading(), one.text or _name(one), "".join(one.pages[:1]))
        for one in images[:MOST_SHOWN]
    ]
    if len(images) > MOST_SHOWN:
        remarks = [f"These are the first {MOST_SHOWN} of {len(images):,}. A slice shows others.", *remarks]
    if not all(cell.thumbnail for cell in cells):
        remarks = ["Some thumbnails could not be fetched. The index may be closed.", *remarks]
    return grid(cells, remarks)


def _name(image: Image) -> str:
    return unquote(urlsplit("".join(image.urls[:1])).path.rpartition("/")[2])


def _ring(points: Iterable[Sequence[float]]) -> list[Point]:
    return [(x, y) for x, y in points]
