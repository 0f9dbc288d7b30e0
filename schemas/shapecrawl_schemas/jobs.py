"""Work on images that are already stored, and its results."""

from typing import Annotated, Literal

from pydantic import Field

from shapecrawl_schemas.base import Binary, Event, Model, Sha256, Timestamp
from shapecrawl_schemas.detections import MOST_DETECTORS, DetectorName, Findings
from shapecrawl_schemas.images import Shape
from shapecrawl_schemas.sight import Aim

JobName = Literal["embedding", "subject", "outlines", "detectors"]
Worker = Literal["embedder", "shaper"]
WORKER_OF: dict[JobName, Worker] = {
    "embedding": "embedder",
    "subject": "embedder",
    "outlines": "shaper",
    "detectors": "shaper",
}


class JobEvent(Event):
    sha256: Sha256
    job: JobName
    """`subject` outlines a photograph with the models, and `outlines` traces any image without them."""
    version: str = Field(max_length=1000)
    """The model's name, the level of the outlines, or the detectors' names with spaces between them."""
    asked_at: Timestamp

    def identity(self) -> tuple[object, ...]:
        return self.sha256, self.job, self.version, self.asked_at

    def reference(self) -> "JobEvent":
        """The fields that a result repeats from its job."""
        return JobEvent(sha256=self.sha256, job=self.job, version=self.version, asked_at=self.asked_at)


class ImageJob(JobEvent):
    """One thing to do with one image. The record's value is its file, or a smaller copy if none is kept."""

    width: Annotated[int, Field(ge=1, lt=2**31)]
    height: Annotated[int, Field(ge=1, lt=2**31)]
    """Of the full-size image, in whose pixels outlines are given."""
    of_subject: bool = False
    """With `embedding`: the value is no image, but a crawl's topic and example images as JSON."""

    @property
    def detectors(self) -> list[DetectorName]:
        return self.version.split()[: MOST_DETECTORS + 1]


class Embedding(Model):
    """What a picture shows, as a unit vector. Only vectors of one model can be compared."""

    model: str = Field(min_length=1, max_length=1000)
    vector: Binary = Field(min_length=2, max_length=2**15)
    """Little-endian 16-bit floats."""


class Enrichment(JobEvent):
    """What a job found. Only the fields of that job are present."""

    problem: str = ""
    """Why the job failed, if it did."""
    embedding: Embedding | None = None
    aims: list[Aim] | None = None
    """For a crawl's subject, in place of `embedding`."""
    shapes: list[Shape] | None = None
    """Absent if the image is to keep the outlines that it has."""
    findings: Findings | None = None
    thumbnail: Binary | None = None
    """With its faces blurred, if that is set and some were found."""
