"""What a crawl looks for in the pictures themselves."""

from pydantic import Field

from shapecrawl_schemas.base import Binary, Model

MOST_EXAMPLE_IMAGES = 16
EXAMPLE_SIDE = 256
"""Pixels. All examples travel in the crawl's settings, and the models look at fewer."""
LEAST_SCORE = 0.5
"""From this score up a picture shows the subject."""


class ExampleImage(Model):
    """A picture like those that are wanted."""

    name: str = Field(default="", max_length=200)
    picture: str = Field(pattern=r"^[A-Za-z0-9+/]+={0,2}$", max_length=56_000, repr=False)
    """A small image file, in base64."""
    sketch: bool = False
    """It is a drawing of what is wanted."""

    def __str__(self) -> str:
        return self.name or ("a sketch" if self.sketch else "an image")


class VisualSubject(Model):
    """What an embedder is to make aims of."""

    topic: str = ""
    examples: list[ExampleImage] = Field(default_factory=list, max_length=MOST_EXAMPLE_IMAGES)


class Aim(Model):
    """A topic or an example, in a form that scores a picture's embedding without the model."""

    model: str
    vector: Binary
    """Little-endian 16-bit floats, of length 1."""
    half: float
    """The cosine that scores 0.5."""
    steepness: float
    centre: Binary = b""
    """What all pictures have in common, if that is to be taken out of each."""


class Sight(Model):
    """How a crawl judges pictures. It is empty until an indexer with models has filled it in."""

    model: str = ""
    """The one that the indexer asked for."""
    aims: list[Aim] = Field(default_factory=list, max_length=MOST_EXAMPLE_IMAGES + 1)
    """The topic's, if there is one, and then each example's."""
    problem: str = ""
    """Why there are none. The crawl then fetches nothing new."""
