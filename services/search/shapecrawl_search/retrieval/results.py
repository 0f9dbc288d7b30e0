"""What a query finds."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from shapecrawl_schemas.images import Shape
from shapecrawl_search.index.vector_segments import Neighbour
from shapecrawl_search.model.catalogue import ListedImage, findings_of
from shapecrawl_search.retrieval.folding import picture_groups
from shapecrawl_search.retrieval.shapes import ShapeHit
from shapecrawl_vision.matchers.sections import Sections


@dataclass
class Result:
    listed: ListedImage
    score: float
    shape: Shape | None = None
    """The outline that matched."""
    sections: Sections | None = None
    copies: list[ListedImage] = field(default_factory=list)
    """The same picture in other sizes and formats, or cropped."""
    face: int | None = None
    """Which face's crop matched."""

    @classmethod
    def of(cls, listed: ListedImage, hit: ShapeHit | Neighbour, *, of_crops: bool = False) -> Self:
        score = min(max(hit.score, 0), 1)
        if of_crops and hit.shape < len(listed.image.faces):
            return cls(listed, score, face=hit.shape)
        if isinstance(hit, ShapeHit) and hit.shape < len(listed.image.shapes):
            return cls(listed, score, listed.image.shapes[hit.shape], hit.sections)
        return cls(listed, score)

    def document(self) -> dict[str, Any]:
        image, seen = self.listed.image, [one.appearances for one in (self.listed, *self.copies)]
        document = {
            "sha256": image.id,
            "score": round(self.score, 4),
            "urls": list(dict.fromkeys(url for one in seen for url in one.urls)),
            "pages": list(dict.fromkeys(page for one in seen for page in one.pages)),
            "copies": [copy.image.id for copy in self.copies],
            "format": image.format,
            "width": image.width,
            "height": image.height,
            "text": self.listed.appearances.text,
            **findings_of(image),
        }
        if self.face is not None:
            document["face"] = self.face
        if self.shape:
            document["shape"] = self.shape.model_dump(exclude={"vector"})
        if self.sections:
            document["sections"] = asdict(self.sections)
        return document


def folded(results: Sequence[Result]) -> list[Result]:
    """Each picture once, at the place of its best copy."""
    groups = picture_groups([result.listed.image for result in results])
    for number, first in enumerate(groups):
        if first != number:
            results[first].copies.append(results[number].listed)
    return [result for number, result in enumerate(results) if groups[number] == number]
