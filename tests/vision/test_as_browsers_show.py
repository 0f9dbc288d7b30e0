"""HEIC, colour profiles, damaged files, CSS variables, and the licence in a file."""

import io
import struct
import zlib

import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image, ImageCms

from shapecrawl_search.exports.images import Traced, Treatment, image_files
from shapecrawl_vision.base.errors import ImageError
from shapecrawl_vision.extraction import extract
from shapecrawl_vision.files.decoding import decode, full_size
from shapecrawl_vision.files.header import format_name, probe
from shapecrawl_vision.metadata import without_metadata
from shapecrawl_vision.metadata.licence import licence_in
from tests.vision.drawings import SIZE, drawn, saved, svg

BY = "https://creativecommons.org/licenses/by/4.0/"


def exported(data, form):
    return image_files(data, Traced(probe(data)[1:]), Treatment(form))[0].data


def heic(image, **options):
    file = io.BytesIO()
    pillow_heif.from_pillow(image).save(file, **options)
    return file.getvalue()


def exif(**tags):
    made = Image.Exif()
    made.update({ExifTags.Base[name]: value for name, value in tags.items()})
    return made.tobytes()


@pytest.mark.parametrize("brand", [b"heic", b"mif1"])
def test_a_heic_photograph_is_upright_and_loses_its_position(brand):
    lying = drawn().transpose(Image.Transpose.ROTATE_90)
    tags = exif(Orientation=6, GPSInfo={ExifTags.GPS.GPSMapDatum: "SECRET"})
    data = heic(lying, exif=tags, xmp=b"<x>SECRET</x>")
    data = data[:8] + brand + data[12:]
    assert probe(data) == ("heic", *SIZE) and format_name("image/HEIF") == "heic"
    assert np.abs(np.asarray(full_size(data), int) - np.asarray(drawn())).mean() < 3
    assert extract(data).shapes
    bare = without_metadata(data)
    assert b"SECRET" in data and b"SECRET" not in bare and full_size(bare) == full_size(data)
    assert probe(exported(data, "jpeg")) == ("jpeg", *SIZE)


def icc(kind, space, connection, tags):
    white = struct.pack(">3i", 63190, 65536, 54061)
    tags = {b"wtpt": b"XYZ \0\0\0\0" + white, **tags}
    table, at = len(tags).to_bytes(4), 132 + 12 * len(tags)
    for name, body in tags.items():
        table, at = table + name + struct.pack(">II", at, len(body)), at + len(body)
    head = struct.pack(">I4x4s12s12x4s28x", at, b"\2\x10\0\0", kind + space + connection, b"acsp") + white
    return head.ljust(128, b"\0") + table + b"".join(tags.values())


SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
RED_IS_GREEN = SRGB.replace(b"rXYZ", b"....").replace(b"gXYZ", b"rXYZ").replace(b"....", b"gXYZ")
LINEAR_GREY = icc(b"mntr", b"GRAY", b"XYZ ", {b"kTRC": b"curv" + bytes(8)})
# A press on which each ink alone comes out as a grey of lightness 50.
_TABLE = b"mft1\0\0\0\0\4\3\2\0" + struct.pack(">9i", *np.eye(3, dtype=int).ravel() << 16)
_CORNERS = b"\xff\x80\x80" + b"\x80" * 42 + b"\0\x80\x80"
_RAMP = bytes(range(256))
GREY_PRESS = icc(b"prtr", b"CMYK", b"Lab ", {b"A2B0": _TABLE + _RAMP * 4 + _CORNERS + _RAMP * 3})


@pytest.mark.parametrize(
    ("format", "mode", "stored", "profile", "shown"),
    [
        *((name, "RGB", (200, 0, 0), RED_IS_GREEN, (0, 200, 0)) for name in ("JPEG", "PNG", "WEBP", "HEIC")),
        ("PNG", "RGBA", (200, 0, 0, 255), RED_IS_GREEN, (0, 200, 0)),
        ("PNG", "P", (200, 0, 0), RED_IS_GREEN, (0, 200, 0)),
        ("JPEG", "L", 55, LINEAR_GREY, (128, 128, 128)),
        ("PNG", "I;16", 55 * 257, LINEAR_GREY, (128, 128, 128)),
        ("JPEG", "CMYK", (255, 0, 0, 0), GREY_PRESS, (119, 119, 119)),
        ("JPEG", "RGB", (200, 0, 0), RED_IS_GREEN[:150], (200, 0, 0)),
        ("JPEG", "RGB", (200, 0, 0), LINEAR_GREY, (200, 0, 0)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_colours_are_those_that_the_profile_means(format, mode, stored, profile, shown):
    image = Image.new(mode, (64, 64), stored)
    data = heic(image, icc_profile=profile) if format == "HEIC" else saved(image, format, icc_profile=profile)
    for file in (extract(data).thumbnail, exported(data, "png"), exported(data, "jpeg")):
        assert Image.open(io.BytesIO(file)).convert("RGB").getpixel((9, 9)) == pytest.approx(shown, abs=6)


def test_a_reduced_picture_with_a_profile_keeps_its_colours_and_its_transparency():
    image = Image.new("RGBA", (1600, 800), (0, 0, 255, 0))
    image.paste((200, 0, 0, 255), (0, 0, 800, 800))
    picture = decode(saved(image, "PNG", icc_profile=RED_IS_GREEN))
    assert picture.rgb.shape[1] < 800
    assert picture.rgb[9, 9] == pytest.approx((0, 200, 0), abs=6)
    assert (picture.alpha[9, 9], picture.alpha[9, -9]) == (255, 0)


NOISE = Image.fromarray(np.random.default_rng(0).integers(180, 255, (800, 600, 3), np.uint8))


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_may_lack_its_end_but_not_most_of_its_picture(progressive):
    data = saved(NOISE, "JPEG", progressive=progressive)
    assert full_size(data[:-2]) == full_size(data)
    cut = data[: len(data) * 9 // 10]
    assert decode(cut).rgb.min() > 160
    assert np.asarray(Image.open(io.BytesIO(exported(cut, "jpeg"))))[-1].mean() > 200
    for read in (decode, full_size):
        with pytest.raises(ImageError, match="truncated"):
            read(data[: len(data) // (20 if progressive else 2)])


def chunk(kind, body, checksum=None):
    return len(body).to_bytes(4) + kind + body + (checksum or zlib.crc32(kind + body).to_bytes(4))


def png_with(chunks, at=33):
    data = saved(drawn())
    return data[:at] + chunks + data[at:]


@pytest.mark.parametrize("at", [33, -12])
@pytest.mark.parametrize(
    "chunks",
    [
        chunk(b"tEXt", b"Comment\0hello", b"oops"),
        chunk(b"pHYs", bytes(9), b"oops") + chunk(b"sRGB", b""),
        chunk(b"zTXt", b"Comment\0\0" + zlib.compress(bytes(5_000_000))),
        chunk(b"iTXt", b"XML:com.adobe.xmp\0\1\0\0\0" + zlib.compress(bytes(5_000_000))),
        chunk(b"iCCP", b"name\0\0" + zlib.compress(bytes(5_000_000))),
        chunk(b"zTXt", b"Comment\0\0" + zlib.compress(bytes(1_000_000))) * 100,
    ],
    ids=range(6),
)
def test_a_png_is_read_without_its_bad_or_huge_metadata(chunks, at):
    data = png_with(chunks, at)
    assert extract(data).shapes
    assert Image.open(io.BytesIO(exported(data, "png"))).tobytes() == drawn().tobytes()
    assert Image.open(io.BytesIO(without_metadata(data))).tobytes() == drawn().tobytes()


BOX = '<rect width="400" height="320" {}/>'
INKED = BOX.format('class="a b" fill="var(--ink, blue)"')


@pytest.mark.parametrize(
    "content",
    [
        "<style>:root{--ink:red}</style>" + INKED,
        BOX.format('style="fill: var(--no, var(--none, rgb(255, 0, 0)))"'),
        "<style>svg{--ink:rgb(var(--r),0,0);--r:255} rect{fill:var(--ink)}</style>" + BOX.format(""),
        f'<g style="--ink:lime"><g style="--ink:red">{INKED}</g></g><g style="--ink:lime"/>',
        "<style>svg > .a.b{--ink:red} .a{--ink:lime} g .a{--ink:lime}</style>" + INKED,
        "<style>*{--ink:red} @media (prefers-color-scheme:dark){*{--ink:lime}}</style>" + INKED,
        "<style>.a{fill:red} rect{fill:var(--no,lime)}</style>" + INKED,
        '<g fill="red">' + BOX.format('style="fill:var(--no)"') + "</g>",
        BOX.format('style="--a:var(--b);--b:var(--a);fill:var(--a,red)"'),
        f'<symbol id="s">{INKED}</symbol><use href="#s"/><use href="#s" style="--ink:red"/>',
        BOX.format(
            'style="--v0:x;{};fill:var(--v40,red)"'.format(
                ";".join(f"--v{n + 1}:var(--v{n}) var(--v{n})" for n in range(40))
            )
        ),
    ],
    ids=range(11),
)
def test_css_variables_colour_an_svg(content):
    assert decode(svg(content)).rgb[50, 50].tolist() == [255, 0, 0]


def test_the_work_on_variables_is_bounded():
    sheet = "".join(f"#n{n}{{--a:red}}" for n in range(400))
    with pytest.raises(ImageError, match="variables take over the limit"):
        decode(svg(f"<style>{sheet}</style>{INKED}" + "<g/>" * 20_000))


def rdf(description):
    spaces = 'xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:n="http://ns.test/"'
    return f"<rdf:RDF {spaces}>{description}</rdf:RDF>"


LICENSED = rdf(f'<n:Work><n:license rdf:resource="{BY}"/></n:Work>')


@pytest.mark.parametrize(
    ("data", "licence"),
    [
        (saved(drawn(), "JPEG", xmp=LICENSED.encode()), BY),
        (
            saved(drawn(), "WEBP", xmp=rdf('<n:D n:WebStatement="http://a.test/"/>').encode()),
            "http://a.test/",
        ),
        (saved(drawn(), "JPEG", exif=exif(Copyright="Ann, CC BY 4.0")), BY),
        (png_with(chunk(b"tEXt", f"Copyright\0See {BY}.".encode()), -12), BY),
        (png_with(chunk(b"iTXt", b"XML:com.adobe.xmp\0\0\0\0\0" + LICENSED.encode())), BY),
        (svg(f"<metadata>{LICENSED}</metadata>"), BY),
        (saved(drawn(), "JPEG", exif=exif(Copyright="Ann, http://ann.test/")), None),
        (saved(drawn(), "JPEG", xmp=LICENSED.replace(BY, "javascript:x").encode()), None),
        (saved(drawn(), "JPEG", xmp=b"\xff<broken"), None),
    ],
    ids=range(9),
)
def test_a_licence_in_the_file(data, licence):
    assert licence_in(data, decode(data)) == licence
