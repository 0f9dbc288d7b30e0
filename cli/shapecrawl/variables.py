"""Noticing a mistyped SHAPECRAWL_* variable, which would otherwise do nothing in silence."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches

_PREFIX = "SHAPECRAWL_"


def near_misses(present: Iterable[str], known: Collection[str]) -> dict[str, str]:
    """Each unknown name that is like a known one. Others pass: Kubernetes sets many with our prefix."""
    suffixes = sorted(name.removeprefix(_PREFIX) for name in known)
    misses = {}
    for name in sorted(present):
        suffix = name.upper().removeprefix(_PREFIX)
        if not name.upper().startswith(_PREFIX) or name.upper() in known or suffix.startswith("TEST_"):
            continue
        # SHAPECRAWL_MONGO_URL and SHAPECRAWL_DATA_DIR are guesses, not slips of the finger.
        stem, _, ending = suffix.rpartition("_")
        guessed = [stem] if stem in suffixes and ending != "PORT" else []
        if like := guessed or get_close_matches(suffix, suffixes, n=1, cutoff=0.75):
            misses[name] = _PREFIX + like[0]
    return misses
