"""The opt-outs in a page's meta tags."""

from collections.abc import Iterator

from shapecrawl_parser.html.text import PageText
from shapecrawl_web.robots_meta import META_NAMES


def meta_directives(text: PageText) -> Iterator[str]:
    for span in text.tagged("meta"):
        if span.element.get("name", "").strip().lower() in META_NAMES:
            yield span.element.get("content", "")
