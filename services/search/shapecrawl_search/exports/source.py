"""The records and image files that one export holds. Formats get them only from here."""

import asyncio
import contextlib
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from shapecrawl_control.crawls import stored_crawl
from shapecrawl_runtime.workers.pool import WorkerLost, WorkerPool
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_schemas.jobs import Embedding
from shapecrawl_search.exports.broken_links import broken_link_documents
from shapecrawl_search.exports.choosing import NOT_KEPT, Chooser, missed_faces, omission
from shapecrawl_search.exports.documents import (
    FIELDS,
    Document,
    FieldType,
    image_document,
    page_documents,
    review_documents,
)
from shapecrawl_search.exports.images import ImageFile, Traced, Treatment, image_files
from shapecrawl_search.exports.list_columns import ListColumns, ListType
from shapecrawl_search.exports.omissions import FAILURES, Omissions, Reason
from shapecrawl_search.exports.request import ExportRequest, ImagesAs
from shapecrawl_search.model.catalogue import ListedImage, sources_of
from shapecrawl_search.model.file_names import file_name
from shapecrawl_search.model.query import Filters
from shapecrawl_store.interface import Store
from shapecrawl_vision.base.boxes import scaled
from shapecrawl_vision.base.errors import ImageError
from shapecrawl_web.urls import host_of

if TYPE_CHECKING:
    from shapecrawl_search.index.indexes import Indexes

_Converted = tuple[ListedImage, Document, list[ImageFile] | str]
"""An image's files, or why there are none."""


@dataclass(frozen=True)
class Sample:
    """An exported file with its record."""

    key: str
    """The file's name without its extension."""
    document: Document
    """With the `file` name, and with sizes, outlines and boxes in pixels of that file."""
    file: ImageFile
    embedding: Embedding | None = None
    """Of the whole image."""
    name: str = ""
    """The original's own file name."""
    part: str = ""
    """What tells a crop from the others of its image."""


def sample(document: Document, file: ImageFile) -> Sample:
    sizes = (document["width"], document["height"]), (file.width, file.height)
    moved = {
        name: [found | {"box": box} for found in document[name] if (box := scaled(found["box"], *sizes))]
        for name in ("faces", "objects")
    }
    return _sample(document["sha256"], document | moved, file)


def crop_sample(document: Document, file: ImageFile, number: int) -> Sample:
    """Its `face` is in pixels of the image that it was cut from."""
    own = {"face": document["faces"][number], "faces": [], "objects": []}
    return replace(_sample(f"{document['sha256']}-{number}", document | own, file), part=f"-face-{number}")


def _sample(key: str, document: Document, file: ImageFile) -> Sample:
    shapes = [shape.model_dump(exclude={"vector"}) for shape in file.shapes]
    own = {"file": f"{key}.{file.extension}", "width": file.width, "height": file.height, "shapes": shapes}
    return Sample(key, document | own, file)


class Export:
    def __init__(
        self,
        store: Store,
        request: ExportRequest,
        indexes: "Indexes | None" = None,
        pool: WorkerPool | None = None,
        model: str = "",
    ) -> None:
        """Some requests need `indexes`, and formats that hold image files need `pool`."""
        self.request = request
        self.model = model
        """The one whose embeddings may label images. Empty if models are off."""
        self.fields: Mapping[str, FieldType | ListType] = FIELDS[request.records]
        self.list_columns = ListColumns()
        self.exported = 0
        self.omissions = Omissions()
        self.on_progress: Callable[[int], None] = lambda exported: None
        self.on_file: Callable[[Path], Awaitable[None]] = lambda path: asyncio.sleep(0)
        """Told of a file in the export's folder as soon as that is whole. It may take the file away."""
        self._store = store
        self._chooser = Chooser(store, request, indexes)
        self._pool = pool

    @property
    def left_out(self) -> int:
        """The images that could not be had. `omissions` also has those that were left out on purpose."""
        return sum(self.omissions.counts[reason] for reason in FAILURES)

    async def check(self) -> None:
        self.request.check()
        if self.request.records == "images":
            self.list_columns = await ListColumns.read(self._store, self.request.filters.crawl)
            self.fields = {**self.fields, **self.list_columns.fields}
        if self.request.filters.crawl:
            await stored_crawl(self._store, self.request.filters.crawl)
        await self._chooser.with_words([])  # A fault in the words shows here.

    async def count(self, *, with_files: bool) -> int:
        """In place of the export: how many images or crops it would hold. It fills `omissions` too."""
        cropping, count = self.request.faces == "crop", 0
        async for batch in self._chooser.batches(self.omissions.add, with_files=with_files):
            count += sum(len(one.image.faces) for one in batch) if cropping else len(batch)
        return count

    async def documents(self) -> AsyncIterator[Document]:
        request = self.request
        if request.records == "pages":
            documents = page_documents(self._store, request.filters, unattempted=request.unattempted)
        elif request.records == "images":
            documents = (document async for _, document in self._images(with_files=False))
        elif request.records == "reviews":
            documents = review_documents(self._store, request.filters, full_paths=request.by_owner)
        else:
            links = broken_link_documents(self._store, request.filters.crawl)
            documents = (link async for link in links if _link_passes(link, request.filters))
        async for document in documents:
            self._count()
            yield document

    async def samples(self, default: ImagesAs, *, overlay: bool = False) -> AsyncGenerator[Sample, None]:
        """An image whose file cannot be had is left out and reported. If all are, that is an error."""
        request, counts = self.request, self.omissions.counts
        keeps_metadata = request.by_owner and request.images_as == "original"
        treatment = Treatment(
            request.images_as or default, overlay, request.faces, keeps_metadata, request.resize
        )
        async with contextlib.aclosing(self._files(treatment)) as converted:
            async for listed, document, files in converted:
                if isinstance(files, str):
                    self.omissions.add(
                        omission(listed, "not_kept" if files == NOT_KEPT else "unreadable", files)
                    )
                    continue
                for number, file in enumerate(files):
                    self._count()
                    made = (
                        crop_sample(document, file, number)
                        if treatment.faces == "crop"
                        else replace(sample(document, file), embedding=listed.image.embedding)
                    )
                    yield replace(made, name=file_name(listed))
        if self.exported:
            return
        if counts["not_kept"]:
            raise ShapecrawlError(
                "The original files of these images were not kept (SHAPECRAWL_KEEP_ORIGINALS). "
                "Export their thumbnails with --images-as thumbnail, or their outlines with --format jsonl."
            )
        if counts["unreadable"]:
            raise ShapecrawlError("None of these images could be converted.")
        if notes := [self.note(reason) for reason in ("reserved", "unknown") if counts[reason]]:
            raise ShapecrawlError(f"No image is left to export. {' '.join(notes)}")

    def note(self, reason: Reason) -> str:
        advice = " The field `reserved` of a jsonl export shows which." if reason == "reserved" else ""
        return f"Left out {self.omissions.sentence(reason)}{advice}"

    async def _files(self, treatment: Treatment) -> AsyncGenerator[_Converted, None]:
        """In order, with enough under way to keep the workers busy."""
        assert self._pool
        under_way: deque[asyncio.Task[_Converted]] = deque()
        try:
            async for listed, document in self._images(with_files=True):
                under_way.append(asyncio.create_task(self._file(self._pool, listed, document, treatment)))
                if len(under_way) > 2 * self._pool.size:
                    yield await under_way.popleft()
            while under_way:
                yield await under_way.popleft()
        finally:
            for task in under_way:
                task.cancel()
            await asyncio.gather(*under_way, return_exceptions=True)

    async def _file(
        self, pool: WorkerPool, listed: ListedImage, document: Document, treatment: Treatment
    ) -> _Converted:
        image = listed.image
        data = image.thumbnail if treatment.form == "thumbnail" else await self._store.blobs.get(image.id)
        if data is None:
            return listed, document, NOT_KEPT
        faces = [face.box for face in image.faces]
        if treatment.faces == "blur":
            faces += (await missed_faces(self._store, [image.id]))[image.id]
        traced = Traced((image.width, image.height), image.shapes, faces, image.face_detector)
        try:
            return listed, document, await pool.run(image_files, data, traced, treatment)
        except (ImageError, WorkerLost) as error:
            return listed, document, str(error)

    async def _images(self, *, with_files: bool) -> AsyncIterator[tuple[ListedImage, Document]]:
        # A data set is made to be passed on, whoever asks for it.
        full_paths = self.request.by_owner and not with_files
        least = self.request.filters.min_confidence or 0
        async for batch in self._chooser.batches(self.omissions.add, with_files=with_files):
            sources = await sources_of(self._store, [listed.image.id for listed in batch])
            for whole in batch:
                sure = [shape for shape in whole.image.shapes if shape.confidence >= least]
                listed = replace(whole, image=replace(whole.image, shapes=sure))
                pick, own = self._chooser.picks.get(listed.image.id), sources[listed.image.id]
                document = image_document(listed, own, full_paths=full_paths)
                document["score"] = pick.score if pick else None
                yield listed, document | self.list_columns.document(own.rows)

    def _count(self) -> None:
        self.exported += 1
        self.on_progress(self.exported)


def _link_passes(link: Document, filters: Filters) -> bool:
    hosts = map(host_of, (link["url"], *link["pages"]))
    return filters.crawl in (None, link["crawl"]) and (filters.host is None or filters.host in hosts)
