"""A page's visible text, and where in it each link, image and heading stands.

A stylesheet writes the text, so that Python does not visit every element. It puts a mark at the start
and at the end of each placed element, hidden or not, so the nth start belongs to the nth such element.
"""

import re
import secrets
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from lxml import etree

from shapecrawl_parser.html.dom import Element

HEADINGS = ("h1", "h2", "h3")
SURROUNDINGS = ("aside", "footer", "nav", "select")
BACKGROUND, PASSING_START, PASSING_END = "shapecrawl-background", "shapecrawl-start", "shapecrawl-end"
HOLDER = "shapecrawl-holder"
_INLINE = ("a", BACKGROUND, HOLDER, PASSING_START, PASSING_END)
_BOXES = (*HEADINGS, *SURROUNDINGS, "main")
_PLACED = ("area", "base", "frame", "iframe", "img", "link", "meta", "title", *_INLINE, *_BOXES)
_UNSEEN = ("datalist", "noembed", "noframes", "rp", "script", "style", "template", "desc", "metadata")
_BLOCKS = """
    address article blockquote br button caption center dd details dialog div dl dt fieldset
    figcaption figure form h4 h5 h6 header hr legend li menu ol option p pre rt section
    summary table td text textarea th tr ul
"""
_PHRASES = frozenset(("a", "b", "code", "em", "i", "small", "span", "strong"))
_HIDERS = frozenset(("hidden", "style"))
# Random, so that no page holds it.
_MARK = f"\x7f{secrets.token_hex(4)}"
_CONTROLS = re.compile("[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f]")
_SPACE = re.compile(r"\s")
_BLOCK_LENGTH = 2**18
_HIDING_STYLE = "contains(translate(., 'DISPLAYNOE ', 'displaynoe'), 'display:none')"
_HIDDEN = "shapecrawl-hidden"
# Each with a sign without which a page cannot have it.
_HIDING_ATTRIBUTES = {
    re.compile(rb"hidden(?<![\w=-]hidden)(?![\"'])"): etree.XPath("descendant-or-self::*/@hidden"),
    re.compile(rb"display *(?:&|: *[n&])"): etree.XPath(f"descendant-or-self::*/@style[{_HIDING_STYLE}]"),
}


def _template(tags: Iterable[str], content: str, mode: str = "") -> str:
    return f'<x:template match="{"|".join(tags)}" {mode}>{content}</x:template>'


def _stylesheet() -> etree.XSLT:
    hidden, space = 'mode="hidden"', "<x:text> </x:text>"
    shown_inside, hidden_inside = "<x:apply-templates/>", f"<x:apply-templates {hidden}/>"
    # Not a predicate in a pattern, for which libxslt counts each element's siblings: quadratic time.
    inside = (
        f'<x:choose><x:when test="@hidden or @style[{_HIDING_STYLE}]">{hidden_inside}</x:when>'
        f"<x:otherwise>{shown_inside}</x:otherwise></x:choose>"
    )
    templates = [
        _template(_BLOCKS.split(), space + shown_inside + space),
        _template(_INLINE, f"{_MARK}({inside}{_MARK})"),
        _template(_BOXES, f" {_MARK}({inside}{_MARK}) "),
        _template(set(_PLACED) - {*_INLINE, *_BOXES}, f"{_MARK}({hidden_inside}{_MARK}) "),
        _template([*_UNSEEN, _HIDDEN], hidden_inside),
        # Pages hide their whole body until a script has run.
        _template(["html", "body"], space + shown_inside + space),
        _template(_PLACED, f"{_MARK}({hidden_inside}{_MARK})", hidden),
        _template(["text()"], "", hidden),
    ]
    return etree.XSLT(
        etree.XML(
            '<x:stylesheet version="1.0" xmlns:x="http://www.w3.org/1999/XSL/Transform">'
            f'<x:output method="text" encoding="utf-8"/>{"".join(templates)}</x:stylesheet>'
        )
    )


# libxslt counts two steps for each of a tree's up to 2,048 levels, and stops at 3,000 unless told.
etree.XSLT.set_global_max_depth(5000)  # type: ignore[attr-defined]
_transform = _stylesheet()


def _write_marked_text(root: Element, source: bytes | None) -> str:
    """Hidden elements are renamed meanwhile, which is far quicker than a test at every element."""
    found: list[Any] = [
        path(root) for sign, path in _HIDING_ATTRIBUTES.items() if source is None or sign.search(source)
    ]
    hiding = (attribute.getparent() for attributes in found for attribute in attributes)
    renamed = {element: element.tag for element in hiding if _may_rename(element.tag)}
    for element in renamed:
        element.tag = _HIDDEN
    text = str(_transform(root))
    for element, tag in renamed.items():
        # Broken markup has names that lxml would refuse, and that nothing looks for.
        element.tag = tag if tag.isascii() and tag.isalpha() else "span"
    return text


def _single_spaced(text: str) -> str:
    """A long text goes in blocks, since a list of all its words takes many times its size."""
    blocks, start = [], 0
    while start < len(text):
        space = _SPACE.search(text, start + _BLOCK_LENGTH)
        end = space.end() if space else len(text)
        block = " ".join(text[start:end].split())
        if block:
            blocks.append(block)
        start = end
    return " ".join(blocks)


def _may_rename(tag: str) -> bool:
    return tag not in _PLACED and tag not in ("html", "body")


@dataclass(slots=True)
class Span:
    element: Element
    tag: str
    start: int
    end: int


class PageText:
    def __init__(self, root: Element, source: bytes | None = None) -> None:
        """The `searchable` source, if given, saves searching the tree for what is not there."""
        self.spans: list[Span] = []
        """The placed elements, in the page's order."""
        self._tagged: defaultdict[str, list[Span]] = defaultdict(list)
        elements, spans, tagged = root.iter(*_PLACED), self.spans, self._tagged
        first, *pieces = _single_spaced(_write_marked_text(root, source)).split(_MARK)
        texts, position, after_space = [first], len(first), first[-1:] in ("", " ")
        unfinished: list[Span] = []
        for piece in pieces:
            if piece[0] == "(":
                element = next(elements)
                tag = element.tag
                span = Span(element, tag, position, position)
                spans.append(span)
                tagged[tag].append(span)
                unfinished.append(span)
            else:
                unfinished.pop().end = position
            text = piece[2:] if after_space and piece[1:2] == " " else piece[1:]
            if text:
                texts.append(text)
                position += len(text)
                after_space = text[-1] == " "
        self.whole = "".join(texts)

    def tagged(self, tag: str) -> list[Span]:
        return self._tagged[tag]

    def opening(self, length: int) -> str:
        return _printable(self.whole[:length]).strip()

    def inside(self, span: Span, length: int) -> str:
        return _printable(self.whole[span.start : min(span.end, span.start + length)]).strip()

    def outside(self, stretches: list[tuple[int, int]], least: int = 1) -> list[str]:
        """The runs of text that these stretches leave, if they have `least` characters."""
        whole, runs, position = self.whole, [], 0
        for start, end in (*sorted(stretches), (len(whole), len(whole))):
            if start - position >= least:
                runs.append(whole[position:start])
            if end > position:
                position = end
        return runs

    def around(self, span: Span, reach: int) -> str:
        """Up to `reach` characters from each side of the span's start, without half words."""
        start, end = max(0, span.start - reach), span.start + reach
        text = self.whole[start:end]
        if start and self.whole[start - 1] != " ":
            text = text[text.find(" ", 0, reach // 3) + 1 :]
        if self.whole[end : end + 1].strip() and (space := text.rfind(" ", -reach // 3)) > 0:
            text = text[:space]
        return _printable(text).strip()


def text_of(element: Element, length: int) -> str:
    """The visible text of one element."""
    plain = tidy(etree.tostring(element, method="text", encoding="unicode", with_tail=False), length)
    if not plain:
        return ""
    boxes = (element, element[0]) if len(element) == 1 and _is_sole_paragraph(element) else (element,)
    for inner in element.iter():
        if (inner not in boxes and inner.tag not in _PHRASES) or not _HIDERS.isdisjoint(inner.keys()):
            return PageText(element).opening(length)
    return plain


def _is_sole_paragraph(box: Element) -> bool:
    return box[0].tag == "p" and not f"{box.text or ''}{box[0].tail or ''}".strip()


def tidy(text: str | None, length: int) -> str:
    """An attribute or title as one line of at most `length` characters."""
    return " ".join(_printable(text).split())[:length].rstrip() if text else ""


def _printable(text: str) -> str:
    return text if text.isprintable() else _CONTROLS.sub("", text)
