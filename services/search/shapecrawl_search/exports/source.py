"""The records and image files that one export holds. Formats get them only from here.

An exported file with its record.
"""

import asyncio
import contextlib
from collections import defaultdict, deque
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from shapecrawl_control.crawls import stored_crawl
from shapecrawl_runtime.workers.pool import WorkerLost, WorkerPool
from shapecrawl_schemas.detections import Box
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_schemas.jobs import Embedding
from shapecrawl_search.exports.broken_links import broken_link_documents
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
from shapecrawl_search.exports.request import ExportRequest, ImagesAs
from shapecrawl_search.model.catalogue import ListedImage, listed_images, sources_of
from shapecrawl_search.model.query import Filters
from shapecrawl_search.retrieval.addresses import images_at
from shapecrawl_store.interface import Store
from shapecrawl_store.tables import REVIEWS, ImageRow
from shapecrawl_vision.base.boxes import scaled
from shapecrawl_vision.base.errors import ImageError
from shapecrawl_web.urls import host_of


@dataclass(frozen=True)
class Sample:
    key: str
    """The file's name without its extension."""
    document: Document
    """With the `file` name, and with sizes, outlines and boxes in pixels of that file."""
    file: ImageFile
    embedding: Embedding | None = None
    """Of the whole image."""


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
    return _sample(f"{document['sha256']}-{number}", document | own, file)


def _sample(key: str, document: Document, file: ImageFile) -> Sample:
    shapes = [shape.model_dump(exclude={"vector"}) for shape in file.shapes]
    own = {"file": f"{key}.{file.extension}", "width": file.width, "height": file.height, "shapes": shapes}
    return Sample(key, document | own, file)


if TYPE_CHECKING:
    from shapecrawl_search.index.indexes import Indexes

_NOT_KEPT = "its original file was not kept"
_Converted = tuple[ImageRow, Document, list[ImageFile] | str]
"""An image's files, or why there are none."""


class Export:
    def __init__(
        self,
        store: Store,
        request: ExportRequest,
        indexes: "Indexes | None" = None,
        pool: WorkerPool | None = None,
        model: str = "",
    ) -> None:
        """Words need `indexes`, and formats that hold image files need `pool`."""
        self.request = request
        self.model = model
        """The one whose embeddings may label images. Empty if models are off."""
        self.fields: Mapping[str, FieldType | ListType] = FIELDS[request.records]
        self.list_columns = ListColumns()
        self.exported = 0
        self.left_out = 0
        self.opted_out = 0
        """Kept out of a data set by their owners."""
        self.unexamined = 0
        """Passed over because their faces matter, and nobody has looked for them."""
        self.on_progress: Callable[[int], None] = lambda exported: None
        self.on_left_out: Callable[[str, str], None] = lambda image, cause: None
        self._store = store
        self._indexes = indexes
        self._pool = pool

    async def check(self) -> None:
        self.request.check()
        if self.request.records == "images":
            self.list_columns = await ListColumns.read(self._store, self.request.filters.crawl)
            self.fields = {**self.fields, **self.list_columns.fields}
        if self.request.filters.crawl:
            await stored_crawl(self._store, self.request.filters.crawl)
        await self._with_words([])  # A fault in the words shows here.

    async def documents(self) -> AsyncIterator[Document]:
        request = self.request
        if request.records == "pages":
            documents = page_documents(self._store, request.filters, unattempted=request.unattempted)
        elif request.records == "images":
            documents = (document async for _, document in self._images(full_paths=request.by_owner))
        elif request.records == "reviews":
            documents = review_documents(self._store, request.filters, full_paths=request.by_owner)
        else:
            links = broken_link_documents(self._store)
            documents = (link async for link in links if _link_passes(link, request.filters))
        async for document in documents:
            self._count()
            yield document

    async def samples(self, default: ImagesAs, *, overlay: bool = False) -> AsyncGenerator[Sample, None]:
        """An image whose file cannot be had is left out and reported. If all are, that is an error."""
        request, unkept = self.request, False
        keeps_metadata = request.by_owner and request.images_as == "original"
        treatment = Treatment(request.images_as or default, overlay, request.faces, keeps_metadata)
        async with contextlib.aclosing(self._files(treatment)) as converted:
            async for image, document, files in converted:
                if isinstance(files, str):
                    self.left_out += 1
                    unkept |= files == _NOT_KEPT
                    self.on_left_out(next(iter(document["urls"]), document["sha256"]), files)
                    continue
                for number, file in enumerate(files):
                    self._count()
                    yield (
                        crop_sample(document, file, number)
                        if treatment.faces == "crop"
                        else replace(sample(document, file), embedding=image.embedding)
                    )
        if unkept and not self.exported:
            raise ShapecrawlError(
                "The original files of these images were not kept (SHAPECRAWL_KEEP_ORIGINALS). "
                "Export their thumbnails with --images-as thumbnail, or their outlines with --format jsonl."
            )
        if self.left_out and not self.exported:
            raise ShapecrawlError("None of these images could be converted.")
        if self.opted_out and not self.exported:
            raise ShapecrawlError(f"No image is left to export. {self.opted_out_note}")

    @property
    def opted_out_note(self) -> str:
        images = (
            "1 image whose owner refuses"
            if self.opted_out == 1
            else f"{self.opted_out:,} images whose owners refuse"
        )
        return f"Left out {images} training or mining. The field `reserved` of a jsonl export shows which."

    async def _files(self, treatment: Treatment) -> AsyncGenerator[_Converted, None]:
        """In order, with enough under way to keep the workers busy."""
        assert self._pool
        under_way: deque[asyncio.Task[_Converted]] = deque()
        try:
            # A data set is made to be passed on, whoever asks for it.
            async for image, document in self._images(full_paths=False):
                if any(word in self.request.opt_outs for word in document["reserved"]):
                    self.opted_out += 1
                    continue
                under_way.append(asyncio.create_task(self._file(self._pool, image, document, treatment)))
                if len(under_way) > 2 * self._pool.size:
                    yield await under_way.popleft()
            while under_way:
                yield await under_way.popleft()
        finally:
            for task in under_way:
                task.cancel()
            await asyncio.gather(*under_way, return_exceptions=True)

    async def _file(
        self, pool: WorkerPool, image: ImageRow, document: Document, treatment: Treatment
    ) -> _Converted:
        data = image.thumbnail if treatment.form == "thumbnail" else await self._store.blobs.get(image.id)
        if data is None:
            return image, document, _NOT_KEPT
        faces = [face.box for face in image.faces]
        if treatment.faces == "blur":
            faces += (await self._missed([image.id]))[image.id]
        traced = Traced((image.width, image.height), image.shapes, faces, image.face_detector)
        try:
            return image, document, await pool.run(image_files, data, traced, treatment)
        except (ImageError, WorkerLost) as error:
            return image, document, str(error)

    async def _images(self, *, full_paths: bool) -> AsyncIterator[tuple[ImageRow, Document]]:
        async for batch in listed_images(self._store):
            batch = await self._with_words([one for one in batch if self.request.filters.allows(one)])
            batch = await self._with_faces(batch)
            if batch:
                sources = await sources_of(self._store, [listed.image.id for listed in batch])
                for listed in batch:
                    yield (
                        listed.image,
                        image_document(listed, sources[listed.image.id], full_paths=full_paths)
                        | self.list_columns.document(sources[listed.image.id].rows),
                    )

    async def _with_faces(self, batch: list[ListedImage]) -> list[ListedImage]:
        filters, cropping = self.request.filters, self.request.faces == "crop"
        if not (filters.counts_faces or cropping):
            return batch
        examined = [one for one in batch if one.image.face_detector]
        self.unexamined += len(batch) - len(examined)
        missed = await self._missed([one.image.id for one in examined])
        return [
            one
            for one in examined
            if filters.allows_faces(len(one.image.faces) + len(missed[one.image.id]))
            and (one.image.faces or not cropping)
        ]

    async def _missed(self, hashes: list[str]) -> defaultdict[str, list[Box]]:
        """The faces that reviewers have added."""
        rows = await self._store.get(REVIEWS, hashes)
        return defaultdict(list, {sha256: row.review.missed for sha256, row in rows.items()})

    async def _with_words(self, batch: list[ListedImage]) -> list[ListedImage]:
        if not self.request.text.strip():
            return batch
        assert self._indexes
        # An export has no ranking that would put an image's mere neighbours last.
        hashes = [one.image.id for one in batch]
        addressed = await images_at(self._store, self.request.text)
        found = self._indexes.words.among(self.request.text, Filters(), hashes, addressed, own_words=True)
        return [listed for listed in batch if listed.image.id in found]

    def _count(self) -> None:
        self.exported += 1
        self.on_progress(self.exported)


def _link_passes(link: Document, filters: Filters) -> bool:
    hosts = map(host_of, (link["url"], *link["pages"]))
    return filters.crawl in (None, link["crawl"]) and (filters.host is None or filters.host in hosts)
