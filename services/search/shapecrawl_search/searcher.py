"""Answering a query from the index and the store."""

from dataclasses import dataclass
from typing import Any, Self

from shapecrawl_schemas.images import Shape
from shapecrawl_search.catalogue import ListedImage, listed_images, look_up
from shapecrawl_search.shape_index import ExactShapeIndex, ShapeIndex
from shapecrawl_store.interface import Store


@dataclass(frozen=True)
class Result:
    listed: ListedImage
    shape: Shape
    """The outline that matched."""
    score: float

    def document(self) -> dict[str, Any]:
        image, seen = self.listed.image, self.listed.appearances
        return {
            "sha256": image.id,
            "score": round(self.score, 4),
            "urls": seen.urls,
            "pages": seen.pages,
            "width": image.width,
            "height": image.height,
            "text": seen.text,
        }


class Searcher:
    def __init__(self, store: Store, shapes: ShapeIndex) -> None:
        self._store = store
        self._shapes = shapes

    @classmethod
    async def load(cls, store: Store) -> Self:
        index = ExactShapeIndex()
        async for batch in listed_images(store):
            for listed in batch:
                index.add(listed.image.id, (shape.vector for shape in listed.image.shapes))
        return cls(store, index)

    async def by_shape(self, query: Shape, top: int) -> list[Result]:
        neighbours = self._shapes.nearest(query.vector, top) if query.vector else []
        listed = await look_up(self._store, [neighbour.sha256 for neighbour in neighbours])
        return [
            Result(listed[sha256], listed[sha256].image.shapes[shape], score)
            for sha256, shape, score in neighbours
            if sha256 in listed
        ]
