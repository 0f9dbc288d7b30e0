"""An AVIF or HEIC file points to its parts by offset, so metadata is overwritten where it lies.

Orientation and colour are properties of the image's item, and stay.
"""

from collections.abc import Iterator
from typing import NamedTuple

_IMAGE_ITEMS = {b"av01", b"hvc1", b"hev1", b"grid", b"iovl", b"iden", b"tmap", b"sato"}
_KEPT_BOXES = {
    b"": {b"ftyp", b"meta", b"mdat", b"moov"},
    b"moov": {b"mvhd", b"trak"},
    b"trak": {b"tkhd", b"tref", b"edts", b"mdia", b"meta"},
    b"meta": {b"hdlr", b"dinf", b"pitm", b"iloc", b"iinf", b"iref", b"iprp", b"idat", b"grpl"},
}
_VERSION_AND_FLAGS = 4


class _Box(NamedTuple):
    kind: bytes
    start: int
    body: int
    end: int


class _Reader:
    def __init__(self, file: bytearray, box: _Box) -> None:
        self._file = file
        self._end = box.end
        self.version = file[box.body]
        self.at = box.body + _VERSION_AND_FLAGS

    def number(self, size: int) -> int:
        self.at += size
        if self.at > self._end:
            raise ValueError("a box is cut off")
        return int.from_bytes(self._file[self.at - size : self.at])


def stripped(data: bytes) -> bytes:
    file = bytearray(data)
    _strip(file, _Box(b"", 0, 0, len(file)))
    return bytes(file)


def _strip(file: bytearray, parent: _Box) -> None:
    first = parent.body + (_VERSION_AND_FLAGS if parent.kind == b"meta" else 0)
    boxes = list(_boxes(file, first, parent.end))
    for box in boxes:
        if box.kind not in _KEPT_BOXES[parent.kind]:
            file[box.start + 4 : box.start + 8] = b"free"
            _blank(file, box.body, box.end)
        elif box.kind in _KEPT_BOXES:
            _strip(file, box)
    by_kind = {box.kind: box for box in boxes}
    if parent.kind == b"meta" and b"iinf" in by_kind:
        items = _disown_metadata(file, by_kind[b"iinf"])
        for start, end in set(_extents(file, by_kind, items)):
            _blank(file, start, end)


def _boxes(file: bytearray, at: int, end: int) -> Iterator[_Box]:
    while at + 8 <= end:
        size, body = int.from_bytes(file[at : at + 4]) or end - at, at + 8
        if size == 1:
            size, body = int.from_bytes(file[body : body + 8]), body + 8
        if at + size < body:
            raise ValueError("a box is shorter than its header")
        yield _Box(bytes(file[at + 4 : at + 8]), at, body, min(at + size, end))
        at += size


def _disown_metadata(file: bytearray, infos: _Box) -> set[int]:
    """Gives the items that are no images a type that readers skip, and returns their ids."""
    reader, items = _Reader(file, infos), set()
    reader.number(4 if reader.version else 2)
    for box in _boxes(file, reader.at, infos.end):
        info = _Reader(file, box)
        item = info.number(4 if info.version > 2 else 2)
        info.number(2)  # Its protection.
        if info.number(4).to_bytes(4) not in _IMAGE_ITEMS:
            file[info.at - 4 : info.at] = b"skip"
            items.add(item)
    return items


def _extents(file: bytearray, boxes: dict[bytes, _Box], items: set[int]) -> Iterator[tuple[int, int]]:
    """Where these items' bytes start and end."""
    reader = _Reader(file, boxes[b"iloc"])
    offset_bytes, length_bytes = divmod(reader.number(1), 16)
    base_bytes, index_bytes = divmod(reader.number(1), 16)
    id_bytes = 4 if reader.version == 2 else 2
    for _ in range(reader.number(id_bytes)):
        item = reader.number(id_bytes)
        in_meta = reader.version and reader.number(2) % 16
        reader.number(2)  # Its file, which is this one.
        base = reader.number(base_bytes) + (boxes[b"idat"].body if in_meta else 0)
        for _ in range(reader.number(2)):
            reader.number(index_bytes if reader.version else 0)
            start, length = base + reader.number(offset_bytes), reader.number(length_bytes)
            if not length:
                raise ValueError("an item has no length")
            if item in items:
                yield start, start + length


def _blank(file: bytearray, start: int, end: int) -> None:
    file[start:end] = bytes(len(file[start:end]))
