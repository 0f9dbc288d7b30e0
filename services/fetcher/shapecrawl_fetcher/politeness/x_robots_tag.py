"""What X-Robots-Tag headers say to us. No I/O."""

import re
from collections.abc import Collection, Iterable

from shapecrawl_fetcher.base.outcomes import FetchOutcome
from shapecrawl_fetcher.politeness.robots import AGENT
from shapecrawl_schemas.fetch_reasons import OptOut
from shapecrawl_web.usage import NO_MINING, NO_SEARCH, NO_TRAINING

MOST_WORDS = 32

# These take a value, and are no crawler's name: `max-image-preview: none` is not `none`.
_WITH_VALUE = frozenset({"unavailable_after", "max-snippet", "max-image-preview", "max-video-preview"})
_STATED = {
    NO_SEARCH: "its Content-Signal or Content-Usage refuses search",
    NO_TRAINING: "its Content-Signal or Content-Usage refuses training",
    NO_MINING: "its site reserves text and data mining by TDMRep",
}
_PREFIX = re.compile(r"\s*([a-z*][\w*-]*)(?:/[\w.]*)?\s*:")
_WORD = re.compile(r"[a-z0-9_-]{1,40}")


def directives_of(headers: Iterable[str], opt_outs: Collection[str]) -> list[str]:
    """A crawler's name holds until the next name or the end of its header."""
    words: dict[str, None] = {}
    for header in headers:
        ours = True
        for item in re.split("[,;]", header.lower()):
            start = 0
            while (prefix := _PREFIX.match(item, start)) and prefix[1] not in _WITH_VALUE:
                ours, start = prefix[1] in (AGENT, "*", "robots"), prefix.end()
            if not ours:
                continue
            for word in item[start:].split():
                if ":" in word or word in _WITH_VALUE:
                    break
                if _WORD.fullmatch(word):
                    words[word] = None
    # The bound must never cost an opt-out.
    return sorted(words, key=lambda word: word not in opt_outs)[: max(MOST_WORDS, len(opt_outs))]


def forbids_image(opt_outs: Iterable[str]) -> bool:
    """An image has no links to follow."""
    return any(word != "nofollow" for word in opt_outs)


def check_image(opt_outs: Iterable[str]) -> None:
    """Raises if one of the response's opt-outs forbids taking it."""
    for word in opt_outs:
        if forbids_image([word]):
            raise FetchOutcome("filtered", OptOut(word), _STATED.get(word, f"its X-Robots-Tag says {word}"))
