"""Any search as data, which can be sent and stored as JSON. `retrieval.asking` makes a `Query` of it."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from shapecrawl_schemas.base import Sha256
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_schemas.images import Point
from shapecrawl_search.model.dates import period_of
from shapecrawl_search.model.licensing import licences_named
from shapecrawl_search.model.query import MOST_POINTS, By, Filters, typed_filters

Size = Annotated[int, Field(ge=0, lt=2**31)]
Share = Annotated[float, Field(ge=0, le=1)]


class FieldError(ShapecrawlError):
    """A fault in one field of a question."""

    def __init__(self, message: str, field: str = "") -> None:
        super().__init__(message)
        self.field = field


class UnknownImage(FieldError):
    pass


@contextlib.contextmanager
def faults_of(field: str) -> Iterator[None]:
    try:
        yield
    except ShapecrawlError as error:
        raise FieldError(str(error), field) from None


class Narrowing(BaseModel):
    # A mistyped field is refused, since ignoring it would answer another question.
    model_config = ConfigDict(
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        ser_json_bytes="base64",
        val_json_bytes="base64",
    )

    text: str = Field(default="", max_length=2000)
    """Words, with AND, OR, NOT and "phrases"."""
    crawl: str | None = Field(default=None, max_length=64)
    host: str | None = Field(default=None, max_length=4096)
    """Of the image, or of a page that shows it."""
    format: str | None = Field(default=None, max_length=40)
    """Such as `png`."""
    min_size: Size | None = None
    """Of the shorter side, in pixels."""
    max_size: Size | None = None
    min_faces: Size | None = None
    """Like `max_faces`, it leaves out images in which nobody has looked for faces."""
    max_faces: Size | None = None
    licence: str | None = Field(default=None, max_length=2000)
    """Any of these, between commas: a name such as `cc-by` or `cc0`, a licence's URL, `any` or `none`."""
    min_confidence: Share | None = None
    """The image has an outline that is at least so sure."""
    since: str | None = Field(default=None, max_length=64)
    """First seen then or later: `2026-03-01`, `2026-03-01T14:30+01:00`, `yesterday` or `7d`. In UTC."""
    until: str | None = Field(default=None, max_length=64)
    """First seen then or earlier. A day counts to its end."""

    @classmethod
    def checked(cls, **fields: Any) -> Self:
        """Raises `FieldError` in place of pydantic's error."""
        try:
            return cls(**fields)
        except ValidationError as error:
            first = error.errors()[0]
            name, fault = str(first["loc"][0]), first["msg"].replace("Input should", "It must")
            raise FieldError(f"{name}: {fault}.", name) from None

    def filters(self) -> Filters:
        with faults_of("host"):
            typed_filters(None, self.host, None, None, None)
        with faults_of("format"):
            typed_filters(None, None, self.format, None, None)
        with faults_of("min_size"):
            typed_filters(None, None, None, self.min_size, self.max_size)
        with faults_of("min_faces"):
            sizes = self.min_size, self.max_size, self.min_faces, self.max_faces
            filters = typed_filters(self.crawl, self.host, self.format, *sizes)
        with faults_of("licence"):
            licences = licences_named(self.licence or "")
        now = time.time()
        with faults_of("since"):
            since = period_of(self.since, now).start if self.since else None
        with faults_of("until"):
            before = period_of(self.until, now).end if self.until else None
        if since is not None and before is not None and since >= before:
            raise FieldError(f"No time is both since {self.since} and until {self.until}.", "since")
        return replace(
            filters, licences=licences, min_confidence=self.min_confidence, since=since, before=before
        )


class Ranking(Narrowing):
    shape: int | None = Field(default=None, ge=0)
    """Which of the example's shapes is meant. By default its main one."""
    by: By = "auto"
    """`auto` is words and meaning for text, meaning and shape for a drawing, and shape for the rest."""
    sketch: bool = False
    """The example image is a drawing."""
    crops: bool = False
    """Compare with the crops of faces, by colour or texture."""
    good: list[Sha256] = Field(default=[], max_length=50)
    """Results to move toward."""
    bad: list[Sha256] = Field(default=[], max_length=50)
    """Results to move away from, and to leave out."""
    min_score: Share | None = None
    """Leave out the results that score less."""
    matcher: str = Field(default="default", max_length=64)
    """How to compare shapes."""
    neighbours: bool = True
    """Let shapes that are alike vouch for each other."""
    fold: bool = True
    """Make one result of an image's copies."""


class WithExample(Ranking):
    like: Sha256 | None = None
    """A stored image, or the id of an upload."""
    face: int | None = Field(default=None, ge=0)
    """The example is the crop of this face of the stored image."""
    closed: bool | None = None
    """Whether the polygon's ends meet, for a search by `part`."""


class Question(WithExample):
    polygon: list[Point] | None = Field(default=None, max_length=MOST_POINTS)
    """An outline, as `[[0, 0], [10, 0], [5, 8]]`."""
    strokes: list[list[Point]] | None = Field(default=None, max_length=MOST_POINTS)
    """A drawing, as `[[[0, 0], [10, 0]], [[5, 0], [5, 20]]]`."""
    image: bytes | None = Field(default=None, repr=False)
    """An example's file. In JSON it is base64."""

    @property
    def has_example(self) -> bool:
        return any(one is not None for one in (self.like, self.polygon, self.strokes, self.image))

    @property
    def ranks(self) -> bool:
        """Whether it asks for more than the images that pass its words and filters."""
        marked = bool(self.good or self.bad)
        return self.has_example or marked or self.min_score is not None or self.by != "auto" or self.crops

    @property
    def is_empty(self) -> bool:
        return not (self.has_example or self.text.strip() or self.good or self.filters() != Filters())
