"""Whether a body's owner lets it be archived. `pages.raw` also holds pages that the parser will not keep."""

import codecs
from collections.abc import Collection, Mapping

from lxml import etree

from shapecrawl_schemas.images import FoundImage
from shapecrawl_schemas.pages import RawPage
from shapecrawl_web.image_urls import is_inline
from shapecrawl_web.robots_meta import META_NAMES, refusals
from shapecrawl_web.usage import TDM_RESERVATION, superseded


def may_archive(event: RawPage | FoundImage, body: bytes, opt_outs: Collection[str]) -> bool:
    if is_inline(event.url):
        return False  # It was no response, and is archived as part of its page if that may be.
    said = list(event.fetch.directives or ())
    tdm_values: list[str] = []
    if isinstance(event, FoundImage):
        said += event.page_reserved or ()
    if isinstance(event, RawPage) and event.kind == "page" and body:
        if body.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            body = body.decode("utf-16", errors="replace").encode()
        # The words are ASCII, and every byte is valid in this encoding.
        parser = etree.HTMLParser(encoding="iso-8859-1", huge_tree=True, target=_MetaTags(said, tdm_values))  # type: ignore[arg-type]
        etree.fromstring(body, parser)
    return refusals(superseded(said, tdm_values), {*opt_outs, "noarchive"}).page is None


class _MetaTags:
    def __init__(self, directives: list[str], tdm_values: list[str]) -> None:
        self._by_name = {**dict.fromkeys(META_NAMES, directives), TDM_RESERVATION: tdm_values}

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if tag == "meta" and (name := attributes.get("name", "").strip().lower()) in self._by_name:
            self._by_name[name].append(attributes.get("content", ""))

    def close(self) -> None:
        pass
