"""Holding a few images against watches' words and filters, by search's own queries on an index in memory."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import tantivy

from shapecrawl_search.index.text_query import word_query
from shapecrawl_search.index.text_schema import FIELD_WEIGHTS, HASH_COLUMNS, SCHEMA, document
from shapecrawl_search.index.text_syntax import And, Node, Not, Or, parse
from shapecrawl_search.model.catalogue import ListedImage
from shapecrawl_search.model.query import Filters, Query
from shapecrawl_search.retrieval.filtered_knn import AROUND_SCORE
from shapecrawl_web.terms import words

_WRITER_BYTES = 15_000_000


class Batch:
    """Images are known by their places in the list."""

    def __init__(self, images: Sequence[ListedImage]) -> None:
        self._images = images

    def terms(self) -> set[str]:
        texts = (text for one in self._documents for name in FIELD_WEIGHTS for text in one.get_all(name))
        return {term for text in texts for term in text.split()}

    def passing(self, filters: Filters) -> set[int]:
        return set(range(len(self._images)) if filters == Filters() else self._found(word_query("", filters)))

    def word_scores(self, text: str) -> dict[int, float]:
        """For those that have the words, by where they have them. 0 if the text only rules words out."""
        found = self._found(word_query(text, Filters()))
        if not any(found.values()):
            return found
        own = self._found(word_query(text, Filters(), own_words=True))
        return {place: 1 if own.get(place) else AROUND_SCORE for place in found}

    @cached_property
    def _documents(self) -> list[tantivy.Document]:
        # One image may be here for several pages, so its place stands in for its hash.
        return [
            document(ListedImage(replace(one.image, id=f"{place:064x}"), one.appearances))
            for place, one in enumerate(self._images)
        ]

    @cached_property
    def _searcher(self) -> tantivy.Searcher:
        index = tantivy.Index(SCHEMA)
        index.config_reader("manual")
        writer = index.writer(_WRITER_BYTES, num_threads=1)
        for one in self._documents:
            writer.add_document(one)
        writer.commit()
        writer.wait_merging_threads()
        index.reload()
        return index.searcher()

    def _found(self, query: tantivy.Query) -> dict[int, float]:
        hits = self._searcher.search(query, len(self._images), count=False).hits
        places = self._searcher.fast_field_values(HASH_COLUMNS[-1], [address for _, address in hits])
        return {int(place or 0): score for place, (score, _) in zip(places, hits, strict=True)}


class WordSieve:
    """An inverted index of the watches that have no example, by words that they cannot match without."""

    def __init__(self, queries: Mapping[str, Query]) -> None:
        self._always: set[str] = set()
        self._by_term: defaultdict[str, set[str]] = defaultdict(set)
        for name, query in queries.items():
            if query.example or (query.by == "meaning" and query.meaning):
                continue
            tree = parse(query.text)
            terms = _needed(tree) if tree else set()
            if not terms:
                self._always.add(name)
            for term in terms:
                self._by_term[term].add(name)

    def candidates(self, batch: Batch) -> set[str]:
        terms: Iterable[str] = batch.terms() & self._by_term.keys() if self._by_term else ()
        return self._always.union(*(self._by_term[term] for term in terms))


def _needed(node: Node) -> set[str]:
    """Each image that matches has one of these terms. Empty if there are no such terms."""
    match node:
        case Not():
            return set()
        case And(parts):
            return next(filter(None, map(_needed, parts)), set())
        case Or(parts):
            each = [_needed(part) for part in parts]
            return set().union(*each) if all(each) else set()
        case _:
            is_address = "://" in node.text
            return set() if is_address else {word.term for word in words(node.text) if not word.common}
