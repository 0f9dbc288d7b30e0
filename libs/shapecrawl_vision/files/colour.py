"""Pixels in sRGB, whatever colour profile their file has. As in browsers, a broken profile is ignored."""

import io
import itertools
from functools import lru_cache

from PIL import Image, ImageChops, ImageCms

_LARGEST_PROFILE = 8 * 2**20
_SPACE_AT = slice(16, 20)
_MODES = {b"RGB ": "RGB", b"CMYK": "CMYK", b"GRAY": "L"}
_UNNOTICED = 2


def profile_of(image: Image.Image) -> ImageCms.ImageCmsTransform | None:
    """The way to sRGB. None if the pixels are in it already, or if the profile does not fit them."""
    profile = image.info.get("icc_profile")
    if not isinstance(profile, bytes) or len(profile) > _LARGEST_PROFILE:
        return None
    mode = "CMYK" if image.mode == "CMYK" else "L" if image.mode[0] in "1LI" else "RGB"
    if _MODES.get(profile[_SPACE_AT]) != mode:
        return None
    # Programs write the same profile anew for each file, with that day's date and so with another checksum.
    return _transform(profile[:24] + bytes(12) + profile[36:84] + bytes(16) + profile[100:], mode)


def in_srgb(image: Image.Image, profile: ImageCms.ImageCmsTransform) -> Image.Image:
    """RGB or RGBA, from an image of 8 bits."""
    alpha = None
    if image.has_transparency_data:
        image = image.convert("RGBA")
        alpha = image.getchannel("A")
    shown = profile.apply(image if image.mode == profile.input_mode else image.convert(profile.input_mode))
    shown.info.clear()
    if alpha:
        shown.putalpha(alpha)
    return shown


@lru_cache(maxsize=16)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    try:
        transform = ImageCms.buildTransform(io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB")
    except (ImageCms.PyCMSError, OSError):
        return None
    # Most profiles on the web are some sRGB, and applying them would only cost time.
    colours = bytes(itertools.chain.from_iterable(itertools.product(range(0, 256, 51), repeat=3)))
    chart = Image.frombytes("RGB", (len(colours) // 3, 1), colours).convert(mode)
    shift = ImageChops.difference(transform.apply(chart), chart.convert("RGB"))
    return transform if max(shift.tobytes()) > _UNNOTICED else None
