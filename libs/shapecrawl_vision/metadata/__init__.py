"""An image file without its metadata, and with its pixels untouched.

A position can lie in EXIF, XMP, IPTC, a maker's note, a preview or a video after the image's end. So each
format keeps only the parts that are known to be needed for drawing: pixels, frames, colour and orientation.
"""

import base64
import re
from urllib.parse import unquote

from PIL import ExifTags, Image

from shapecrawl_vision.base.errors import ImageError
from shapecrawl_vision.files.header import checked_format, open_image, probe, reading
from shapecrawl_vision.files.mending import mended
from shapecrawl_vision.metadata import avif, segments, svg, tiff

_DATA_URL = re.compile(
    r"data:image/[\w.+-]+(?:;[\w=.+-]+)*;base64,((?:[\w+/=\s]|%[0-9a-f]{2})*)", re.IGNORECASE
)
_DEEPEST_SVG = 4


def without_metadata(data: bytes) -> bytes:
    """In the same format. Raises `ImageError` if the file is too odd to take apart."""
    stripped = _stripped(data, 0)
    if probe(stripped) != probe(data):
        raise ImageError("bad_image", "the file does not read the same without its metadata")
    return stripped


def _stripped(data: bytes, depth: int) -> bytes:
    format = checked_format(data)
    with reading(format):
        data = mended(data, format)
        match format:
            case "jpeg":
                return segments.jpeg(data, _orientation_exif(data))
            case "png":
                return segments.png(data, _orientation_exif(data))
            case "webp":
                return segments.webp(data, _orientation_exif(data))
            case "gif":
                return segments.gif(data)
            case "ico":
                return segments.ico(data)
            case "tiff":
                return tiff.stripped(data)
            case "avif" | "heic":
                return avif.stripped(data)
            case "svg" if depth < _DEEPEST_SVG:
                return svg.stripped(data, lambda text: _with_stripped_images(text, depth + 1))
            case "bmp":  # It has no place for metadata.
                return data
    raise ImageError("bad_image", f"the metadata of this {format.upper()} file cannot be removed")


def _orientation_exif(data: bytes) -> bytes:
    """EXIF that holds the orientation alone, from its TIFF header on. Empty for an upright image."""
    with open_image(data) as opened:
        if opened.orientation == 1:
            return b""
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = opened.orientation
    return exif.tobytes().removeprefix(segments.EXIF_MARK)


def _with_stripped_images(text: str, depth: int) -> str:
    def stripped(url: re.Match[str]) -> str:
        # Spare padding is ignored, and browsers take a URL that lacks it.
        image = _stripped(base64.b64decode(unquote(url[1]) + "=="), depth)
        return url[0].removesuffix(url[1]) + base64.b64encode(image).decode()

    return _DATA_URL.sub(stripped, text)
