"""Which images an export holds, and in what order."""

from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from shapecrawl_schemas.detections import Box
from shapecrawl_search.exports.omissions import Omission, Reason
from shapecrawl_search.exports.request import ExportRequest, Pick
from shapecrawl_search.model.candidates import MOST_GATHERED, candidates
from shapecrawl_search.model.catalogue import ListedImage, look_up
from shapecrawl_search.model.query import Example, Filters, Query
from shapecrawl_search.retrieval.addresses import images_at
from shapecrawl_store.interface import Store
from shapecrawl_store.private_paths import shared_urls
from shapecrawl_store.tables import IMAGES, REVIEWS

if TYPE_CHECKING:
    from shapecrawl_search.index.indexes import Indexes
    from shapecrawl_search.retrieval.results import Result

NOT_KEPT = "its original file was not kept"
_BATCH = 200

Batch = list[ListedImage]
Report = Callable[[Omission], None]


def omission(listed: ListedImage, reason: Reason, detail: str) -> Omission:
    seen = listed.appearances
    urls = (url for url in shared_urls(seen.urls, seen) if not url.startswith("data:"))
    return Omission(listed.image.id, next(urls, ""), reason, detail)


async def missed_faces(store: Store, hashes: list[str]) -> defaultdict[str, list[Box]]:
    """Those that reviewers have added."""
    rows = await store.get(REVIEWS, hashes)
    return defaultdict(list, {sha256: row.review.missed for sha256, row in rows.items()})


class Chooser:
    def __init__(self, store: Store, request: ExportRequest, indexes: "Indexes | None") -> None:
        self._store = store
        self._request = request
        self._indexes = indexes
        self.picks: dict[str, Pick] = {}
        for pick in request.picks or ():
            self.picks.setdefault(pick.sha256, pick)

    async def batches(self, report: Report, *, with_files: bool) -> AsyncIterator[Batch]:
        originals = await self._originals(with_files) if self._request.unique else {}
        async for batch in self._allowed(report, with_files):
            for listed in batch:
                if original := originals.get(listed.image.id):
                    report(omission(listed, "copy", f"it is a copy of {original}"))
            if kept := [listed for listed in batch if listed.image.id not in originals]:
                yield kept

    async def with_words(self, batch: Batch) -> Batch:
        if not self._request.text.strip() or self._request.searched:
            return batch
        assert self._indexes
        # Without a ranking, nothing would put an image's mere neighbours last.
        hashes = [one.image.id for one in batch]
        addressed = await images_at(self._store, self._request.text)
        found = self._indexes.words.among(self._request.text, Filters(), hashes, addressed, own_words=True)
        return [listed for listed in batch if listed.image.id in found]

    async def _allowed(self, report: Report, with_files: bool) -> AsyncIterator[Batch]:
        request = self._request
        async for asked in self._candidates() if request.picks is None else self._picked(report):
            batch = await self.with_words([one for one in asked if request.filters.allows(one)])
            told: set[str] = set()
            if request.filters.counts_faces or request.faces == "crop":
                for listed in batch:
                    if not listed.image.face_detector:
                        told.add(listed.image.id)
                        report(omission(listed, "unexamined", "nobody has looked for faces in it"))
                batch = await self._with_faces([one for one in batch if one.image.face_detector])
            if request.picks is not None:
                told.update(one.image.id for one in batch)
                for listed in asked:
                    if listed.image.id not in told:
                        report(omission(listed, "filtered", "it does not pass the filters"))
            yield await self._with_files(batch, report) if with_files else batch

    async def _candidates(self) -> AsyncIterator[Batch]:
        request, among = self._request, None
        filters = request.indexed_filters if request.indexes_are_current else None
        if filters or (request.text.strip() and not request.searched):
            assert self._indexes
            words, addressed = self._indexes.words, await images_at(self._store, request.text)
            filters = filters or Filters()
            if (found := words.count(filters, request.text, addressed)) <= MOST_GATHERED:
                among = words.matching(request.text, filters, found, addressed) if found else {}
        async for batch in candidates(self._store, request.filters, among):
            yield batch

    async def _picked(self, report: Report) -> AsyncIterator[Batch]:
        picks = list(self.picks.values())
        for start in range(0, len(picks), _BATCH):
            some = picks[start : start + _BATCH]
            found = await look_up(self._store, {at for pick in some for at in (pick.sha256, *pick.copies)})
            for pick in some:
                if pick.sha256 not in found:
                    report(Omission(pick.sha256, "", "unknown", "no stored image has this hash"))
                for copy in pick.copies:
                    if copy in found and copy not in self.picks:
                        report(omission(found[copy], "copy", f"it is a copy of {pick.sha256}"))
            yield [found[pick.sha256] for pick in some if pick.sha256 in found]

    async def _with_faces(self, examined: Batch) -> Batch:
        missed = await missed_faces(self._store, [one.image.id for one in examined])
        return [
            one
            for one in examined
            if self._request.filters.allows_faces(len(one.image.faces) + len(missed[one.image.id]))
            and (one.image.faces or self._request.faces != "crop")
        ]

    async def _with_files(self, batch: Batch, report: Report) -> Batch:
        """Those whose files are there, and may be passed on."""
        hashes = {one.image.id for one in batch}
        kept = hashes if self._request.images_as == "thumbnail" else await self._store.blobs.exists(hashes)
        passing = []
        for listed in batch:
            if refused := [word for word in listed.appearances.reserved if word in self._request.opt_outs]:
                report(omission(listed, "reserved", f"its owner says {' and '.join(refused)}"))
            elif listed.image.id not in kept:
                report(omission(listed, "not_kept", NOT_KEPT))
            else:
                passing.append(listed)
        return passing

    async def _originals(self, with_files: bool) -> dict[str, str]:
        """For each copy, the image that stands for it: the largest of those that the export could hold."""
        from shapecrawl_search.retrieval.filtered_knn import Selection
        from shapecrawl_search.retrieval.searcher import copies_of

        assert self._indexes
        sizes = {
            one.image.id: one.image.width * one.image.height
            async for batch in self._allowed(lambda _: None, with_files)
            for one in batch
        }
        order = sorted(sizes, key=lambda sha256: -sizes[sha256])
        everything = Selection(self._store, self._indexes, Query(), {})
        originals: dict[str, str] = {}
        for start in range(0, len(order), _BATCH):
            rows = await self._store.get(IMAGES, order[start : start + _BATCH])
            for sha256 in order[start : start + _BATCH]:
                if sha256 in originals or sha256 not in rows:
                    continue
                del sizes[sha256]
                for copy in await copies_of(Example(descriptors=rows[sha256].descriptors), everything):
                    if sizes.pop(copy.sha256, None) is not None:
                        originals[copy.sha256] = sha256
        return originals


def with_results(request: ExportRequest, results: Sequence["Result"]) -> ExportRequest:
    """The request for just these results of a search."""
    picks = [
        Pick(one.listed.image.id, round(one.score, 4), tuple(copy.image.id for copy in one.copies))
        for one in results
    ]
    return replace(request, picks=picks, searched=True)
