"""Typed text as a tree of words, phrases and operators. All other punctuation is text."""

import re
from dataclasses import dataclass

from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_web.terms import words

MOST_CHARACTERS = 2000
MOST_NESTING = 32

_QUOTES = '"“”„‟«»＂「」『』'
_TOKEN = re.compile(
    rf"""(?P<minus>[-−](?=[\w({_QUOTES}]))
    | [{_QUOTES}](?P<phrase>[^{_QUOTES}]*)(?P<closed>[{_QUOTES}])?
    | (?P<bracket>[()])
    # Brackets inside an address, and a mark for inches, belong to the text.
    | (?P<text>https?://(?:[^\s(){_QUOTES}]|\([^\s()]*\))+ | (?:[^\s(){_QUOTES}]|(?<=\d)["”])+)""",
    re.VERBOSE,
)
_NAME = re.compile(r"://|\w_\w|\w\.[A-Za-z]{2}")
_WIDE_BRACKETS = str.maketrans("（）", "()")


@dataclass(frozen=True)
class Text:
    text: str
    quoted: bool = False


@dataclass(frozen=True)
class Not:
    part: "Node"


@dataclass(frozen=True)
class And:
    parts: tuple["Node", ...]


@dataclass(frozen=True)
class Or:
    parts: tuple["Node", ...]


Node = Text | Not | And | Or


def parse(text: str) -> Node | None:
    """None if the text has no word. NOT binds tightest, then AND, which a space also means, then OR."""
    if len(text) > MOST_CHARACTERS:
        raise ShapecrawlError(f"the query has {len(text):,} characters; the limit is {MOST_CHARACTERS:,}")
    # Bytes that a terminal could not decode arrive as lone surrogates.
    tokens = _tokens(text.encode(errors="replace").decode().translate(_WIDE_BRACKETS))[::-1]
    if not any(isinstance(token, Text) or token.isalpha() for token in tokens):
        return None
    tree = _alternatives(tokens, 0)
    if tokens:
        raise ShapecrawlError("the query has a closing bracket that nothing opened")
    return tree


def is_plain(text: str) -> bool:
    """Whether it is words alone, which may describe a picture: no operator, phrase, address or file name."""
    parse(text)
    tokens = _tokens(text.translate(_WIDE_BRACKETS))
    described = [isinstance(one, Text) and not one.quoted and not _NAME.search(one.text) for one in tokens]
    return bool(described) and all(described)


def _tokens(text: str) -> list[Text | str]:
    tokens: list[Text | str] = []
    for found in _TOKEN.finditer(text):
        if found["phrase"] is not None and not found["closed"]:
            raise ShapecrawlError("the query has a quotation mark that is never closed")
        if found["minus"]:
            tokens.append("NOT")
        elif found[0] == ")" and tokens[-1:] == ["("]:
            tokens.pop()  # As in print().
        elif found[0] in ("AND", "OR", "NOT", "(", ")"):
            tokens.append(found[0])
        else:
            content = found["text"] or found["phrase"]
            if words(content):
                tokens.append(Text(content, quoted=not found["text"]))
    return tokens


def _alternatives(tokens: list[Text | str], depth: int) -> Node:
    """Like the two below, it takes what it reads off the end of `tokens`."""
    parts = [_conjunction(tokens, depth, None)]
    while _take(tokens, "OR"):
        parts.append(_conjunction(tokens, depth, "OR"))
    return parts[0] if len(parts) == 1 else Or(tuple(parts))


def _conjunction(tokens: list[Text | str], depth: int, after: str | None) -> Node:
    parts = [_operand(tokens, depth, after)]
    while tokens and tokens[-1] not in ("OR", ")"):
        parts.append(_operand(tokens, depth, "AND" if _take(tokens, "AND") else None))
    return parts[0] if len(parts) == 1 else And(tuple(parts))


def _operand(tokens: list[Text | str], depth: int, after: str | None) -> Node:
    negated = False
    while _take(tokens, "NOT"):
        negated, after = not negated, "NOT"
    token = tokens.pop() if tokens else None
    if isinstance(token, Text):
        return Not(token) if negated else token
    if token == "(":
        if depth == MOST_NESTING:
            raise ShapecrawlError(f"the query nests brackets more than {MOST_NESTING} deep")
        inner = _alternatives(tokens, depth + 1)
        if _take(tokens, ")"):
            return Not(inner) if negated else inner
    elif after or token in ("AND", "OR"):
        operator, side = (after, "after") if after else (token, "before")
        raise ShapecrawlError(
            f'{operator} needs a word {side} it; to find the word itself, write "{operator}"'
        )
    elif token == ")":
        raise ShapecrawlError("the query has a closing bracket that nothing opened")
    raise ShapecrawlError("the query has a bracket that is never closed")


def _take(tokens: list[Text | str], operator: str) -> bool:
    found = tokens[-1:] == [operator]
    if found:
        tokens.pop()
    return found
