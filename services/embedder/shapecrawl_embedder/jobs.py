"""What the embedder's worker process does.

The service imports this module to name the functions, and only the worker should load OpenCV and the models.
"""

import base64
import functools
from collections.abc import Sequence

from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.jobs import Enrichment, ImageJob
from shapecrawl_schemas.sight import Aim, VisualSubject
from shapecrawl_vision.base.errors import ImageError

Work = tuple[ImageJob, bytes]


def load(kind: str, settings: Settings) -> None:
    """Load the models for `embedding`, or for a level of outlines. It costs nothing a second time."""
    if kind == "embedding":
        _load_image_tower(settings.embedding_model)
    else:
        from shapecrawl_models.subjects import load_models

        load_models("best" if kind == "best" else "fine", settings)


@functools.cache
def _load_image_tower(name: str) -> None:
    from shapecrawl_models.embedding import load_embedder

    load_embedder(name).load_images()


def embed(batch: Sequence[Work], settings: Settings) -> list[Enrichment]:
    """The model is that of the settings, whichever a job names: a record must not start a download."""
    from shapecrawl_models.embedding import load_embedder, picture_for_model, to_embedding

    results = [Enrichment(**dict(job.reference())) for job, _ in batch]
    readable, pictures = [], []
    for result, (_, body) in zip(results, batch, strict=True):
        try:
            pictures.append(picture_for_model(body))
            readable.append(result)
        except ImageError as error:
            result.problem = str(error)
    embedder = load_embedder(settings.embedding_model)
    for result, vector in zip(readable, embedder.embed_images(pictures), strict=True):
        result.embedding = to_embedding(embedder.name, vector)
    return results


def interpret(batch: Sequence[Work], settings: Settings) -> list[Enrichment]:
    """Each job's body is a crawl's subject."""
    results = [Enrichment(**dict(job.reference())) for job, _ in batch]
    for result, (_, body) in zip(results, batch, strict=True):
        try:
            result.aims = _aims_of(VisualSubject.model_validate_json(body), settings.embedding_model)
        except ValueError as error:
            result.problem = str(error)[:1000]
    return results


def _aims_of(subject: VisualSubject, model: str) -> list[Aim]:
    from shapecrawl_models.embedding import load_embedder, picture_for_model
    from shapecrawl_models.interpreting import meaning_of_drawing, meaning_of_picture, meaning_of_text

    embedder = load_embedder(model)
    meanings = [meaning_of_text(subject.topic, embedder)] if subject.topic else []
    for example in subject.examples:
        try:
            picture = picture_for_model(base64.b64decode(example.picture))
        except ImageError as error:
            raise ValueError(f"{example} cannot be read: {error}") from error
        meaning_of = meaning_of_drawing if example.sketch else meaning_of_picture
        meanings.append(meaning_of(embedder.embed_images([picture])[0], model))
    return [meaning.as_aim() for meaning in meanings]


def outline(batch: Sequence[Work], settings: Settings) -> list[Enrichment]:
    from shapecrawl_models.subjects import trace_subject

    results = [Enrichment(**dict(job.reference())) for job, _ in batch]
    for result, (job, body) in zip(results, batch, strict=True):
        try:
            size = job.width, job.height
            result.shapes = trace_subject(body, "best" if job.version == "best" else "fine", settings, size)
        except ImageError as error:
            result.problem = str(error)
    return results
