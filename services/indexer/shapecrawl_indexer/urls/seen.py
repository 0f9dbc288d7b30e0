"""The links that were let in lately, so that most links on a page need no look at the store. No I/O."""

import operator
from collections.abc import Iterable, Mapping
from functools import lru_cache

from shapecrawl_indexer.urls.candidates import Candidate, Standing
from shapecrawl_runtime.cache import BoundedCache
from shapecrawl_schemas.urls import Kind

_REMEMBERED = 200_000


class Seen:
    """It holds 64-bit hashes, which makes its size independent of the URLs' lengths.

    One new link in 10^14 meets another's hash, and waits for the next page that names it.
    """

    def __init__(self) -> None:
        self._standings: BoundedCache[int, Standing] = BoundedCache(_REMEMBERED)

    def has(self, crawl: str, url: str, kind: Kind) -> bool:
        return self._standings.get(hash((crawl, url, kind))) is not None

    def sift(
        self, crawl: str, candidates: Iterable[Candidate], *, adds_up: bool
    ) -> tuple[list[Candidate], dict[int, Standing]]:
        """The seeds and those that are new or better than before, and what to remember once they are in."""
        fresh, standings = [], dict[int, Standing]()
        for candidate in candidates:
            if candidate.signed_at or candidate.imported:
                fresh.append(candidate)
                continue
            key, standing = hash((crawl, candidate.url, candidate.kind)), candidate.standing
            seen = standings.get(key) or self._standings.get(key)
            if not seen or candidate.seed or (standing != seen and any(map(operator.lt, standing, seen))):
                standings[key] = tuple(map(min, standing, seen)) if seen else standing
                fresh.append(candidate)
            elif adds_up and candidate.trail:
                fresh.append(candidate)
        return fresh, standings

    def remember(self, standings: Mapping[int, Standing]) -> None:
        for key, standing in standings.items():
            self._standings.put(key, _shared(standing))


@lru_cache(maxsize=1024)
def _shared(standing: Standing) -> Standing:
    """One object for all that are equal, as most are."""
    return standing
