"""/api/v1/reprocessings"""

import asyncio
from typing import Annotated, Any

from fastapi import Path, Response
from pydantic import Field

from shapecrawl_control.crawls import stored_crawls
from shapecrawl_control.reprocessing import Reprocessing, needs_models, read_reprocessing, reprocess_command
from shapecrawl_control.validation import NEEDS_MODELS
from shapecrawl_schemas.crawls import OutlineLevel
from shapecrawl_search.api.context import Served
from shapecrawl_search.api.errors import Refusal, blaming, invalid
from shapecrawl_search.api.routing import MAY_WAIT, Asked, router_for, still_waiting
from shapecrawl_vision.detectors.registry import typed_detectors

router = router_for("reprocessings")


class NewReprocessing(Asked):
    """Asking for nothing means `embeddings`."""

    crawl: str | None = Field(default=None, max_length=64)
    """By default all images, added ones too."""
    embeddings: bool = False
    """Whatever the models have not yet done."""
    faces: bool = False
    detectors: list[Annotated[str, Field(max_length=200)]] = Field(default=[], max_length=200)
    outlines: OutlineLevel | None = None


@router.post("", status_code=201, response_model=Reprocessing, responses=MAY_WAIT)
async def start_reprocessing(asked: NewReprocessing, backend: Served, response: Response) -> Any:
    """Work on stored images, with no request to any site. `Location` tells where to read its progress."""
    if asked.crawl is not None:
        await _check_crawl(backend, asked.crawl)
    with blaming("detectors"):
        detectors = await asyncio.to_thread(typed_detectors, asked.detectors, faces=asked.faces)
    command = reprocess_command(
        asked.crawl, embeddings=asked.embeddings, detectors=detectors, outlines=asked.outlines
    )
    # A cluster's models need not be installed where the API runs.
    lacks_models = not backend.settings.clustered and not backend.settings.has_models
    if lacks_models and command.reprocess and needs_models(command.reprocess):
        raise invalid({"outlines" if asked.outlines == "best" else "embeddings": f"This {NEEDS_MODELS}"})
    location = {"Location": f"{router.prefix}/{command.event_id()}"}
    if not await backend.apply(command):
        waiting = still_waiting()
        waiting.headers.update(location)
        return waiting
    response.headers.update(location)
    return await get_reprocessing(command.event_id(), backend)


@router.get("/{id}")
async def get_reprocessing(id: Annotated[str, Path(max_length=64)], backend: Served) -> Reprocessing:
    """It has succeeded once it is `finished`, with no `problem` and none `failed`."""
    found = await read_reprocessing(backend.store, id)
    if found is None:
        raise Refusal(404, "There is no such reprocessing, or the indexer has not yet taken it.")
    return found


async def _check_crawl(backend: Served, name: str) -> None:
    known = await stored_crawls(backend.store)
    if name not in known:
        raise invalid({"crawl": f"There is no crawl named {name} (known: {', '.join(known) or 'none'})."})
