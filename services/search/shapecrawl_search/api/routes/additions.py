"""POST /api/v1/images"""

import asyncio
import hashlib
import time
from typing import Annotated
from urllib.parse import quote

from fastapi import Query, Request, Response
from pydantic import BaseModel

from shapecrawl_control.requests import NewImage
from shapecrawl_runtime.bus.interface import RecordTooLarge
from shapecrawl_schemas.images import FoundImage
from shapecrawl_schemas.urls import Fetch
from shapecrawl_search.api.context import Served
from shapecrawl_search.api.errors import Refusal
from shapecrawl_search.api.routing import MAY_WAIT, router_for, still_waiting
from shapecrawl_search.api.uploads import file_in
from shapecrawl_store.removals import removed_among
from shapecrawl_store.tables import RESOLUTIONS, url_id
from shapecrawl_vision.base.errors import ImageError
from shapecrawl_vision.files.header import probe

router = router_for("images")

_FILE = {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}


class AddedImage(BaseModel):
    sha256: str


@router.post(
    "", status_code=201, response_model=AddedImage, responses=MAY_WAIT, openapi_extra={"requestBody": _FILE}
)
async def add_image(
    request: Request,
    backend: Served,
    name: Annotated[str, Query(max_length=255, description="The file's name.")] = "",
    folder: Annotated[str, Query(max_length=4096, description="Its folders, such as `trips/rome`.")] = "",
    caption: Annotated[str, Query(max_length=2000, description="The image's own words.")] = "",
) -> AddedImage | Response:
    """Index the image that is the request's body, as `shapecrawl add` does."""
    with backend.additions:
        body = await file_in(request)
        try:
            image = await asyncio.to_thread(_found, body, folder, name, caption)
        except ImageError as error:
            raise Refusal(422, f"The image cannot be read: {error}.") from None
        if await removed_among(backend.store, [image.sha256]):
            undo = f"`shapecrawl remove --undo {image.sha256}` lets it in again"
            raise Refusal(409, f"This image was removed for good. {undo}.")
        try:
            if not await backend.apply(NewImage(image=image, body=body)):
                return still_waiting()
        except RecordTooLarge as error:
            raise Refusal(413, f"The image is too large: {error}") from None
    key = url_id("", image.url)
    stored = (await backend.store.get(RESOLUTIONS, [key])).get(key)
    if stored is None:
        raise Refusal(503, "The image was not stored. `shapecrawl dead-letters list` says why.")
    if stored.problem:
        raise Refusal(422, f"The image cannot be read: {stored.problem}.")
    return AddedImage(sha256=image.sha256)


def _found(body: bytes, folder: str, name: str, caption: str) -> FoundImage:
    info, sha256 = probe(body), hashlib.sha256(body).hexdigest()
    name = name.replace("\\", "/").rpartition("/")[2] or f"{sha256[:12]}.{info.format}"
    folders = [part for part in folder.replace("\\", "/").split("/") if part not in ("", ".", "..")]
    path = "/".join([*folders, name])
    return FoundImage(
        # With the hash, so that another picture of the same name does not take this one's place.
        url=f"file:///uploads/{sha256}/{quote(path)}",
        path=path,
        text=caption,
        sha256=sha256,
        fetch=Fetch(at=time.time(), size=len(body)),
        outlines="fine",
        detectors=[],
        **info._asdict(),
    )
