"""A file loses its position wherever it lies, and looks as it did."""

import base64
import io
import random
import struct

import pytest
from PIL import Image, ImageCms, ImageSequence, PngImagePlugin

from shapecrawl_vision.base.errors import ImageError
from shapecrawl_vision.files.decoding import full_size
from shapecrawl_vision.metadata import without_metadata

SECRET = b"zzsecret"
XMP = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><GPSLatitude>zzsecret</GPSLatitude></x:xmpmeta>'
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
GPS = 0x8825


def noise(seed=0):
    return Image.frombytes("RGB", (48, 32), random.Random(seed).randbytes(48 * 32 * 3))


def saved(format, **options):
    file = io.BytesIO()
    noise().save(file, format, **options)
    return file.getvalue()


def photograph(format, orientation=6, **options):
    exif = Image.Exif()
    exif[0x0112] = orientation
    exif[GPS] = {1: "N", 2: (48.0, 51.0, 29.0), 27: SECRET}
    exif[0x8769] = {0x927C: SECRET}
    return saved(format, exif=exif.tobytes(), xmp=XMP, icc_profile=PROFILE, **options)


def png_texts():
    texts = PngImagePlugin.PngInfo()
    texts.add_itxt("XML:com.adobe.xmp", XMP.decode())
    texts.add_text("Raw profile type exif", "zzsecret", zip=True)
    return texts


def with_preview():
    preview, jpeg = photograph("JPEG"), photograph("JPEG")
    return jpeg[:2] + struct.pack(">HH", 0xFFE0, len(preview) + 8) + b"JFXX\0\x10" + preview + jpeg[2:]


def icon():
    png = saved("PNG", pnginfo=png_texts())
    return struct.pack("<3H4B2H2I", 0, 1, 1, 48, 32, 0, 0, 1, 24, len(png), 22) + png


FRAMES = {"save_all": True, "append_images": [noise(1)]}
GIF_XMP = b"!\xff\x0bXMP DataXMP" + XMP + b"\x01" + bytes(range(255, -1, -1)) + b"\0;"
FILES = {
    "jpeg with a video after it": lambda: photograph("JPEG", comment=SECRET) + SECRET,
    "progressive jpeg": lambda: photograph("JPEG", progressive=True, restart_marker_blocks=1),
    "jpeg with previews": lambda: with_preview() + photograph("JPEG"),
    "png": lambda: photograph("PNG", pnginfo=png_texts(), **FRAMES) + SECRET,
    "webp": lambda: photograph("WEBP"),
    "animated webp": lambda: photograph("WEBP", **FRAMES),
    "avif": lambda: photograph("AVIF") + b"\0\0\0\x10mpvd" + SECRET,
    "animated avif": lambda: photograph("AVIF", orientation=1, **FRAMES),
    "tiff": lambda: photograph("TIFF", **FRAMES),
    "big tiff": lambda: saved("TIFF", big_tiff=True, tiffinfo={700: XMP}),
    "tiff of jpeg": lambda: saved("TIFF", compression="jpeg", description="zzsecret"),
    "gif": lambda: saved("GIF", comment=SECRET, loop=3, **FRAMES)[:-1] + GIF_XMP,
    "ico": icon,
}


def looks(data):
    with Image.open(io.BytesIO(data)) as image:
        facts = [image.format, image.getexif().get(0x0112), *map(image.info.get, ("icc_profile", "loop"))]
        return facts, [frame.convert("RGBA").tobytes() for frame in ImageSequence.Iterator(image)]


@pytest.mark.parametrize("name", FILES)
def test_only_what_is_drawn_stays(name):
    data = FILES[name]()
    stripped = without_metadata(data)
    assert SECRET in data and SECRET not in stripped
    with Image.open(io.BytesIO(stripped)) as image:
        assert GPS not in image.getexif() and "Raw profile type exif" not in image.info
    assert looks(stripped) == looks(data)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "GIF", "AVIF", "BMP", "ICO", "TIFF"])
def test_a_file_without_metadata_is_unchanged(format):
    assert without_metadata(saved(format)) == saved(format)


def test_a_drawing_loses_its_editors_notes_and_its_photographs_their_positions():
    inner = photograph("JPEG")
    data = f"""<!-- zzsecret --><svg xmlns="http://www.w3.org/2000/svg" xmlns:e="urn:editor"
        width="32" height="48"
        e:export-filename="/home/zzsecret/a.png"><metadata>{XMP.decode()}</metadata><e:view>zzsecret</e:view>
        <image href="file:///home/zzsecret/b.png"/><!-- zzsecret -->
        <image width="32" height="48" href="data:image/jpeg;base64,{base64.encodebytes(inner).decode()}"/>
        </svg>""".encode()
    stripped = without_metadata(data)
    assert SECRET not in stripped
    assert base64.b64decode(stripped.partition(b"base64,")[2].partition(b'"')[0]) == without_metadata(inner)
    assert full_size(stripped).tobytes() == full_size(data).tobytes()


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_file_is_stripped_or_refused(name):
    data, chance, stripped = FILES[name](), random.Random(name), 0
    for _ in range(40):
        damaged = bytearray(data)
        damaged[chance.randrange(min(len(data), 1500))] = chance.randrange(256)
        try:
            stripped += bool(without_metadata(bytes(damaged)))
        except ImageError:
            continue
    assert stripped
