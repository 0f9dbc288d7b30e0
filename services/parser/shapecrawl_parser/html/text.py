"""A page's visible text, and where in it each link, image and heading stands.

A stylesheet writes the text, so that Python does not visit every element. It puts a mark at the start
and at the end of each placed element, hidden or not, so the nth start belongs to the nth such element.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass

import turbohtml
from turbohtml.transform import Transform

from shapecrawl_parser.html.dom import TEMPLATE, Element, Node

HEADINGS = ("h1", "h2", "h3")
SURROUNDINGS = ("aside", "footer", "nav", "select")
BACKGROUND, PASSING_START, PASSING_END = "shapecrawl-background", "shapecrawl-start", "shapecrawl-end"
HOLDER = "shapecrawl-holder"
_INLINE = ("a", BACKGROUND, HOLDER, PASSING_START, PASSING_END)
_BOXES = (*HEADINGS, *SURROUNDINGS, "main")
_PLACED = ("area", "base", "iframe", "img", "link", "meta", "title", *_INLINE, *_BOXES)
_UNSEEN = ("datalist", "noembed", "noframes", "rp", "script", "style", TEMPLATE, "desc", "metadata")
_BLOCKS = """
    address article blockquote br button caption center dd details dialog div dl dt fieldset
    figcaption figure form h4 h5 h6 header hr legend li menu ol option p pre rt section
    summary table td text textarea th tr ul
"""
# Half a surrogate pair, which no page can hold.
_MARK = "\ud800"
_CONTROLS = re.compile("[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f]")
_SPACE = re.compile(r"\s")
_BLOCK_LENGTH = 2**18
_HIDDEN = "shapecrawl-hidden"


def _template(tags: Iterable[str], content: str, mode: str = "") -> str:
    return f'<x:template match="{"|".join(tags)}" {mode}>{content}</x:template>'


def _stylesheet() -> Transform:
    hidden, space = 'mode="hidden"', "<x:text> </x:text>"
    start, end = "*(", "*)"
    shown_inside, hidden_inside = "<x:apply-templates/>", f"<x:apply-templates {hidden}/>"
    templates = [
        _template(_BLOCKS.split(), space + shown_inside + space),
        _template(_INLINE, start + shown_inside + end),
        _template(_BOXES, space + start + shown_inside + end + space),
        _template(set(_PLACED) - {*_INLINE, *_BOXES}, start + hidden_inside + end + space),
        _template([*_UNSEEN, _HIDDEN], hidden_inside),
        _template(["html", "body"], space + shown_inside + space),
        _template(_PLACED, start + hidden_inside + end, hidden),
        _template(["text()"], "", hidden),
    ]
    sheet = turbohtml.parse_xml(
        '<x:stylesheet version="1.0" xmlns:x="http://www.w3.org/1999/XSL/Transform">'
        f'<x:output method="text"/>{"".join(templates)}</x:stylesheet>'
    )
    # XML cannot spell the mark.
    for text in sheet.descendants:
        if isinstance(text, turbohtml.Text):
            text.data = text.data.replace("*", _MARK)
    return Transform(sheet)


_transform = _stylesheet()


def _write_marked_text(root: Node) -> str:
    """Hidden elements are wrapped meanwhile, which is far quicker than a test at every element."""
    if root.tag != "html":  # The stylesheet starts at the top of a tree.
        root = Node("html", children=[copy(root)])
    suspects = root.select("[hidden], [style*=none i]")
    wrappers = [node.wrap(Node(_HIDDEN)) for node in suspects if _starts_hiding(node)]
    text = _transform(root)
    for wrapper in wrappers:
        wrapper.unwrap()
    return text


def _starts_hiding(node: Node) -> bool:
    style = (node.attr("style") or "").lower().replace(" ", "")
    # Pages hide their whole body until a script has run.
    hides = node.tag != "body" and (node.attr("hidden") is not None or "display:none" in style)
    return hides and node.closest(_HIDDEN) is None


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


@dataclass(slots=True)
class Span:
    node: Node
    tag: str
    start: int
    end: int

    @property
    def element(self) -> Element:
        return Element(self.node)


class PageText:
    def __init__(self, root: Node) -> None:
        self.spans: list[Span] = []
        """The placed elements, in the page's order."""
        self._tagged: defaultdict[str, list[Span]] = defaultdict(list)
        nodes, spans, tagged = root.iter_elements(_PLACED, include_self=True), self.spans, self._tagged
        first, *pieces = _single_spaced(_write_marked_text(root)).split(_MARK)
        texts, position, after_space = [first], len(first), first[-1:] in ("", " ")
        unfinished: list[Span] = []
        for piece in pieces:
            if piece[0] == "(":
                node = next(nodes)
                tag = node.tag
                span = Span(node, tag, position, position)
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


def text_of(node: Node, length: int) -> str:
    """The visible text of one element."""
    if not node.text.strip():
        return ""
    return tidy(_write_marked_text(node).replace(f"{_MARK}(", "").replace(f"{_MARK})", ""), length)


def tidy(text: str | None, length: int) -> str:
    """An attribute or title as one line of at most `length` characters."""
    return " ".join(_printable(text).split())[:length].rstrip() if text else ""


def _printable(text: str) -> str:
    return text if text.isprintable() else _CONTROLS.sub("", text)
