"""An SVG's pixels. The renderer sees only a sealed copy, in which embedded images are our own PNGs."""

import base64
import io
from collections.abc import Callable
from urllib.parse import unquote

import resvg_py
from lxml import etree
from PIL import Image

from shapecrawl_vision.base.errors import ImageError
from shapecrawl_vision.files.fonts import font_options
from shapecrawl_vision.files.svg_source import declared_size, links, sealed
from shapecrawl_vision.files.svg_variables import resolve_variables


def render(data: bytes, longest_side: int, read_raster: Callable[[bytes], Image.Image]) -> Image.Image:
    """RGBA, of `longest_side` whatever size the file declares."""
    size = declared_size(data)
    width, height = (max(1, round(side / max(size) * longest_side)) for side in size)
    root = sealed(data, size, (width, height))
    resolve_variables(root)
    for element in root.iter("{*}image", "{*}feImage"):
        for name, target in links(element):
            # The renderer would decode any size, and follow the links of an SVG that poses as a raster.
            try:
                raster = read_raster(base64.b64decode(unquote(target.partition(",")[2]) + "=="))
            except ValueError as error:
                if isinstance(error, ImageError) and error.reason == "too_many_pixels":
                    raise
                del element.attrib[name]
            else:
                element.set(name, _data_url(raster))
    # Loading fonts costs more than most drawings do.
    wordless = next(root.iter("{*}text"), None) is None
    source = etree.tostring(root, encoding="unicode")
    try:
        if wordless:
            png = resvg_py.svg_to_bytes(source, dpi=96, skip_system_fonts=True)
        else:
            with font_options() as fonts:
                png = resvg_py.svg_to_bytes(source, dpi=96, **fonts)
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic in Rust is no `Exception`, and cannot be imported.
        raise ImageError("bad_image", f"the SVG file cannot be drawn: {error}") from error
    return Image.open(io.BytesIO(png), formats=["png"])


def _data_url(raster: Image.Image) -> str:
    file = io.BytesIO()
    raster.save(file, "PNG", compress_level=1)
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()
