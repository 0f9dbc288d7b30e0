"""What the URLs written in one page mean."""

import re
from urllib.parse import quote

from shapecrawl_parser.text import PageText
from shapecrawl_web.urls import MAX_URL_LENGTH, canonical_link, resolve

_MAX_KNOWN = 50_000
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
# Most references are plain paths, which need neither parsing nor escaping.
_PLAIN_PATH = re.compile(r"(/?|(?:\.\./)+)((?:[\w-][\w.-]*+/?)+)#?", re.ASCII)


class References:
    def __init__(self, text: PageText, url: str, encoding: str) -> None:
        self.page = canonical_link(url)
        written = (span.element.get("href") for span in text.tagged("base"))
        base = next((href for href in written if href is not None), "")
        self._base = resolve(base, url) or url
        self._legacy_encoding = None if encoding.startswith("utf") else encoding
        self._folders: dict[str, str | None] = {}
        self._known: dict[str, str | None] = {}

    def url_of(self, reference: str) -> str | None:
        # Many links of a page differ only after the #. It stays, since a space before it counts.
        reference = reference[: reference.find("#") + 1] or reference
        try:
            return self._known[reference]
        except KeyError:
            if len(self._known) >= _MAX_KNOWN:
                self._known.clear()
            return self._known.setdefault(reference, self._canonical(reference))

    def _canonical(self, reference: str) -> str | None:
        if plain := _PLAIN_PATH.fullmatch(reference):
            start, path = plain.groups()
            if start not in self._folders:
                self._folders[start] = canonical_link(start or "./", self._base)
            folder = self._folders[start]
            return folder + path if folder and len(folder) + len(path) <= MAX_URL_LENGTH else None
        return canonical_link(self._with_encoded_query(reference), self._base)

    def _with_encoded_query(self, reference: str) -> str:
        """Browsers send the query in the page's own encoding, and only the path in UTF-8."""
        if self._legacy_encoding is None or reference.isascii():
            return reference
        path, mark, query = reference.partition("?")
        return path + mark + _NOT_ASCII.sub(self._escaped, query)

    def _escaped(self, run: re.Match[str]) -> str:
        return quote(run[0], encoding=self._legacy_encoding, errors="xmlcharrefreplace")
