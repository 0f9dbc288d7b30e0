"""A crawl's link graph as files, and the job that ranks it in a process of its own.

The indexer writes pages, redirects, links and sightings, with a 64-bit key in place of each URL. The job
holds a few numbers for each page and redirect. Links and sightings pass through it a batch at a time.
"""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shapecrawl_indexer.jobs.pagerank import Floats, Links, Numbers, Ranks, analyse

Rows = NDArray[Any]
Keys = NDArray[np.int64]

_ID = "S24"
FILES: dict[str, list[tuple[str, str]]] = {
    "pages": [("key", "i8"), ("site", "i8"), ("id", _ID)],
    "redirects": [("key", "i8"), ("target", "i8"), ("target_id", _ID)],
    # A page's links must be in one batch, for its repeats to be found.
    "links": [("page", "i8"), ("target", "i8")],
    "sightings": [("page", "i8"), ("image", "i8"), ("id", _ID)],
    "numbered_links": [("sources", "i4"), ("targets", "i4"), ("within_site", "?")],
    "ranked_pages": [("id", _ID), *((name, "f8") for name in Ranks._fields)],
    "ranked_images": [("id", _ID), ("importance", "f8")],
}
_BATCH = 500


def append(folder: Path, name: str, rows: list[Any] | Rows) -> None:
    with (folder / name).open("ab") as file:
        np.save(file, np.asarray(rows, FILES[name]))


def batches(folder: Path, name: str) -> Iterator[Rows]:
    """As they were appended."""
    if (folder / name).exists():
        with (folder / name).open("rb") as file:
            while file.peek(1):
                yield np.load(file)


def rank_graph(folder: Path, most_hops: int) -> tuple[int, int]:
    """Writes `ranked_pages` and `ranked_images`. Returns the numbers of pages and links."""
    pages, redirects = _Index(_column(folder, "pages", "key")), _Redirects(folder, most_hops)
    links = _number_links(folder, pages, redirects)
    ranks = analyse(lambda: _numbered_links(folder), pages.size)
    start = 0
    for batch in batches(folder, "pages"):
        scores = (measure[start : start + len(batch)] for measure in ranks)
        append(folder, "ranked_pages", list(zip(batch["id"], *scores, strict=True)))
        start += len(batch)
    _rank_images(folder, pages, redirects, ranks.importance)
    return pages.size, links


def _column(folder: Path, name: str, field: str) -> Rows:
    empty = np.empty(0, FILES[name])[field]
    return np.concatenate([empty, *(batch[field].copy() for batch in batches(folder, name))])


class _Index:
    def __init__(self, keys: Keys) -> None:
        self.size = len(keys)
        self._numbers = np.argsort(keys).astype(np.int32)
        self._keys = keys[self._numbers]

    def numbers(self, keys: Keys) -> Numbers:
        """Where each stood among the keys, or -1."""
        if not self.size:
            return np.full(len(keys), -1, np.int32)
        places = np.searchsorted(self._keys, keys).clip(max=self.size - 1)
        return np.where(self._keys[places] == keys, self._numbers[places], -1)


class _Redirects:
    def __init__(self, folder: Path, most_hops: int) -> None:
        self._index = _Index(_column(folder, "redirects", "key"))
        self._targets = _column(folder, "redirects", "target")
        self._most_hops = most_hops
        self.target_ids = _column(folder, "redirects", "target_id")

    def follow(self, keys: Keys) -> tuple[Keys, Numbers]:
        """Where each leads, and the number of the last redirect on its way, or -1."""
        ends, last = keys.copy(), np.full(len(keys), -1, np.int32)
        for _ in range(self._most_hops):
            numbers = self._index.numbers(ends)
            if not (moved := numbers >= 0).any():
                break
            ends[moved], last[moved] = self._targets[numbers[moved]], numbers[moved]
        return ends, last


def _number_links(folder: Path, pages: _Index, redirects: _Redirects) -> int:
    sites, count = _column(folder, "pages", "site"), 0
    with (folder / "numbered_links").open("wb") as file:
        for batch in batches(folder, "links"):
            sources, targets = (
                pages.numbers(batch["page"]),
                pages.numbers(redirects.follow(batch["target"])[0]),
            )
            kept = (sources >= 0) & (targets >= 0) & (sources != targets)
            pairs = np.unique(sources[kept].astype(np.int64) << 32 | targets[kept])
            rows = np.empty(len(pairs), FILES["numbered_links"])
            rows["sources"], rows["targets"] = np.divmod(pairs, 1 << 32)
            rows["within_site"] = sites[rows["sources"]] == sites[rows["targets"]]
            # Bare, so that each round can read them in large batches.
            file.write(rows.tobytes())
            count += len(rows)
    return count


def _numbered_links(folder: Path, size: int = 2**16) -> Iterator[Links]:
    with (folder / "numbered_links").open("rb") as file:
        while len(rows := np.fromfile(file, FILES["numbered_links"], size)):
            yield Links(rows["sources"], rows["targets"], rows["within_site"])


def _rank_images(folder: Path, pages: _Index, redirects: _Redirects, importance: Floats) -> None:
    """An image URL and the end of its redirects take after their best page. SQLite sorts them on disk."""
    with contextlib.closing(sqlite3.connect(folder / "shown.sqlite")) as database:
        database.execute("CREATE TABLE shown (id, importance)")
        for batch in batches(folder, "sightings"):
            numbers = pages.numbers(batch["page"])
            shown, values = batch[numbers >= 0], importance[numbers[numbers >= 0]]
            _, last = redirects.follow(shown["image"])
            moved = last >= 0
            for ids, worth in ((shown["id"], values), (redirects.target_ids[last[moved]], values[moved])):
                rows = zip(ids.tolist(), worth.tolist(), strict=True)
                database.executemany("INSERT INTO shown VALUES (?, ?)", rows)
        best = database.execute("SELECT id, max(importance) FROM shown GROUP BY id")
        while found := best.fetchmany(_BATCH):
            append(folder, "ranked_images", found)
