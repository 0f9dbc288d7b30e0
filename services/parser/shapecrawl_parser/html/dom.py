"""Bytes to the tree of elements that a browser would build, however broken or deep the markup."""

import re
from collections.abc import Mapping
from html import escape
from typing import cast

import turbohtml
from lxml import etree
from turbohtml.clean import strip_comments_node
from turbohtml.etree import ElementView
from w3lib.encoding import html_to_unicode

Element = ElementView
Node = turbohtml.Element
"""An `Element` without ElementTree's methods. It is several times cheaper to make and to read."""

TEMPLATE = "shapecrawl-template"
"""Stands for a `<template>`, whose content is otherwise no part of the tree."""

# turbohtml's stylesheets stop at level 400, and its parser opens no element below level 512.
_TOO_DEEP = turbohtml.XPath("/*" * 380)
# Half of that at most, since the parser may put a body and a row between each table and its cell.
_FLATTENED_DEPTH = 180
# An element with its text takes about 300 bytes in the tree, however few it took in the source.
_MANY_TAGS = 1_000_000
_BLOCK_LENGTH = 2**18
_PLAIN_PHRASE = re.compile(r"<(b|code|em|font|i|s|small|span|strong|su[bp]|tt|u)>([^<]*+)</\1>", re.I)
_PLAIN_BLOCK = re.compile(r"<(d[dt]|div|li|p|t[dhr])>([^<]*+)(?:</\1>|(?=<(?!div)\1>))|<br ?/?>", re.I)
_VOID = "area|base|br|col|embed|frame|hr|img|input|link|meta|param|source|track|wbr"
# Up to its `/>`. One that follows a quote is a script's string.
# No possessive group, which Python 3.11.2 lets keep what a failed round took.
_SELF_CLOSED = re.compile(
    rf"""(?<!["'`])<(?!(?:{_VOID})\b)([a-z][\w:-]*+)(?:\s++[\w:-]++\s*+=\s*+(?:"[^"]*+"|'[^']*+'))*\s*+""",
    re.I,
)
# HTML drops frames that follow any content, and all content that follows frames. An area may stand anywhere.
_FRAMESET, _FRAME = re.compile(r"</?frameset\b[^<>]*>", re.I), re.compile(r"<frame(?=\s)", re.I)


def parse_html(body: bytes, url: str, content_type: str) -> tuple[Element, str]:
    """The root element, and the encoding that the page was in."""
    if body[-5:].lower() == b"<meta":
        body += b" "  # w3lib 2.6 panics on a page that is cut off just here.
    encoding, source = html_to_unicode(content_type, body, url=url)
    if len(source) > _MANY_TAGS and source.count("<") > _MANY_TAGS:
        source = _without_plain_elements(source)
    source = _with_end_tags(source)
    if "rameset" in source or "RAMESET" in source:
        source = _FRAME.sub("<area", _FRAMESET.sub(" ", source))
    root = _parse(source)
    if _TOO_DEEP(root):
        del root
        root = _parse(_flattened(source))
        # Where lxml saw only text, as in a `<script>` within `<math>`.
        for box in cast(list[Node], _TOO_DEEP(root)):
            box.extend(list(box.iter_elements()))
    return Element(root), encoding


def searchable(body: bytes) -> bytes:
    """Searching these is many times quicker than searching the tree. UTF-16 spaces them with zeros."""
    return body.lower().replace(b"\0", b"")


def _without_plain_elements(source: str) -> str:
    """Elements that have no attributes and hold only text are replaced by that text."""
    # In blocks, since a substitution keeps all its pieces until it ends.
    blocks = (source[start : start + _BLOCK_LENGTH] for start in range(0, len(source), _BLOCK_LENGTH))
    return "".join(_PLAIN_BLOCK.sub(r" \2 ", _PLAIN_PHRASE.sub(r"\2", block)) for block in blocks)


def _with_end_tags(source: str) -> str:
    """HTML leaves XML's `<script/>` open, which would swallow the rest of the page."""
    pieces, copied, searched = list[str](), 0, 0
    while (end := source.find("/>", searched)) >= 0:
        start = source.rfind("<", searched, end)
        searched = end + len("/>")
        if start >= 0 and (tag := _SELF_CLOSED.fullmatch(source, start, end)):
            pieces += source[copied:end], f"></{tag[1]}>"
            copied = searched
    return "".join([*pieces, source[copied:]])


def _parse(source: str) -> Node:
    root = turbohtml.parse(source, positions=False, allow_declarative_shadow_roots=False).root
    assert root
    for template in list(root.iter_elements("template")):
        if template.namespace is turbohtml.Namespace.HTML:
            box = Node(TEMPLATE)
            template.insert_before(box)
            box.extend(list(template[0].children))
            template.extract()
    # They would cut an element's text short.
    strip_comments_node(root)
    return root


def _flattened(source: str) -> str:
    """The page with less nesting. Unclosed tags are what nests it so deep."""
    flattener = _Flattener()
    etree.fromstring(source.encode(), etree.HTMLParser(encoding="utf-8", huge_tree=True, target=flattener))  # type: ignore[arg-type]
    return flattener.close()


class _Flattener:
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

    def close(self) -> str:
        return "".join(self._output)

    def _close_innermost(self) -> None:
        self._output.append(f"</{self._open.pop()[0]}>")
