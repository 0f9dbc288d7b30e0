"""The fonts for an SVG's text that names none, or one that is not installed."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from PIL import ImageFont


@contextmanager
def font_options() -> Iterator[dict[str, Any]]:
    """resvg's options. Its last resort is the serif family, so that is the one font that is always there."""
    font = ImageFont.load_default(size=16)
    assert isinstance(font, ImageFont.FreeTypeFont)
    family, _ = font.getname()
    with TemporaryDirectory() as folder:
        # Pillow holds its font in memory, and resvg reads only files.
        file = Path(folder, "fallback.ttf")
        file.write_bytes(font.font_bytes)
        yield {
            "font_files": [str(file)],
            "serif_family": family,
            "font_family": "DejaVu Sans",
            "sans_serif_family": "DejaVu Sans",
            "monospace_family": "DejaVu Sans Mono",
        }
