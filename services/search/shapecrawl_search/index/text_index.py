"""Images by their words, ranked with BM25. Any number of processes read; one at a time writes."""

import copy
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import tantivy
from filelock import FileLock

from shapecrawl_runtime.errors import Unavailable
from shapecrawl_schemas.access import CrawlSet
from shapecrawl_search.index.text_query import in_view, parts_only, word_query
from shapecrawl_search.index.text_schema import HASH_COLUMNS, HASH_LAYOUT, SCHEMA, documents
from shapecrawl_search.model.catalogue import ListedImage
from shapecrawl_search.model.query import Addressed, Filters
from shapecrawl_web.terms import words

_WRITER_BYTES = 64_000_000
_MOST_SPELLINGS = 500
_ALL = Filters()


class WordIndex:
    def __init__(self, folder: Path | str) -> None:
        self._folder = Path(folder)
        self._writer: tantivy.IndexWriter | None = None
        self._loaded: list[tuple[int, int, int]] = []
        """The stamp of the commit that is read. A list, since limited views share it."""
        self.crawls: CrawlSet | None = None
        """The only ones that queries see, or None for all."""
        with self._own_errors():
            self._folder.mkdir(parents=True, exist_ok=True)
            with FileLock(self._folder / "opening.lock"):
                self._index = tantivy.Index(SCHEMA, str(self._folder))
            self._index.config_reader("manual")

    def limited_to(self, crawls: CrawlSet) -> "WordIndex":
        view = copy.copy(self)
        view.crawls = crawls
        return view

    def put(self, listed: ListedImage) -> None:
        """Adds or replaces the image. Like `remove`, it shows after `commit`."""
        self.remove(listed.image.id)
        with self._own_errors():
            for document in documents(listed):
                self._writing().add_document(document)

    def remove(self, sha256: str) -> None:
        with self._own_errors():
            self._writing().delete_documents_by_term("sha256", sha256)

    def clear(self) -> None:
        with self._own_errors():
            self._writing().delete_all_documents()

    def holds_deleted(self) -> bool:
        """Whether the files still have the words of a removed or replaced document."""
        with self._own_errors():
            meta = json.loads((self._folder / "meta.json").read_bytes())
        return any(segment["deletes"] for segment in meta["segments"])

    def commit(self) -> None:
        """Also gives up the write lock, which the first `put` or `remove` took."""
        with self._own_errors():
            if self._writer is not None:
                self._writer.commit()
        self.close()

    def close(self) -> None:
        """Drops what was not committed."""
        writer, self._writer = self._writer, None
        if writer is not None:
            with self._own_errors():
                writer.wait_merging_threads()

    def search(
        self, text: str, filters: Filters, top: int, addressed: Addressed | None = None
    ) -> list[tuple[str, float]]:
        """Hashes and scores, best first. With empty text or only NOT, every score is 0."""
        return self._best(word_query(text, filters, addressed), top)

    def among(
        self,
        text: str,
        filters: Filters,
        hashes: Sequence[str],
        addressed: Addressed | None = None,
        *,
        own_words: bool = False,
    ) -> dict[str, float]:
        """Those of these images that match, with their scores."""
        named = tantivy.Query.const_score_query(tantivy.Query.term_set_query(SCHEMA, "sha256", hashes), 0)
        wanted = word_query(text, filters, addressed, own_words=own_words)
        both = [(tantivy.Occur.Must, wanted), (tantivy.Occur.Must, named)]
        return dict(self._best(tantivy.Query.boolean_query(both), len(hashes)))

    def sample(self, filters: Filters, size: int) -> list[str]:
        """Those with the greatest hashes: as good as random, and the same each time."""
        return [sha256 for sha256, _ in self._best(word_query("", filters), size, HASH_COLUMNS[0])]

    def _best(self, query: tantivy.Query, top: int, by: str | None = None) -> list[tuple[str, float]]:
        query, asked = in_view(query, self.crawls), top
        with self._own_errors():
            searcher = self._searcher()
            while True:
                hits = _hits(searcher, query, asked, by)
                # An image that two of a view's crawls share has a document for each.
                best: dict[str, float] = {}
                for sha256, score in hits:
                    best.setdefault(sha256, score)
                if len(best) >= top or len(hits) < asked:
                    return list(best.items())[:top]
                asked *= 2

    def _count(self, searcher: tantivy.Searcher, query: tantivy.Query) -> int:
        query = in_view(query, self.crawls)
        count = _count(searcher, query)
        if self.crawls is None:
            return count
        parts = _hits(searcher, parts_only(query), _count(searcher, parts_only(query)))
        return count - len(parts) + len(dict(parts))

    def matching(
        self, text: str, filters: Filters, most: int, addressed: Addressed | None = None
    ) -> dict[str, float]:
        """The best `most`, for restricting a search by image."""
        return dict(self.search(text, filters, most, addressed))

    def count(self, filters: Filters, text: str = "", addressed: Addressed | None = None) -> int:
        with self._own_errors():
            return self._count(self._searcher(), word_query(text, filters, addressed))

    def keywords_beside(self, word: str, edits: int) -> dict[str, int]:
        """The commonest keywords, with their counts, of the images that have one within so many edits.

        Tantivy finds those images, but does not tell which of their keywords was near.
        """
        near = tantivy.Query.fuzzy_term_query(SCHEMA, "keyword", word, edits, transposition_cost_one=True)
        request = {"keywords": {"terms": {"field": "keyword", "size": _MOST_SPELLINGS}}}
        with self._own_errors():
            buckets = self._searcher().aggregate(in_view(near, self.crawls), request)["keywords"]["buckets"]
        return {bucket["key"]: bucket["doc_count"] for bucket in buckets}

    def common_keywords(self, top: int, filters: Filters = _ALL) -> list[tuple[str, int]]:
        """Frequent words in their commonest spelling, each with how many images a search for it finds."""
        if top < 1:
            return []
        with self._own_errors():
            searcher = self._searcher()
            # More than `top`, as several spellings share a term.
            request = {"spellings": {"terms": {"field": "keyword", "size": min(3 * top + 50, 20_000)}}}
            among = in_view(word_query("", filters), self.crawls)
            buckets = searcher.aggregate(among, request)["spellings"]["buckets"]
            spellings: dict[tuple[str, ...], str] = {}
            for bucket in sorted(buckets, key=lambda bucket: (-bucket["doc_count"], bucket["key"])):
                spellings.setdefault(tuple(word.term for word in words(bucket["key"])), bucket["key"])
            counted = [
                (written, self._count(searcher, word_query(written, filters)))
                for written in spellings.values()
            ]
        return sorted(counted, key=lambda pair: (-pair[1], pair[0]))[:top]

    def _writing(self) -> tantivy.IndexWriter:
        if self._writer is None:
            self._writer = self._index.writer(_WRITER_BYTES, num_threads=1)
        return self._writer

    def _searcher(self) -> tantivy.Searcher:
        """Sees every commit so far, by any process: each one replaces this file."""
        meta = (self._folder / "meta.json").stat()
        stamp = (meta.st_ino, meta.st_mtime_ns, meta.st_size)
        if [stamp] != self._loaded:
            self._index.reload()
            self._loaded[:] = [stamp]
        return self._index.searcher()

    @contextmanager
    def _own_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError) as error:
            cause = "another process is writing to it" if "LockBusy" in str(error) else error
            raise Unavailable(f"cannot use the word index in {self._folder}: {cause}") from error


def _hits(
    searcher: tantivy.Searcher, query: tantivy.Query, top: int, by: str | None = None
) -> list[tuple[str, float]]:
    # Tantivy reserves room for as many hits as are asked for.
    limit = min(top, searcher.num_docs)
    if limit < 1:
        return []
    hits = searcher.search(query, limit, count=False, order_by_field=by).hits
    addresses = [address for _, address in hits]
    columns = [searcher.fast_field_values(name, addresses) for name in HASH_COLUMNS]
    hashes = map(bytes.hex, map(HASH_LAYOUT.pack, *columns))
    return [(sha256, score) for sha256, (score, _) in zip(hashes, hits, strict=True)]


def _count(searcher: tantivy.Searcher, query: tantivy.Query) -> int:
    return int(searcher.search(query, 1).count)  # type: ignore[attr-defined]
