"""The example images of a crawl, given as the examples of a search are."""

import asyncio
from collections.abc import Sequence
from typing import Any

from shapecrawl_schemas.sight import ExampleImage
from shapecrawl_search.api.context import Backend
from shapecrawl_search.api.crawl_forms import GivenExample
from shapecrawl_search.api.errors import invalid
from shapecrawl_search.model.example_images import example_image
from shapecrawl_search.model.question import FieldError, Question


async def with_examples(backend: Backend, settings: Any, examples: Sequence[GivenExample] | None) -> Any:
    """The given settings, with these as `like_images`."""
    settings = {} if settings is None else settings
    if examples is None or not isinstance(settings, dict):
        return settings
    try:
        return settings | {"like_images": [await _image_of(backend, one) for one in examples]}
    except FieldError as error:
        raise invalid({"examples": str(error)}) from None


async def _image_of(backend: Backend, given: GivenExample) -> ExampleImage:
    fields = given.model_dump(exclude={"name", "polygon"})
    if given.polygon:  # The model needs a picture.
        fields["strokes"] = [*(given.strokes or ()), [*given.polygon, given.polygon[0]]]
    example = (await backend.query_of(Question(**fields, by="meaning"))).example
    if example is None or not example.picture:
        raise FieldError("An example needs `like`, `image`, `strokes` or `polygon`.")
    return await asyncio.to_thread(example_image, example.picture, given.name, sketch=example.sketch)
