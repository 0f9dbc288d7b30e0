"""Copies of real sites that cannot lead a crawl off loopback."""

import re
from pathlib import Path
from urllib.parse import unquote

_FOREIGN = re.compile(
    rb"""(["'(])(?:https?:)?//(?=[^"')]*\.(?:png|jpe?g|gif|svg|webp|ico|css)\b)""", re.IGNORECASE
)


def without_foreign_images(html: bytes) -> bytes:
    """A crawl's scope bounds only its pages, so these images and sheets become missing files of the site."""
    return _FOREIGN.sub(rb"\1/elsewhere/", html)


def contained(folder: Path):
    """Routes for `Web.site`."""

    def answer(request):
        path = folder / unquote(request.path.partition("?")[0]).lstrip("/")
        if path.is_dir():
            path /= "index.html"
        return (
            without_foreign_images(path.read_bytes())
            if path.suffix in (".html", ".css") and path.is_file()
            else path
        )

    return {"/*": answer}
