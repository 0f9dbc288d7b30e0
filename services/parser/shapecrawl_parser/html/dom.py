"""Bytes to a tree of elements, however broken or deep the markup."""

import re
from collections.abc import Mapping
from html import escape

from lxml import etree
from w3lib.encoding import html_to_unicode

Element = etree._Element

_FLATTENED_DEPTH = 512
# An element with its text takes about 300 bytes in the tree, however few it took in the source.
_MANY_TAGS = 1_000_000
_BLOCK_BYTES = 2**18
_PLAIN_PHRASE = re.compile(rb"<(b|code|em|font|i|s|small|span|strong|su[bp]|tt|u)>([^<]*+)</\1>", re.I)
_PLAIN_BLOCK = re.compile(rb"<(d[dt]|div|li|p|t[dhr])>([^<]*+)(?:</\1>|(?=<(?!div)\1>))|<br ?/?>", re.I)


def parse_html(body: bytes, url: str, content_type: str) -> tuple[Element, str]:
    """The root element, and the encoding that the page was in."""
    if body[-5:].lower() == b"<meta":
        body += b" "  # w3lib 2.6 panics on a page that is cut off just here.
    encoding, text = html_to_unicode(content_type, body, url=url)
    source = text.encode()
    del text
    if len(source) > _MANY_TAGS and source.count(b"<") > _MANY_TAGS:
        source = _without_plain_elements(source)
    root, complete = _parse(source)
    if not complete:
        flattener = _Flattener()
        etree.fromstring(source, etree.HTMLParser(encoding="utf-8", huge_tree=True, target=flattener))  # type: ignore[arg-type]
        root, _ = _parse(flattener.close())
    if root is None:
        return etree.Element("html"), encoding
    # libxml2 starts another root for what follows </html>, which browsers show like the rest.
    root.extend(list(root.itersiblings("*")))
    return root, encoding


def searchable(body: bytes) -> bytes:
    """Searching these is many times quicker than searching the tree. UTF-16 spaces them with zeros."""
    return body.lower().replace(b"\0", b"")


def _without_plain_elements(source: bytes) -> bytes:
    """Elements that have no attributes and hold only text are replaced by that text."""
    # In blocks, since a substitution keeps all its pieces until it ends.
    blocks = (source[start : start + _BLOCK_BYTES] for start in range(0, len(source), _BLOCK_BYTES))
    return b"".join(_PLAIN_BLOCK.sub(rb" \2 ", _PLAIN_PHRASE.sub(rb"\2", block)) for block in blocks)


def _parse(source: bytes) -> tuple[Element | None, bool]:
    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True, collect_ids=False)
    root = etree.fromstring(source, parser)
    return root, all(error.type_name != "ERR_RESOURCE_LIMIT" for error in parser.error_log)


class _Flattener:
    """Writes a page again with less nesting. libxml2 stops at 2,048 levels, which unclosed tags reach."""

    def __init__(self) -> None:
        self._output: list[str] = []
        self._depth = 0
        # The tags that are open in the output, each with its depth in the input.
        self._open: list[tuple[str, int]] = []

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if len(self._open) >= _FLATTENED_DEPTH:
            while len(self._open) > _FLATTENED_DEPTH // 2:
                self._close_innermost()
        self._depth += 1
        self._open.append((tag, self._depth))
        written = "".join(f' {name}="{escape(value)}"' for name, value in attributes.items())
        self._output.append(f"<{tag}{written}>")

    def end(self, tag: str) -> None:
        if self._open and self._open[-1] == (tag, self._depth):
            self._close_innermost()
        self._depth -= 1

    def data(self, text: str) -> None:
        in_script = self._open and self._open[-1][0] == "script"
        self._output.append(text if in_script else escape(text, quote=False))

    def close(self) -> bytes:
        return "".join(self._output).encode()

    def _close_innermost(self) -> None:
        self._output.append(f"</{self._open.pop()[0]}>")
