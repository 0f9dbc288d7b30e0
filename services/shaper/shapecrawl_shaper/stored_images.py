"""The jobs on stored images that need no model, as a worker process does them."""

from shapecrawl_schemas.detections import ANY_FACE_DETECTOR
from shapecrawl_schemas.jobs import Enrichment, ImageJob
from shapecrawl_vision.base.errors import ImageError


def do_job(job: ImageJob, body: bytes, blurring: bool) -> Enrichment:
    # The service imports this module to name the job, and only its workers should load OpenCV.
    from shapecrawl_vision.detection import examine
    from shapecrawl_vision.detectors.registry import detectors_for
    from shapecrawl_vision.files.decoding import decode
    from shapecrawl_vision.files.thumbnails import thumbnail
    from shapecrawl_vision.segmentation.outlines import trace

    result = Enrichment(**dict(job.reference()))
    try:
        if job.job == "outlines":
            result.shapes = trace(decode(body), "fast" if job.version == "fast" else "fine")
            return result
        detectors = detectors_for([*job.detectors, *[ANY_FACE_DETECTOR] * blurring])
        result.findings, maybe_faces = examine(body, detectors)
        if blurring and maybe_faces:
            result.thumbnail = thumbnail(decode(body), maybe_faces)
    except ImageError as error:
        result.problem = str(error)
    return result
