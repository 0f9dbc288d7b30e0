"""A file's first frame as upright pixels in sRGB, at the size that tracing works at."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np
from PIL import ExifTags, Image
from PIL.ImageCms import ImageCmsTransform

from shapecrawl_vision.base.arrays import Pixels
from shapecrawl_vision.files.colour import in_srgb, profile_of
from shapecrawl_vision.files.header import ImageInfo, checked_format, exif_value, open_image, probe, reading
from shapecrawl_vision.files.mending import fill_cut_jpeg
from shapecrawl_vision.files.svg_rendering import render

# On pictures this small, handing work to threads costs more than it saves.
cv2.setNumThreads(1)

# Images are scaled by a whole factor, which is quick, until their longer side lies between these.
LONGEST_SIDE = 384
_SHORTEST_SIDE = 128
_BAND_PIXELS = 2**21
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

Metadata = Sequence[tuple[object, object]]


@dataclass(frozen=True)
class Picture:
    info: ImageInfo
    """The format and the full size."""
    rgb: Pixels
    """As seen on white, so that the colour under transparent pixels is gone."""
    alpha: Pixels | None
    """None if the image is opaque."""
    metadata: Metadata = ()
    """Of a raster: all of Pillow's `info`, such as texts and XMP, and EXIF's notice of copyright."""

    @property
    def scale(self) -> tuple[float, float]:
        """Full-size pixels to one of these, across and down."""
        return self.info.width / self.rgb.shape[1], self.info.height / self.rgb.shape[0]


def decode(data: bytes, longest: int = LONGEST_SIDE) -> Picture:
    """Raises `ImageError`."""
    info, small, metadata = (_svg if checked_format(data) == "svg" else _raster)(data, longest)
    pixels: Pixels = np.asarray(small)
    grow = math.ceil(_SHORTEST_SIDE / max(small.size))
    if grow > 1:
        # An icon's soft edges then give an outline finer than its pixels.
        pixels = cv2.resize(pixels, None, fx=grow, fy=grow, interpolation=cv2.INTER_LINEAR)
    if small.mode == "RGB":
        return Picture(info, pixels, None, metadata)
    alpha = cv2.extractChannel(pixels, 3)
    white = cv2.cvtColor(255 - alpha, cv2.COLOR_GRAY2RGB)
    rgb = cv2.add(cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB), white)
    return Picture(info, rgb, alpha if alpha.min() < 255 else None, metadata)


def full_size(data: bytes) -> Image.Image:
    """The same frame at its own size, upright, as 8-bit RGB or RGBA without metadata. Raises `ImageError`."""
    info = probe(data)
    with reading(info.format):
        if info.format == "svg":
            size = info.width, info.height
            image = render(data, max(size), _full_raster).convert("RGBA").resize(size)
        else:
            image = _full_raster(data)
    return image


def _full_raster(data: bytes) -> Image.Image:
    with open_image(data) as (info, opened, orientation):
        _load(opened, info, data)
        image = _eight_bit(opened, profile_of(opened))
        # Converting copies even where the mode stays, and the largest photograph fits a worker only once.
        if image.format != "JPEG" and (image is opened or image.mode != "RGB"):
            image = image.convert("RGBA" if image.mode == "RGBa" else "RGB")
    image.info.clear()
    return image.transpose(_UPRIGHT[orientation]) if orientation in _UPRIGHT else image


def _raster(data: bytes, longest: int) -> tuple[ImageInfo, Image.Image, Metadata]:
    with open_image(data) as (info, image, orientation):
        shrink = max(1.0, max(image.size) / (longest * 2 / 3))
        # A JPEG can be decoded at a half, a quarter or an eighth of its size.
        image.draft(None, (math.ceil(image.width / shrink), math.ceil(image.height / shrink)))
        profile = profile_of(image)
        # From RGB to sRGB there are then far fewer pixels to convert, and averages come out nearly the same.
        first, last = (None, profile) if profile and profile.input_mode == "RGB" else (profile, None)
        is_large = image.width * image.height > _BAND_PIXELS
        if info.format == "webp" and is_large and not getattr(image, "is_animated", False):
            small = _reduced(image.size, _webp_rows(data), longest, first)
        else:
            _load(image, info, data)
            small = _reduced(image.size, partial(_rows, image), longest, first)
        if last:
            small = _eight_bit(small.convert("RGBA") if small.mode == "RGBa" else small, last)
        # Only now, since a PNG's text may follow its pixels.
        metadata = [*image.info.items(), ("copyright", str(exif_value(image, ExifTags.Base.Copyright) or ""))]
    if orientation in _UPRIGHT:
        small = small.transpose(_UPRIGHT[orientation])
    return info, small, metadata


def _load(image: Image.Image, info: ImageInfo, data: bytes) -> None:
    image.load()
    if info.format == "jpeg":
        fill_cut_jpeg(image, data)


def _svg(data: bytes, longest: int) -> tuple[ImageInfo, Image.Image, Metadata]:
    info = probe(data)
    with reading("svg"):
        drawn = render(data, longest, lambda inner: _raster(inner, longest)[1].convert("RGBA"))
        return info, _eight_bit(drawn), ()


def _rows(image: Image.Image, top: int, bottom: int) -> Image.Image:
    return image if bottom - top == image.height else image.crop((0, top, image.width, bottom))


def _webp_rows(data: bytes) -> Callable[[int, int], Image.Image]:
    """OpenCV holds a WebP's pixels once, where Pillow holds them four times."""
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise ValueError("its pixels cannot be decoded")
    order = cv2.COLOR_BGRA2RGBA if pixels.shape[2] == 4 else cv2.COLOR_BGR2RGB
    return lambda top, bottom: Image.fromarray(cv2.cvtColor(pixels[top:bottom], order))


def _reduced(
    size: tuple[int, int],
    rows: Callable[[int, int], Image.Image],
    longest: int,
    profile: ImageCmsTransform | None,
) -> Image.Image:
    """In bands, so that a huge image is never in memory a second time."""
    width, height = size
    factor = math.ceil(max(size) / longest)
    step = factor * max(1, _BAND_PIXELS // (factor * width))
    first = _eight_bit(rows(0, min(step, height)), profile).reduce(factor)
    if step >= height:
        return first
    small = Image.new(first.mode, (first.width, math.ceil(height / factor)))
    small.paste(first)
    for top in range(step, height, step):
        small.paste(
            _eight_bit(rows(top, min(top + step, height)), profile).reduce(factor), (0, top // factor)
        )
    return small


def _eight_bit(image: Image.Image, profile: ImageCmsTransform | None = None) -> Image.Image:
    """RGB, or RGB multiplied by alpha, in which averaging ignores the colour of transparent pixels."""
    if image.mode.startswith("I"):
        # Pillow's own conversion clips 16-bit grey at 255.
        levels = np.asarray(image)
        clear = image.info.get("transparency")
        image = Image.fromarray((levels >> 8).clip(0, 255).astype(np.uint8))
        if clear is not None:
            image.putalpha(Image.fromarray(levels != clear))
    if profile:
        image = in_srgb(image, profile)
    if image.has_transparency_data:
        # Pillow's own conversion takes four times as long.
        straight = np.asarray(image if image.mode == "RGBA" else image.convert("RGBA"))
        return Image.frombytes("RGBa", image.size, cv2.cvtColor(straight, cv2.COLOR_RGBA2mRGBA).data)
    return image if image.mode == "RGB" else image.convert("RGB")
