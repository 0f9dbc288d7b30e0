"""Checking the places in S3."""

from shapecrawl.actions.doctor import Finding
from shapecrawl_runtime.s3_address import S3Address
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_store.backends.sqlite import SqliteStore
from shapecrawl_store.factory import open_store
from shapecrawl_store.originals import Originals, blobs_at, check_place, recorded_place
from shapecrawl_store.tables.images import PlaceRow


async def check_originals(settings: Settings, roles: list[str]) -> list[Finding]:
    if settings.clustered and not {"indexer", "search", "operator"} & set(roles):
        return []
    place, some_left = await _in_the_store(settings)
    address = place.address or settings.originals
    if not address:
        return []
    writes = not settings.clustered or "indexer" in roles
    try:
        check_place(place, settings.originals)
        blobs = blobs_at(address, place.store_id)
        await (blobs.check_mark() if place.address else blobs.check_free())
        if writes:
            await blobs.bucket.check_writing(and_deleting=True)
    except ShapecrawlError as error:
        return [Finding("originals", False, str(error))]
    message = f"{address} can be {'read and written' if writes else 'read'}."
    if some_left:
        message += " Some files are not there yet. `shapecrawl move-originals` moves them."
    return [Finding("originals", True, message)]


async def check_warc_upload(address: str) -> Finding:
    from shapecrawl_runtime.object_storage import Bucket

    try:
        await Bucket(S3Address.parse(address)).check_writing(and_deleting=False)
    except ShapecrawlError as error:
        return Finding("warc", False, str(error))
    return Finding("warc", True, f"{address} can be written.")


async def _in_the_store(settings: Settings) -> tuple[PlaceRow, bool]:
    """Its record of the place, and whether it holds files itself."""
    try:
        store = await (
            open_store(settings.model_copy(update={"originals": None}), write=False)
            if settings.clustered
            # The factory would migrate it.
            else SqliteStore.open(settings.data, write=False)
        )
    except ShapecrawlError:
        # The check of the store says why. One that is new or not migrated has no record.
        return PlaceRow("", store_id=""), False
    try:
        assert isinstance(store.blobs, Originals)
        return await recorded_place(store), bool(await anext(store.blobs.local.scan(), None))
    finally:
        await store.close()
