"""The opt-outs in a page's meta tags."""

from collections.abc import Iterable

from shapecrawl_parser.html.text import PageText
from shapecrawl_web.robots_meta import META_NAMES
from shapecrawl_web.usage import TDM_RESERVATION, superseded


def with_meta_directives(directives: Iterable[str], text: PageText) -> list[str]:
    """`directives` are those of the site and the headers."""
    robots, tdm = [], []
    for span in text.tagged("meta"):
        name = (span.node.attr("name") or "").strip().lower()
        if name in META_NAMES:
            robots.append(span.element.get("content", ""))
        elif name == TDM_RESERVATION:
            tdm.append(span.element.get("content", ""))
    return superseded(directives, tdm) + robots
