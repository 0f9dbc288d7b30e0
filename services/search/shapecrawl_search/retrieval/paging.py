"""A page of a query's results, which neither repeats nor skips an image.

A deeper search weighs more candidates and may order the first ones differently. So results come in fixed
tiers, each adding only what the earlier ones lack.
"""

from dataclasses import replace
from typing import NamedTuple

from shapecrawl_search.model.query import MOST_RESULTS, Query
from shapecrawl_search.retrieval.feedback import Marks, refined
from shapecrawl_search.retrieval.results import Result
from shapecrawl_search.retrieval.searcher import Searcher

_TIERS = (50, 250, MOST_RESULTS)


class Page(NamedTuple):
    results: list[Result]
    next_offset: int | None
    total: int
    """On all pages, as far as the search went."""
    total_is_exact: bool
    """If not, a deeper search may find more."""


async def page_of(searcher: Searcher, query: Query, marks: Marks, offset: int, limit: int) -> Page:
    results: list[Result] = []
    end = offset + limit
    for top in _TIERS:
        seen = {listed.image.id for result in results for listed in (result.listed, *result.copies)}
        tier = await refined(searcher, replace(query, top=top, min_score=None), marks)
        new = [result for result in tier if result.listed.image.id not in seen]
        good = [result for result in new if query.min_score is None or query.admits(result.score)]
        results += good
        exhausted = len(tier) < top
        if exhausted and (marks.good or marks.bad):
            # Marks thin a tier out, so only the search without them shows whether more can be found.
            unmarked = await searcher.search(replace(query, top=top, min_score=None, fold_copies=False))
            exhausted = len(unmarked) < top
        ended = exhausted or bool(new and not good)
        if len(results) > end or ended:
            break
    exact = ended and len(results) <= MOST_RESULTS
    del results[MOST_RESULTS:]
    return Page(results[offset:end], end if len(results) > end else None, len(results), exact)
