"""Typed text and filters as a tantivy query.

- Tantivy's own query syntax is never used, so typed text cannot name a field or break the query.
- Filters decide which images match, and add nothing to a score.
- A common word need not be present, unless it is quoted or the query has no other.
"""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from tantivy import FieldType, Occur, Query

from shapecrawl_schemas.access import CrawlSet
from shapecrawl_search.index.text_schema import FIELD_WEIGHTS, SCHEMA, WHOLE
from shapecrawl_search.index.text_syntax import And, Node, Not, Or, Text, parse
from shapecrawl_search.model.query import Addressed, Filters
from shapecrawl_vision.files.header import format_name
from shapecrawl_web.terms import Word, words
from shapecrawl_web.urls import host_of, seed_url

_LARGEST = 2**32


class _Scope(NamedTuple):
    fields: Sequence[str]
    addressed: Addressed


def word_query(
    text: str, filters: Filters, addressed: Addressed | None = None, *, own_words: bool = False
) -> Query:
    """Text that has no word, such as "???", matches nothing; empty text matches all.

    With `own_words`, what merely shares a page with the image counts neither for it nor against it.
    """
    scope = _Scope(["own"] if own_words else list(FIELD_WEIGHTS), addressed or {})
    if not text.strip():
        wanted = _unscored(Query.all_query())
    else:
        tree = parse(text)
        wanted = _query(tree, scope) if tree else Query.empty_query()
    return _every([wanted, *map(_unscored, _conditions(filters))])


def in_view(query: Query, crawls: CrawlSet | None) -> Query:
    """Among the documents of these crawls, or for None those of whole images."""
    if crawls is None:
        return _every([query, _unscored(_exactly("view", WHOLE))])
    views = [_exactly("view", name) for name in crawls.names]
    views += [Query.regex_query(SCHEMA, "view", f"{re.escape(start)}.*") for start in crawls.prefixes]
    return _every([query, _unscored(_some(views))])


def parts_only(query: Query) -> Query:
    """Among the documents that hold one crawl's part of a shared image."""
    return Query.boolean_query([(Occur.Must, query), (Occur.MustNot, _exactly("view", WHOLE))])


def _conditions(filters: Filters) -> list[Query]:
    conditions = []
    if filters.crawl:
        conditions.append(_exactly("crawl", filters.crawl))
    if filters.host:
        conditions.append(_exactly("host", host_of(seed_url(filters.host))))
    if filters.format:
        conditions.append(_exactly("format", format_name(filters.format)))
    if filters.min_size is not None or filters.max_size is not None:
        conditions.append(_between("size", filters.min_size, filters.max_size))
    if filters.counts_faces:
        conditions.append(_between("faces", filters.min_faces, filters.max_faces))
    if filters.licences:
        conditions.append(_some([_exactly("licence", term) for term in filters.licences]))
    if filters.min_confidence is not None:
        conditions.append(_from("confidence", filters.min_confidence))
    if filters.since is not None or filters.before is not None:
        conditions.append(_from("first_seen", filters.since or 0, filters.before))
    return conditions


def _from(field: str, least: float, below: float | None = None) -> Query:
    end = math.inf if below is None else float(below)
    return Query.range_query(SCHEMA, field, FieldType.Float, float(least), end, include_upper=False)


def _between(field: str, least: int | None, most: int | None) -> Query:
    bounds = least or 0, _LARGEST if most is None else most
    low, high = (min(max(bound, 0), _LARGEST) for bound in bounds)
    return Query.range_query(SCHEMA, field, FieldType.Unsigned, low, high)


def _query(node: Node, scope: _Scope) -> Query:
    match node:
        case Or(parts):
            return _some([_query(part, scope) for part in parts])
        case And(parts):
            return _conjunction(parts, scope)
        case Not():
            return _conjunction([node], scope)
        case Text(text, quoted=True):
            return _phrase(words(text), scope)
        case _:
            return _unquoted(node.text, scope)


def _conjunction(parts: Sequence[Node], scope: _Scope) -> Query:
    """Common words only add to the score, unless there are no others."""
    wanted = [part for part in parts if not isinstance(part, Not)]
    optional = [_is_filler(part) for part in wanted]
    clauses = [
        (Occur.Should if may_lack and not all(optional) else Occur.Must, _query(part, scope))
        for part, may_lack in zip(wanted, optional, strict=True)
    ]
    unwanted = [(Occur.MustNot, _query(part.part, scope)) for part in parts if isinstance(part, Not)]
    return Query.boolean_query((clauses or [(Occur.Must, _unscored(Query.all_query()))]) + unwanted)


def _is_filler(node: Node) -> bool:
    return isinstance(node, Text) and not node.quoted and all(map(_says_nothing, words(node.text)))


def _says_nothing(word: Word) -> bool:
    """A lone letter or digit is meant, as in "vitamin C" or "figure 3"."""
    return word.common and not (len(word.term) == 1 and word.term.isascii() and word.term != "a")


def _unquoted(text: str, scope: _Scope) -> Query:
    """What stood between two spaces: all its words, best in that order, or else an address."""
    found = words(text)
    if len(found) == 1:
        return _phrase(found, scope)
    needed = [word for word in found if not _says_nothing(word)] or found
    each = _every([_phrase([word], scope) for word in dict.fromkeys(needed)])
    stored = Query.term_set_query(SCHEMA, "sha256", list(scope.addressed.get(text, ())))
    return _some([each, _phrase(found, scope), _exactly("address", text), stored])


def _phrase(found: Sequence[Word], scope: _Scope) -> Query:
    def within(field: str) -> Query:
        if len(found) == 1:
            return Query.term_query(SCHEMA, field, found[0].term, index_option="freq")
        return Query.phrase_query(SCHEMA, field, [word.term for word in found])

    return _some([Query.boost_query(within(field), FIELD_WEIGHTS[field]) for field in scope.fields])


def _exactly(field: str, value: str) -> Query:
    return Query.term_query(SCHEMA, field, value.encode(errors="replace").decode(), index_option="basic")


def _unscored(query: Query) -> Query:
    return Query.const_score_query(query, 0.0)


def _every(queries: Sequence[Query]) -> Query:
    return Query.boolean_query([(Occur.Must, query) for query in queries])


def _some(queries: Sequence[Query]) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries])
