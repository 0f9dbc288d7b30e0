"""A zip of the pictures under their own names, with a listing of their sources and licences."""

import contextlib
import io
import re
import time
import unicodedata
import zipfile
from collections.abc import AsyncIterator, Iterator
from typing import Any

from shapecrawl_search.exports.csv import LEFT_OUT, Listing, listing_omissions
from shapecrawl_search.exports.interface import Format, SingleFile
from shapecrawl_search.exports.source import Export, Sample
from shapecrawl_vision.files.header import format_name

_SOURCES = {
    "file": "text",
    "score": "number",
    "url": "text",
    "page": "text",
    "licences": "text",
    "licence_conflict": "flag",
    "text": "text",
    "width": "integer",
    "height": "integer",
    "first_seen": "time",
    "sha256": "text",
}
# Windows takes these for devices, whatever follows a dot.
_DEVICE = re.compile(r"(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(\.|$)", re.IGNORECASE)
# Explorer extracts no path of more than 260 characters, the folder's included.
_LONGEST_STEM = 120


class _Outlet(io.BytesIO):
    """Holds what was written until it is taken.

    Since zipfile can seek in it, each member's size goes into its header, which readers of streams need.
    """

    _taken = 0

    def tell(self) -> int:
        return self._taken + super().tell()

    def seek(self, position: int, whence: int = io.SEEK_SET) -> int:
        assert whence == io.SEEK_SET
        return self._taken + super().seek(position - self._taken)

    def take(self) -> bytes:
        data = self.getvalue()
        self._taken += len(data)
        super().seek(0)
        self.truncate()
        return data


class _Names:
    """No two are the same on a file system that ignores case and how accents are composed."""

    def __init__(self) -> None:
        self._uses: dict[str, int] = {}

    def of(self, sample: Sample) -> str:
        stem, _, ending = unicodedata.normalize("NFC", sample.name).rpartition(".")
        if format_name(ending) != format_name(sample.file.extension):
            ending = sample.file.extension
        stem = (stem[:_LONGEST_STEM].strip(" .") or sample.key) + sample.part
        stem = f"_{stem}" if _DEVICE.match(stem) else stem
        name = wanted = f"{stem}.{ending}"
        while _folded(name) in self._uses:
            self._uses[_folded(wanted)] += 1
            name = f"{stem} ({self._uses[_folded(wanted)]}).{ending}"
        self._uses[_folded(name)] = 1
        return name


def _folded(name: str) -> str:
    return name.upper().casefold()


async def _stream(export: Export) -> AsyncIterator[bytes]:
    outlet, names = _Outlet(), _Names()
    with (
        Listing(_SOURCES) as sources,
        listing_omissions(export) as left_out,
        zipfile.ZipFile(outlet, "w") as archive,
    ):
        async with contextlib.aclosing(export.samples("original")) as samples:
            async for sample in samples:
                name = names.of(sample)
                archive.writestr(_member(name), sample.file.data)
                sources.add(_source(name, sample))
                yield outlet.take()
        _add(archive, "sources.csv", sources.chunks())
        if left_out.rows:
            _add(archive, LEFT_OUT, left_out.chunks())
    yield outlet.take()


def _source(name: str, sample: Sample) -> dict[str, Any]:
    document = sample.document
    licensed = (one["page"] for one in document["licensing"] if one["licence"] and one["page"])
    return document | {
        "file": name,
        "url": next((url for url in document["urls"] if not url.startswith("data:")), ""),
        "page": next(licensed, None) or next(iter(document["pages"]), ""),
        "licences": " | ".join(document["licences"]),
    }


def _member(name: str) -> zipfile.ZipInfo:
    member = zipfile.ZipInfo(name, time.localtime()[:6])
    member.external_attr = 0o100644 << 16
    return member


def _add(archive: zipfile.ZipFile, name: str, chunks: Iterator[bytes]) -> None:
    member = _member(name)
    member.compress_type = zipfile.ZIP_DEFLATED
    with archive.open(member, "w") as file:
        for chunk in chunks:
            file.write(chunk)


ZIP = Format(
    "zip",
    SingleFile("application/zip", ".zip", _stream, binary=True),
    images_as=("original", "auto", "jpeg", "png", "thumbnail"),
)
