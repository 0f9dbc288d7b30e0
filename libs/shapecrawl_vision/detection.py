"""Running detectors on an image."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import cv2

from shapecrawl_schemas.base import Descriptor
from shapecrawl_schemas.detections import MOST_DETECTIONS, Box, Detection, Face, Findings, FoundObject
from shapecrawl_vision.base.boxes import crop_box, scaled
from shapecrawl_vision.base.errors import ImageError
from shapecrawl_vision.descriptors import CROP_DESCRIPTORS
from shapecrawl_vision.descriptors.describing import describe
from shapecrawl_vision.detectors.interface import FACE, Detector
from shapecrawl_vision.files.decoding import Picture, decode
from shapecrawl_vision.files.header import ImageInfo

# More descriptors would not fit in a record.
_MOST_DESCRIBED = 100
_MOST_ENLARGED = 3
_CROP_SIDE = 256


class Examination(NamedTuple):
    findings: Findings
    maybe_faces: list[Box]
    """The doubtful ones too."""


def examine(data: bytes, detectors: Mapping[str, Detector], described: int = _MOST_DESCRIBED) -> Examination:
    """The `described` largest faces get descriptors. Raises `ImageError`."""
    findings, maybe_faces = Findings(), []
    if not detectors:
        return Examination(findings, [])
    # Decoding shrinks by a whole factor, so to no less than half of what is asked for.
    picture = decode(data, 2 * max(detector.side for detector in detectors.values()))
    for name, detector in detectors.items():
        try:
            finds = _finds(picture, detector)
            sure = [find for find in finds if find.score >= detector.threshold][:MOST_DETECTIONS]
            if detector.kind != FACE:
                findings.objects += [
                    FoundObject(**dict(one), kind=detector.kind, detector=name) for one in sure
                ]
        except Exception as error:
            raise ImageError("detector_failed", f"the detector {name} failed: {error!r}") from None
        if detector.kind == FACE:
            findings.face_detector, maybe_faces = name, [find.box for find in finds]
            findings.faces = [
                Face(
                    **dict(find),
                    descriptors=_crop_descriptors(picture, find.box) if number < described else {},
                )
                for number, find in enumerate(sure)
            ]
    del findings.objects[MOST_DETECTIONS:]
    return Examination(findings, maybe_faces)


@contextlib.contextmanager
def _alike_on_every_processor() -> Iterator[None]:
    """Intel's routines inside OpenCV round by the processor's model, which tips doubtful finds either way."""
    before = cv2.ipp.useIPP()
    cv2.ipp.setUseIPP(False)
    try:
        yield
    finally:
        cv2.ipp.setUseIPP(before)


@_alike_on_every_processor()
def _finds(picture: Picture, detector: Detector) -> list[Detection]:
    """The largest first, cut to the image."""
    _, width, height = picture.info
    zoom = min(_MOST_ENLARGED, detector.side / max(width, height))
    size = max(1, round(width * zoom)), max(1, round(height * zoom))
    method = cv2.INTER_AREA if size[0] < picture.rgb.shape[1] else cv2.INTER_CUBIC
    finds = [
        Detection(box=box, score=round(float(score), 3))
        for *place, score in detector.detect(cv2.resize(picture.rgb, size, interpolation=method))
        if (box := scaled(place, size, (width, height)))
    ]
    return sorted(finds, key=lambda find: (-find.box[2] * find.box[3], find.box))


def _crop_descriptors(picture: Picture, face: Box) -> dict[str, Descriptor]:
    format, *size = picture.info
    rows, columns, _ = picture.rgb.shape
    left, top, width, height = crop_box(face, size, (columns, rows))
    zoom = _CROP_SIDE / max(width, height)
    shape = max(1, round(width * zoom)), max(1, round(height * zoom))
    method = cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR
    crop = cv2.resize(picture.rgb[top : top + height, left : left + width], shape, interpolation=method)
    return describe(Picture(ImageInfo(format, *shape), crop, None), CROP_DESCRIPTORS)
