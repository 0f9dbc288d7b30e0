"""Whether a body's owner lets it be archived. `pages.raw` also holds pages that the parser will not keep."""

import codecs
from collections.abc import Collection, Mapping

from lxml import etree

from shapecrawl_schemas.images import FoundImage
from shapecrawl_schemas.pages import RawPage
from shapecrawl_web.image_urls import is_inline
from shapecrawl_web.robots_meta import META_NAMES, refusals


def may_archive(event: RawPage | FoundImage, body: bytes, opt_outs: Collection[str]) -> bool:
    if is_inline(event.url):
        return False  # It was no response, and is archived as part of its page if that may be.
    said = list(event.fetch.directives or ())
    if isinstance(event, RawPage) and event.kind == "page" and body:
        if body.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            body = body.decode("utf-16", errors="replace").encode()
        # The words are ASCII, and every byte is valid in this encoding.
        parser = etree.HTMLParser(encoding="iso-8859-1", huge_tree=True, target=_MetaTags(said))  # type: ignore[arg-type]
        etree.fromstring(body, parser)
    return refusals(said, {*opt_outs, "noarchive"}).page is None


class _MetaTags:
    def __init__(self, directives: list[str]) -> None:
        self._directives = directives

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if tag == "meta" and attributes.get("name", "").strip().lower() in META_NAMES:
            self._directives.append(attributes.get("content", ""))

    def close(self) -> None:
        pass
