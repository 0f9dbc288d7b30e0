"""The HTML standard's "parse a srcset attribute"."""

import re
from typing import NamedTuple

# A URL runs to the next space. Unless it ends in a comma, descriptors run to a comma outside brackets.
_CANDIDATE = re.compile(r"([^ \t\n\f\r,][^ \t\n\f\r]*+)(?:(?<=,)|((?:[^,(]++|\([^)]*+\)?)*+))")
_DESCRIPTOR = re.compile(r"[^ \t\n\f\r]+")
_VALID = re.compile(r"0*[1-9][0-9]*[wh]|(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?x")
_DESCRIBED = re.compile(r"\s\d[\d.]*[wx]\s*(?:,|$)")


class Candidate(NamedTuple):
    reference: str
    width: float = 0
    """0 if not given."""
    density: float = 1


def is_srcset(value: str) -> bool:
    """Whether it has a descriptor, which no single URL has."""
    return bool(_DESCRIBED.search(value))


def parse_srcset(srcset: str) -> list[Candidate]:
    """The candidates in order, without those whose descriptors are wrong."""
    candidates = []
    for reference, written in _CANDIDATE.findall(srcset):
        descriptors = _DESCRIPTOR.findall(written)
        units = "".join(sorted(descriptor[-1] for descriptor in descriptors))
        if units in ("", "w", "x", "hw") and all(map(_VALID.fullmatch, descriptors)):
            sizes = {descriptor[-1]: float(descriptor[:-1]) for descriptor in descriptors}
            candidates.append(Candidate(reference.rstrip(","), sizes.get("w", 0), sizes.get("x", 1)))
    return candidates
