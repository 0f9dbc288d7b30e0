"""The formats that are a row of segments, of which the unneeded ones are left out.

`exif` is what a file gets in place of its own EXIF, and may be empty.
"""

import struct
import zlib

from shapecrawl_vision.files.mending import JPEG_MARKER

EXIF_MARK = b"Exif\0\0"

_APP0, _APP1, _APP2, _APP14, _SCAN, _END = 0xE0, 0xE1, 0xE2, 0xEE, 0xDA, 0xD9
_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PNG_KEPT = {
    *(b"IHDR", b"PLTE", b"IDAT", b"IEND", b"tRNS", b"bKGD", b"pHYs", b"acTL", b"fcTL", b"fdAT"),
    *(b"gAMA", b"cHRM", b"sRGB", b"iCCP", b"cICP", b"mDCV", b"cLLI", b"sBIT"),
}
_WEBP_KEPT = {b"VP8X", b"VP8 ", b"VP8L", b"ALPH", b"ANIM", b"ANMF", b"ICCP"}
_WEBP_HAS_EXIF, _WEBP_HAS_XMP = 0x08, 0x04
# Frame timing, looping and the colour profile.
_GIF_KEPT = (b"!\xf9", b"!\xff\x0bNETSCAPE2.0", b"!\xff\x0bANIMEXTS1.0", b"!\xff\x0bICCRGBG1012")


def jpeg(data: bytes, exif: bytes) -> bytes:
    jfif, kept = b"", bytearray()
    found = JPEG_MARKER.search(data, 2)
    while found and data[found.start() + 1] != _END:
        start, marker = found.start(), data[found.start() + 1]
        end = start + 2 + max(2, int.from_bytes(data[start + 2 : start + 4]))
        body = data[start + 4 : end]
        found = JPEG_MARKER.search(data, end)
        if marker == _SCAN:
            kept += data[start : found.start() if found else None]
        elif marker == _APP0 and body.startswith(b"JFIF\0"):
            jfif = _jpeg_segment(_APP0, body[:12] + b"\0\0")  # With a preview of no size.
        elif marker < _APP0 or (marker, body[:5]) in ((_APP2, b"ICC_P"), (_APP14, b"Adobe")):
            kept += data[start:end]
    orientation = _jpeg_segment(_APP1, EXIF_MARK + exif) if exif else b""
    return b"\xff\xd8" + jfif + orientation + kept + b"\xff\xd9"


def _jpeg_segment(marker: int, body: bytes) -> bytes:
    return struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body


def png(data: bytes, exif: bytes) -> bytes:
    kept, at, kind = bytearray(_PNG_SIGNATURE), len(_PNG_SIGNATURE), b""
    while kind != b"IEND" and at + 8 <= len(data):
        size, kind = struct.unpack_from(">I4s", data, at)
        if kind in _PNG_KEPT:
            kept += data[at : at + size + 12]
        if kind == b"IHDR" and exif:
            chunk = b"eXIf" + exif
            kept += len(exif).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4)
        at += size + 12
    return bytes(kept)


def webp(data: bytes, exif: bytes) -> bytes:
    kept, at = bytearray(), 12
    end = min(len(data), 8 + int.from_bytes(data[4:8], "little"))
    while at + 8 <= end:
        kind, size = struct.unpack_from("<4sI", data, at)
        following = at + 8 + size + size % 2
        if kind in _WEBP_KEPT:
            kept += data[at:following]
        at = following
    if kept.startswith(b"VP8X"):
        kept[8] &= ~(_WEBP_HAS_EXIF | _WEBP_HAS_XMP)
        if exif:
            kept[8] |= _WEBP_HAS_EXIF
            kept += struct.pack("<4sI", b"EXIF", len(exif)) + exif + bytes(len(exif) % 2)
    return struct.pack("<4sI4s", b"RIFF", len(kept) + 4, b"WEBP") + kept


def gif(data: bytes) -> bytes:
    at = 13 + _palette_bytes(data[10])
    kept = bytearray(data[:at])
    while at < len(data) and data[at : at + 1] != b";":
        start, kind = at, data[at : at + 1]
        if kind not in (b",", b"!"):  # Readers skip a stray byte.
            at += 1
            continue
        at += 11 + _palette_bytes(data[at + 9]) if kind == b"," else 2
        while at < len(data) and data[at]:
            at += 1 + data[at]
        at += 1
        if kind == b"," or data.startswith(_GIF_KEPT, start):
            kept += data[start:at]
    return bytes(kept + b";")


def _palette_bytes(flags: int) -> int:
    return 6 << (flags & 7) if flags & 0x80 else 0


def ico(data: bytes) -> bytes:
    """Each of its sizes is a bitmap or a whole PNG file."""
    count = int.from_bytes(data[4:6], "little")
    directory, frames = bytearray(data[:6]), bytearray()
    for number in range(count):
        description, size, start = struct.unpack_from("<8sII", data, 6 + 16 * number)
        frame = data[start : start + size]
        if frame.startswith(_PNG_SIGNATURE):
            frame = png(frame, b"")
        directory += struct.pack("<8sII", description, len(frame), 6 + 16 * count + len(frames))
        frames += frame
        if len(frames) > len(data):
            raise ValueError("its images overlap")
    return bytes(directory + frames)
