"""A picture as the small example that a crawl's settings hold."""

import base64

from shapecrawl_schemas.sight import EXAMPLE_SIDE, ExampleImage
from shapecrawl_vision.files.decoding import decode
from shapecrawl_vision.files.thumbnails import thumbnail

_MOST_BYTES = 42_000


def example_image(data: bytes, name: str = "", *, sketch: bool = False) -> ExampleImage:
    """Raises `ImageError`."""
    picture, side = decode(data), EXAMPLE_SIDE
    while len(small := thumbnail(picture, side=side)) > _MOST_BYTES:
        side = side * 3 // 4
    return ExampleImage(name=name[-200:], picture=base64.b64encode(small).decode(), sketch=sketch)
