"""What can be asked of search."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from shapecrawl_models.meaning import Meaning as Meaning
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_schemas.images import Descriptor, Shape
from shapecrawl_schemas.jobs import Embedding
from shapecrawl_search.model.catalogue import ListedImage
from shapecrawl_search.model.licensing import licence_terms
from shapecrawl_vision.files.header import FORMATS, format_name
from shapecrawl_web.urls import host_of, seed_url

By = Literal["auto", "words", "meaning", "shape", "part", "colour", "texture", "copy"]
"""`auto` is words and meaning for text, meaning and shape for a drawing, and shape for other examples."""
Addressed = Mapping[str, Sequence[str]]
"""For each address in a query's text, the hashes of its images."""

MOST_RESULTS = 1000
MOST_POINTS = 10_000


@dataclass(frozen=True)
class Filters:
    crawl: str | None = None
    host: str | None = None
    """Of the image, or of a page that shows it."""
    format: str | None = None
    min_size: int | None = None
    """Of the shorter side, in pixels."""
    max_size: int | None = None
    min_faces: int | None = None
    max_faces: int | None = None
    licences: tuple[str, ...] = ()
    """Any of these, from `licences_named`."""
    min_confidence: float | None = None
    """Of the image's surest outline."""
    since: float | None = None
    """When the image was first seen, in seconds since 1970."""
    before: float | None = None

    def allows(self, listed: ListedImage) -> bool:
        """As the word index decides it, but for faces: see `allows_faces`."""
        image, seen = listed.image, listed.appearances
        side, least = min(image.width, image.height), self.min_confidence
        return (
            self.crawl in (None, *seen.crawls)
            and self.host in (None, *seen.hosts)
            and self.format in (None, image.format)
            and side >= (self.min_size or 0)
            and (self.max_size is None or side <= self.max_size)
            and not (self.licences and licence_terms(seen, image.licence).isdisjoint(self.licences))
            and (least is None or any(shape.confidence >= least for shape in image.shapes))
            and (self.since is None or image.first_seen >= self.since)
            and (self.before is None or image.first_seen < self.before)
        )

    @property
    def counts_faces(self) -> bool:
        """Then an image in which nobody has looked for faces does not pass."""
        return self.min_faces is not None or self.max_faces is not None

    def allows_faces(self, count: int) -> bool:
        return count >= (self.min_faces or 0) and (self.max_faces is None or count <= self.max_faces)


def typed_filters(
    crawl: str | None,
    host: str | None,
    format: str | None,
    min_size: int | None,
    max_size: int | None,
    min_faces: int | None = None,
    max_faces: int | None = None,
) -> Filters:
    """Filters from what people type: a host as a URL or in capitals, a format as `.JPG`."""
    if format:
        format = format_name(format)
        if format not in FORMATS:
            raise ShapecrawlError(f"No image has the format {format}. Choose from {', '.join(FORMATS)}.")
    if min_size is not None and max_size is not None and min_size > max_size:
        raise ShapecrawlError(f"The least size, {min_size}, is above the greatest, {max_size}.")
    if max(min_size or 0, max_size or 0) >= 2**31:
        raise ShapecrawlError("A size is a number of pixels, below 2,147,483,648.")
    if min_faces is not None and max_faces is not None and min_faces > max_faces:
        raise ShapecrawlError(f"The least number of faces, {min_faces}, is above the greatest, {max_faces}.")
    return Filters(
        crawl or None,
        host_of(seed_url(host)) if host else None,
        format or None,
        min_size,
        max_size,
        min_faces,
        max_faces,
    )


BY_OUTLINE = ("auto", "shape", "part")


@dataclass(frozen=True)
class Example:
    """An image, a sketch or a polygon, as search compares it."""

    shapes: Sequence[Shape] = ()
    descriptors: Mapping[str, Descriptor] = field(default_factory=dict)
    sketch: bool = False
    """Only the outline is meant, and not what lies inside it."""
    closed: bool | None = None
    """Whether a sketch's ends meet; unknown for an image."""
    picture: bytes = field(default=b"", repr=False)
    """A small image file for the model. A polygon has none."""
    embedding: Embedding | None = field(default=None, repr=False)
    """A stored image's, which spares loading the model."""
    outline_problem: str = ""
    """Why a photograph has only its quick outline, though the models are on."""


@dataclass(frozen=True)
class Query:
    text: str = ""
    example: Example | None = None
    by: By = "auto"
    matcher: str = "default"
    neighbours: bool = True
    fold_copies: bool = True
    filters: Filters = Filters()
    top: int = 10
    crops: bool = False
    """Compare with the crops of faces, and not with whole images."""
    meaning: Meaning | None = None
    """Set when the query is prepared, if images are to be ranked by what they show."""
    min_score: float | None = None
    good: tuple[str, ...] = ()
    """The hashes of the marked images."""
    bad: tuple[str, ...] = ()

    def admits(self, score: float) -> bool:
        """By the score as it is shown, so that a result's own score keeps it in."""
        return self.min_score is None or round(score, 4) >= self.min_score

    @property
    def ranked_by(self) -> list[str]:
        if self.by == "auto":
            if self.example is None:
                return ["words", "meaning"] if self.meaning else ["words"]
            return ["meaning", "shape"] if self.meaning else ["shape"]
        return [self.by if self.example or self.meaning else "words"]

    @property
    def outline_problem(self) -> str:
        """The example's, if its outline is what is compared."""
        return self.example.outline_problem if self.example and self.by in BY_OUTLINE else ""

    @property
    def space(self) -> str:
        """The kind of vector that is compared."""
        if self.meaning:
            return "meaning"
        if self.by in ("auto", "words", "part"):
            return "shape"
        return crop_space(self.by) if self.crops else self.by


def crop_space(descriptor: str) -> str:
    return f"crop-{descriptor}"
