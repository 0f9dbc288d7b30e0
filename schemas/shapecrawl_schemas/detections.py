"""What detectors find in an image, and what a reviewer says of it."""

from typing import Annotated

from pydantic import Field

from shapecrawl_schemas.base import Descriptor, Model, PluginName

MOST_DETECTIONS = 1000
"""Of faces in one image, and of other objects."""
MOST_DETECTORS = 8
ANY_FACE_DETECTOR = "faces"
"""Stands for the best face detector that is installed."""

DetectorName = PluginName
_Place = Annotated[int, Field(ge=0, lt=2**31)]
_Length = Annotated[int, Field(ge=1, lt=2**31)]
Box = tuple[_Place, _Place, _Length, _Length]


class Detection(Model):
    box: Box
    """Left, top, width and height, in pixels of the upright full-size image."""
    score: float = Field(ge=0, le=1)
    """Comparable only among the finds of one detector."""


class Face(Detection):
    descriptors: dict[str, Descriptor] = Field(default_factory=dict)
    """The colour and texture of its crop, as any image has them. They do not tell who it is."""


class FoundObject(Detection):
    kind: str = Field(min_length=1, max_length=64)
    detector: DetectorName


class Findings(Model):
    faces: list[Face] = Field(default_factory=list, max_length=MOST_DETECTIONS)
    """The largest first."""
    face_detector: DetectorName | None = None
    """The one that ran. If absent, nobody has looked for faces."""
    objects: list[FoundObject] = Field(default_factory=list, max_length=MOST_DETECTIONS)
    """What detectors of other kinds found."""


class Review(Model):
    """A person's verdict on the faces that were found in one image."""

    detector: DetectorName
    right: list[Box] = Field(default_factory=list, max_length=MOST_DETECTIONS)
    wrong: list[Box] = Field(default_factory=list, max_length=MOST_DETECTIONS)
    missed: list[Box] = Field(default_factory=list, max_length=MOST_DETECTIONS)
