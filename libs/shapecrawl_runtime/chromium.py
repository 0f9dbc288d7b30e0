"""What rendering needs of the machine."""

import importlib.util
import shutil

from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.errors import ShapecrawlError

_PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")


def find_chromium(settings: Settings) -> str:
    """Raises an error that says what to install."""
    if importlib.util.find_spec("playwright") is None:
        raise ShapecrawlError(
            "Rendering needs Playwright, of the extra `render`. Run: pip install playwright"
        )
    for name in [settings.chromium] if settings.chromium else _PROGRAMS:
        if program := shutil.which(name):
            return program
    if settings.chromium:
        raise ShapecrawlError(f"SHAPECRAWL_CHROMIUM names {settings.chromium}, which is no program.")
    raise ShapecrawlError(
        "Rendering needs Chromium. Install it (on Debian: apt install chromium), or name its program in "
        "SHAPECRAWL_CHROMIUM."
    )
