"""Damaged files that browsers show, made readable for Pillow."""

import io
import re
import struct
import zlib

from PIL import Image, ImageChops, PngImagePlugin

MOST_MISSING = 0.2
"""The share of a JPEG's rows that may be cut off."""

# Within a scan, FF is followed by 00 or by a restart marker.
JPEG_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")
_SCAN, _END = 0xDA, 0xD9
_JPEG_END = b"\xff\xd9"
_BLOCK_ROWS = 16
_PNG_SIGNATURE_BYTES = 8
_TEXT_BUDGET = 16 * 2**20
_LEAST_BYTES = {b"pHYs": 9, b"sRGB": 1, b"gAMA": 4, b"cHRM": 32}
_PACKED = {
    b"zTXt": re.compile(rb"[^\0]*\0\0"),
    b"iCCP": re.compile(rb"[^\0]*\0\0"),
    b"iTXt": re.compile(rb"[^\0]*\0[^\0]\0[^\0]*\0[^\0]*\0"),
}


def mended(data: bytes, format: str) -> bytes:
    """The same object if nothing is amiss."""
    if format == "png":
        return _without_bad_chunks(data)
    return data + _JPEG_END if format == "jpeg" and _scans_before_cut(data) is not None else data


def fill_cut_jpeg(image: Image.Image, data: bytes) -> None:
    """Repeats the last whole row over the grey that stands for missing ones, which would get an outline.

    `image` is decoded from the mended `data`, at any scale. Raises `ValueError` if too much is missing.
    """
    scans = _scans_before_cut(data)
    if scans is None:
        return
    if image.info.get("progressive"):
        # The first coefficient of each block gives only a mosaic.
        if not any(scans[:-1]):
            raise ValueError("it is truncated before its first details")
        return
    if not scans:
        raise ValueError("it is truncated before its pixels")
    # What the file holds is the same whatever follows it.
    one, other = (_eighth(data + tail + _JPEG_END) for tail in (b"", b"\x5a\xc3\x17" * 300))
    differing = ImageChops.difference(one, other).getbbox(alpha_only=False)
    if differing is None:
        return
    whole = differing[1] / one.height
    if whole < 1 - MOST_MISSING - _BLOCK_ROWS / 8 / one.height:
        raise ValueError(f"it is truncated, and {1 - whole:.0%} of the picture is missing")
    rows = max(1, int(whole * image.height) - 1)
    last = image.crop((0, rows - 1, image.width, rows))
    image.paste(last.resize((image.width, max(1, image.height - rows)), Image.Resampling.NEAREST), (0, rows))


def _eighth(data: bytes) -> Image.Image:
    image = Image.open(io.BytesIO(data), formats=["jpeg"])
    image.draft(None, (1, 1))
    return image


def _scans_before_cut(data: bytes) -> list[int] | None:
    """The first coefficient of each scan that has begun. None if the JPEG has its end."""
    if data.endswith(_JPEG_END):
        return None
    scans, at = [], 2
    while found := JPEG_MARKER.search(data, at):
        start, marker = found.start(), found[0][1]
        if marker == _END:
            return None
        at = start + 2 + max(2, int.from_bytes(data[start + 2 : start + 4]))
        if marker == _SCAN and at <= len(data):
            scans.append(data[at - 3])
    return scans


def _without_bad_chunks(data: bytes) -> bytes:
    """Without the optional chunks that are damaged, or that unpack to more than Pillow takes."""
    kept, kept_to, at, budget, kind = bytearray(), 0, _PNG_SIGNATURE_BYTES, _TEXT_BUDGET, b""
    while kind != b"IEND" and at + 8 <= len(data):
        size, kind = struct.unpack_from(">I4s", data, at)
        end = at + size + 12
        if not kind.isalpha():
            break
        if kind[:1].islower():
            body = data[at + 8 : end - 4]
            fits = zlib.crc32(kind + body).to_bytes(4) == data[end - 4 : end] and size >= _LEAST_BYTES.get(
                kind, 0
            )
            if fits and kind in _PACKED:
                unpacked = _unpacked_bytes(kind, body) if budget > 0 else None
                budget -= unpacked or 0
                fits = unpacked is not None and unpacked < PngImagePlugin.MAX_TEXT_CHUNK
            if not fits:
                kept += data[kept_to:at]
                kept_to = end
        at = end
    return bytes(kept) + data[kept_to:] if kept_to else data


def _unpacked_bytes(kind: bytes, body: bytes) -> int | None:
    """Counted up to Pillow's limit. None if the chunk is malformed."""
    head = _PACKED[kind].match(body)
    if not head:
        return 0 if kind == b"iTXt" else None
    try:
        return len(zlib.decompressobj().decompress(body[head.end() :], PngImagePlugin.MAX_TEXT_CHUNK))
    except zlib.error:
        return None
