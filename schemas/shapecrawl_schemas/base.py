"""What all events have in common."""

import base64
import hashlib
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainSerializer, WithJsonSchema

from shapecrawl_schemas.docstrings import describe_fields


def _from_base64(value: object) -> object:
    return base64.b64decode(value, validate=True) if isinstance(value, str) else value


Binary = Annotated[
    bytes,
    BeforeValidator(_from_base64),
    PlainSerializer(lambda data: base64.b64encode(data).decode(), when_used="json"),
    WithJsonSchema({"type": "string", "contentEncoding": "base64"}),
]
Sha256 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
# The lengths are checked apart, since a counted \w takes a twentieth of a process's start to compile.
Name = Annotated[
    str,
    Field(pattern=r"^\w[\w.-]*$", max_length=64),
    WithJsonSchema({"type": "string", "pattern": r"^\w[\w.-]{0,63}$"}),
]
PluginName = Annotated[
    str,
    Field(pattern=r"^[\w.-]+$", max_length=64),
    WithJsonSchema({"type": "string", "pattern": r"^[\w.-]{1,64}$"}),
]
CrawlName = Name
Timestamp = Annotated[float, Field(description="Seconds since 1970, UTC.")]

DEFAULT_CRAWL = "default"


class Model(BaseModel):
    """Unknown fields are ignored, so that an older reader accepts a newer event."""

    model_config = ConfigDict(extra="ignore", allow_inf_nan=False, json_schema_extra=describe_fields)


class Descriptor(Model):
    """Numbers that can be compared only with others of the same version."""

    version: int
    values: list[float]


class Event(Model):
    def identity(self) -> tuple[object, ...]:
        """The values that are the same each time this event is produced."""
        raise NotImplementedError

    def event_id(self) -> str:
        text = "\n".join(map(str, (type(self).__name__, *self.identity())))
        return hashlib.blake2b(text.encode(), digest_size=16).hexdigest()
