"""What an image is, from its header. Light enough for an event loop: no OpenCV and no numpy."""

import io
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from PIL import (
    AvifImagePlugin,
    BmpImagePlugin,
    ExifTags,
    GifImagePlugin,
    IcoImagePlugin,
    Image,
    JpegImagePlugin,
    PngImagePlugin,
    TiffImagePlugin,
    UnidentifiedImageError,
    WebPImagePlugin,
)

from shapecrawl_schemas.topics import MAX_BODY_BYTES
from shapecrawl_vision.base.errors import ImageError
from shapecrawl_vision.files.mending import mended
from shapecrawl_vision.files.svg_source import declared_size, starts_as_svg

MAX_PIXELS = 100_000_000
SIGNATURE_BYTES = 256
_LARGE_VECTOR_SIDE = 4096

# Pillow has many more readers. Files from the web reach only these.
RASTER_FORMATS = tuple(
    str(reader.format).lower()
    for reader in (
        JpegImagePlugin.JpegImageFile,
        PngImagePlugin.PngImageFile,
        GifImagePlugin.GifImageFile,
        WebPImagePlugin.WebPImageFile,
        AvifImagePlugin.AvifImageFile,
        BmpImagePlugin.BmpImageFile,
        TiffImagePlugin.TiffImageFile,
        IcoImagePlugin.IcoImageFile,
    )
)
FORMATS = (*RASTER_FORMATS, "heic", "svg")
FORMAT_SPELLINGS = {
    **{name: name for name in FORMATS},
    "jpg": "jpeg",
    "jfif": "jpeg",
    "tif": "tiff",
    "svg+xml": "svg",
    "apng": "png",
    **dict.fromkeys(("heif", "hif", "heics", "heifs", "heic-sequence", "heif-sequence"), "heic"),
}
"""Each suffix or media subtype that stands for one of `FORMATS`."""
_HEVC_BRANDS = {b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"hevm", b"hevs"}
_PIXEL_LIMIT = f"the limit of {MAX_PIXELS // 10**6} megapixels"


class ImageInfo(NamedTuple):
    """The size is that of the upright image."""

    format: str
    width: int
    height: int


class OpenImage(NamedTuple):
    info: ImageInfo
    image: Image.Image
    orientation: int
    """The EXIF orientation that the pixels still need, 1 to 8."""


def format_name(spelling: str) -> str:
    """Our name for a format written as `.JPG` or `image/svg+xml`. An unknown one is only tidied."""
    name = spelling.strip().lower().removeprefix("image/").strip(" .")
    return FORMAT_SPELLINGS.get(name, name)


def looks_like_image(first_bytes: bytes) -> bool:
    """Whether a file starts as one of `FORMATS` does. Give it at least `SIGNATURE_BYTES`."""
    return _format_of(first_bytes) is not None


def probe(data: bytes) -> ImageInfo:
    """Raises `ImageError`."""
    if checked_format(data) != "svg":
        with open_image(data) as opened:
            return opened.info
    with reading("svg"):
        size = declared_size(data)
        # A vector is never too large. One that declares more pixels than a raster may have is scaled down.
        too_large = math.prod(max(1, round(side)) for side in size) > MAX_PIXELS or max(size) > MAX_PIXELS
        zoom = _LARGE_VECTOR_SIDE / max(size) if too_large else 1
        width, height = (max(1, round(side * zoom)) for side in size)
    return ImageInfo("svg", width, height)


def checked_format(data: bytes) -> str:
    """One of `FORMATS`, for a file that is not too large."""
    name = _format_of(data)
    if name is None:
        known = ", ".join(FORMATS).upper()
        message = f"the file is in none of the formats {known}" if data else "the file is empty"
        raise ImageError("not_an_image", message)
    if len(data) > MAX_BODY_BYTES:
        raise ImageError("too_large", f"the file is over the limit of {MAX_BODY_BYTES // 10**6} MB")
    return name


@contextmanager
def open_image(data: bytes) -> Iterator[OpenImage]:
    """A raster within the limits, not yet decoded. Pillow's errors in the block become `ImageError`."""
    name = checked_format(data)
    if name == "svg":
        raise ImageError("not_an_image", "the file is an SVG, where pixels were expected")
    # Pillow warns of odd metadata, and of sizes that are below our limit.
    with reading(name), warnings.catch_warnings(action="ignore"), _open(data, name) as image:
        width, height = image.size
        _check_pixels(width, height)
        # The readers of TIFF and HEIC turn an image upright by themselves.
        orientation = 1 if name in ("tiff", "heic") else _orientation(image)
        if orientation >= 5:
            width, height = height, width
        yield OpenImage(ImageInfo(name, width, height), image, orientation)


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turns the errors of a format's reader into `ImageError`."""
    try:
        yield
    except ImageError:
        raise
    except Image.DecompressionBombError:
        raise ImageError("too_many_pixels", f"the image is over {_PIXEL_LIMIT}") from None
    except Exception as error:  # The readers raise a dozen kinds on damaged files.
        cause = "its header is unreadable" if isinstance(error, UnidentifiedImageError) else error
        raise ImageError("bad_image", f"the {name.upper()} file is damaged: {cause}") from error


def _check_pixels(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise ImageError("too_many_pixels", f"{width} x {height} pixels is over {_PIXEL_LIMIT}")


def _is_heic(data: bytes) -> bool:
    """AVIF has the same container, and may give the same first brand."""
    if data[4:8] != b"ftyp":
        return False
    brands = {data[at : at + 4] for at in range(8, min(int.from_bytes(data[:4]), SIGNATURE_BYTES), 4)}
    return bool(brands & _HEVC_BRANDS) and not brands & {b"avif", b"avis"}


def _format_of(data: bytes) -> str | None:
    if _is_heic(data):
        return "heic"
    for name in RASTER_FORMATS:
        _, accepts = Image.OPEN[name.upper()]
        if accepts and accepts(data[:SIGNATURE_BYTES]) is True:
            return name
    return "svg" if starts_as_svg(data) else None


def _open(data: bytes, name: str) -> Image.Image:
    if name == "ico":
        # `Image.open` would decode the largest frame before its true size could be checked.
        return IcoImagePlugin.IcoFile(io.BytesIO(data)).frame(0)
    if name == "heic":
        # Few processes ever meet one, so only those load its codecs.
        from pillow_heif import options
        from pillow_heif.as_plugin import HeifImageFile

        options.DECODE_THREADS = 1
        return HeifImageFile(io.BytesIO(data))  # type: ignore[no-untyped-call]
    return Image.open(io.BytesIO(mended(data, name)), formats=[name])


def exif_value(image: Image.Image, tag: int) -> Any:
    try:
        # The base class's method, since PNG's own decodes every pixel in search of a late EXIF chunk.
        return Image.Image.getexif(image).get(tag)
    except Exception:  # Browsers show an image whose metadata is damaged.
        return None


def _orientation(image: Image.Image) -> int:
    value = exif_value(image, ExifTags.Base.Orientation)
    return int(value) if value in range(1, 9) else 1
