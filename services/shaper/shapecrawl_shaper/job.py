"""The work on one image, as a worker process does it."""

import time

from shapecrawl_schemas.crawls import OutlineLevel, Outlines
from shapecrawl_schemas.images import ExtractedShapes, FoundImage
from shapecrawl_schemas.records import Record
from shapecrawl_shaper.results import failure_record, shapes_record
from shapecrawl_vision.base.errors import ImageError
from shapecrawl_web.steps import Steps


def shape_image(
    image: FoundImage, body: bytes, level: OutlineLevel, blurring: bool = False, preview: bool = False
) -> Steps[Record]:
    """The record that ends the image's task, already encoded to spare the event loop."""
    # The service imports this module to name the job, and only its workers should load OpenCV.
    from shapecrawl_vision.extraction import extract_in_steps

    outlines: Outlines = "fast" if level == "fast" else "fine"
    steps = extract_in_steps(body, outlines, image.detectors or (), blurring=blurring, preview=preview)
    try:
        extraction = yield from steps
    except ImageError as error:
        return failure_record(image, error.reason, str(error), time.time())
    # The format and size as decoded replace those that the sender claimed.
    return shapes_record(ExtractedShapes(**dict(image) | extraction._asdict(), outline_level=level))
