"""A TIFF file points to its parts by offset. So the needed ones keep their places, and the rest is zeros."""

import struct

from shapecrawl_vision.base.errors import ImageError

_KEPT_TAGS = {
    *(
        254,
        255,
        256,
        257,
        258,
        259,
        262,
        266,
        274,
        277,
        278,
        280,
        281,
        284,
        297,
        338,
        339,
        340,
        341,
    ),  # Layout
    *(273, 279, 322, 323, 324, 325),  # Strips and tiles
    *(282, 283, 296),  # Resolution
    *(292, 293, 317, 347),  # Compression
    *(301, 318, 319, 320, 332, 529, 530, 531, 532, 34675),  # Colour
}
_OFFSETS_AND_SIZES = ((273, 279), (324, 325))
_COMPRESSION, _OLD_JPEG = 259, 6
_TYPE_BYTES = {1: 1, 2: 1, 3: 2, 4: 4, 5: 8, 6: 1, 7: 1, 8: 2, 9: 4, 10: 8, 11: 4, 12: 8, 16: 8, 17: 8}
_INTEGERS = {3: "H", 4: "I", 16: "Q"}
_JPEG_METADATA = (b"Exif\0\0", b"http://ns.adobe.com/xap/")
_MOST_PASSES = 4


class _Copy:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self.kept = bytearray(len(data))
        self.order = "<" if data.startswith(b"II") else ">"
        is_big = b"+" in data[2:4]
        self.offset = struct.Struct(self.order + ("Q" if is_big else "I"))
        self.count = struct.Struct(self.order + ("Q" if is_big else "H"))
        self.entry = struct.Struct(self.order + ("HHQQ" if is_big else "HHII"))
        self._allowance = _MOST_PASSES * len(data)

    def spend(self, size: int) -> None:
        """Bounds the work on a file whose parts overlap, or whose pages form a loop."""
        self._allowance -= size
        if self._allowance < 0:
            raise ValueError("its parts overlap")

    def keep(self, start: int, size: int) -> None:
        part = self.data[start : start + size]
        self.spend(len(part))
        self.kept[start : start + len(part)] = part

    def page(self, start: int) -> int:
        """Copies the page whose directory is here, and returns where the next one's is."""
        first = start + self.count.size
        end = first + self.count.unpack_from(self.data, start)[0] * self.entry.size
        self.spend(end - start)
        entries: list[bytes] = []
        numbers: dict[int, tuple[int, ...]] = {}
        for at in range(first, end, self.entry.size):
            tag, kind, count, place = self.entry.unpack_from(self.data, at)
            if tag not in _KEPT_TAGS:
                continue
            entries.append(self.data[at : at + self.entry.size])
            size = count * _TYPE_BYTES[kind]
            if size > self.offset.size:
                self.keep(place, size)
            else:
                place = at + self.entry.size - self.offset.size
            if kind in _INTEGERS:
                numbers[tag] = struct.unpack_from(f"{self.order}{count}{_INTEGERS[kind]}", self.data, place)
        if numbers.get(_COMPRESSION) == (_OLD_JPEG,):
            raise ImageError("bad_image", "the TIFF file holds a JPEG file whose metadata cannot be removed")
        for offsets, sizes in _OFFSETS_AND_SIZES:
            for place, size in zip(numbers.get(offsets, ()), numbers.get(sizes, ()), strict=True):
                self.keep(place, size)
        following: int = self.offset.unpack_from(self.data, end)[0]
        directory = self.count.pack(len(entries)) + b"".join(entries) + self.offset.pack(following)
        self.kept[start : start + len(directory)] = directory
        return following


def stripped(data: bytes) -> bytes:
    copy = _Copy(data)
    copy.keep(0, 2 * copy.offset.size)
    start = copy.offset.unpack_from(data, copy.offset.size)[0]
    while start:
        start = copy.page(start)
    if any(mark in copy.kept for mark in _JPEG_METADATA):
        raise ImageError("bad_image", "the TIFF file holds a JPEG file whose metadata cannot be removed")
    return bytes(copy.kept)
