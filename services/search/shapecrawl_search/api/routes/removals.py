"""DELETE /api/v1/images/{sha256}"""

from fastapi import Response

from shapecrawl_control.removals import removal_request
from shapecrawl_search.api.context import Served
from shapecrawl_search.api.errors import Refusal
from shapecrawl_search.api.routes.images import Hash
from shapecrawl_search.api.routing import MAY_WAIT, router_for, still_waiting
from shapecrawl_store.removals import removed_among
from shapecrawl_store.tables import IMAGES

router = router_for("images")


@router.delete("/{sha256}", status_code=204, responses=MAY_WAIT)
async def remove_image(sha256: Hash, backend: Served) -> Response:
    """Take it out for good, with its file. Only `shapecrawl remove --undo` lets it in again."""
    store, limited = backend.whole_store, backend.caller.crawls is not None
    if not await backend.store.get(IMAGES, [sha256]) and (
        limited or not await removed_among(store, [sha256])
    ):
        raise Refusal(404, "There is no such image.")
    if not await backend.apply(await removal_request(store, [sha256])):
        return still_waiting()
    if not await removed_among(store, [sha256]):
        raise Refusal(503, "The indexer did not remove the image. `shapecrawl dead-letters list` says why.")
    return Response(status_code=204)
