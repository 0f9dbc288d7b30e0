"""Owners' preferences for the use of their content, as opt-out words like those of a robots meta tag.

`Content-Signal` and `Content-Usage` give `nosearch` and `notrain`. TDMRep gives `notdm`.
"""

import re
from collections.abc import Iterable, Mapping

NO_SEARCH, NO_TRAINING, NO_MINING = "nosearch", "notrain", "notdm"
TDM_RESERVATION = "tdm-reservation"

# For each word, the labels that decide it, the most specific first. Sites still use those of early drafts.
_LABELS = {
    NO_SEARCH: (("search",), ("bots", "all")),
    NO_TRAINING: (("train-ai", "ai-train", "train-genai"), ("ai", "genai"), ("bots", "all", "tdm")),
}
KNOWN_LABELS = frozenset(label for levels in _LABELS.values() for level in levels for label in level)
_PREFERENCE = re.compile(r"(?<![\w;-])([a-z-]{1,20})\s*=\s*\"?(y|yes|n|no)(?![\w-])")
# In Content-Usage a semicolon starts a parameter. Before Content-Signal's yes or no, it is meant as a comma.
_TYPED_SEPARATOR = re.compile(r";(?=[a-z-]{1,20}\s*=\s*(?:yes|no)\b)")


def preferences(statement: str) -> dict[str, bool]:
    """Whether each use that `train-ai=n, search=y` names is allowed. The last of a label counts."""
    found = _PREFERENCE.findall(_TYPED_SEPARATOR.sub(",", statement.lower()))
    return {label: value.startswith("y") for label, value in found if label in KNOWN_LABELS}


def refused_uses(allowed: Mapping[str, bool]) -> set[str]:
    words = set()
    for word, levels in _LABELS.items():
        stated = ([allowed[label] for label in level if label in allowed] for level in levels)
        if not all(next(filter(None, stated), [])):
            words.add(word)
    return words


def reserves(values: Iterable[object]) -> bool | None:
    """What these values of `tdm-reservation` say. Any but 0 and 1 says nothing."""
    said = {part.strip(' \t"') for value in values for part in str(value).split(",")}
    return True if "1" in said else False if "0" in said else None


def superseded(directives: Iterable[str], tdm_values: Iterable[object]) -> list[str]:
    """In TDMRep a header supersedes the site's file, and a meta tag supersedes both."""
    reserved = reserves(tdm_values)
    if reserved is None:
        return list(directives)
    return [word for word in directives if word != NO_MINING] + [NO_MINING] * reserved


def reservations(directives: Iterable[str] | None) -> list[str]:
    """The words among these that keep content out of data sets."""
    return sorted({NO_TRAINING, NO_MINING}.intersection(directives or ()))
