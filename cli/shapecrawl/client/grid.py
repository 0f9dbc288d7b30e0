"""Images as HTML for a notebook. It loads nothing, and all text in it is escaped."""

import base64
from collections.abc import Sequence
from html import escape
from typing import NamedTuple

_GRID = "display:flex;flex-wrap:wrap;gap:12px;font:12px/1.4 sans-serif"
_CELL = "width:140px;margin:0;overflow-wrap:anywhere"
_PICTURE = "width:140px;height:140px;object-fit:scale-down;background:#eee;display:block;margin:0"
_LONGEST_TEXT = 80


class Cell(NamedTuple):
    thumbnail: bytes | None
    heading: str
    text: str
    page: str


def grid(cells: Sequence[Cell], remarks: Sequence[str]) -> str:
    figures = "".join(map(_figure, cells))
    paragraphs = "".join(f"<p>{escape(remark)}</p>" for remark in remarks)
    # The classes keep MathJax from reading a caption's dollar signs as a formula.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><div style="{_GRID}">{figures}</div>{paragraphs}</div>'
    )


def _figure(cell: Cell) -> str:
    picture = f'<div style="{_PICTURE}"></div>'
    if cell.thumbnail:
        source = f"data:image/jpeg;base64,{base64.b64encode(cell.thumbnail).decode()}"
        picture = f'<img src="{source}" alt="" style="{_PICTURE}">'
    if cell.page.startswith(("http://", "https://")):
        picture = f'<a href="{escape(cell.page)}" target="_blank" rel="noreferrer">{picture}</a>'
    text = cell.text if len(cell.text) <= _LONGEST_TEXT else f"{cell.text[:_LONGEST_TEXT]}…"
    caption = f"<b>{escape(cell.heading)}</b><br>{escape(text)}"
    return f'<figure style="{_CELL}">{picture}<figcaption>{caption}</figcaption></figure>'
