import pytest

from shapecrawl_schemas.images import Descriptor, Shape
from shapecrawl_search import catalogue
from shapecrawl_search.exports import Export, ExportRequest
from shapecrawl_store.sqlite import SqliteStore
from shapecrawl_store.tables import (
    IMAGES,
    LISTINGS,
    PAGES,
    RESOLUTIONS,
    SIGHTINGS,
    URLS,
    ImageRow,
    ListingRow,
    PageRow,
    ResolutionRow,
    SightingRow,
    UrlRow,
)


@pytest.fixture
async def store(tmp_path):
    store = await SqliteStore.open(tmp_path, write=True)
    yield store
    await store.close()


def documents(store, records, **options):
    return Export(store, ExportRequest(records, **options)).documents()


def shape(*values, version=1):
    vector = Descriptor(version=version, values=values)
    return Shape(polygon=[(0, 0), (1, 0), (0, 1)], confidence=1, vector=vector)


async def put_image(store, sha256, *shapes, live=True):
    await store.put(IMAGES, [ImageRow(sha256, "png", 10, 10, 100, list(shapes))])
    await store.put(LISTINGS, [ListingRow(sha256, 0, live)])


async def test_an_export_has_every_url_and_page_however_many(store, monkeypatch):
    monkeypatch.setattr(catalogue, "_BATCH_ROWS", 16)
    await put_image(store, "logo", shape(1))
    await put_image(store, "local")
    await put_image(store, "unlisted", live=False)
    await store.put(
        RESOLUTIONS,
        [
            ResolutionRow("final", "c", "/final", "h", sha256="logo"),
            ResolutionRow("moved", "c", "/moved", "h", via="final"),
            ResolutionRow("first", "c", "/first", "h", via="moved"),
            ResolutionRow("dropped", "c", "/dropped", "h", sha256="logo"),
            ResolutionRow("file", "", "file:///a.png", "", sha256="local"),
        ],
    )
    pages = [f"/page{n:03}" for n in range(120)]
    await store.put(SIGHTINGS, [SightingRow(page, "c", page, "h", "/first", "first") for page in pages])

    local, logo = [document async for document in documents(store, "images")]
    assert (local["urls"], local["pages"]) == (["file:///a.png"], [])
    assert (logo["urls"], logo["pages"]) == (["/final", "/first", "/moved"], pages)
    assert "vector" not in logo["shapes"][0]


async def test_pages_are_those_attempted_unless_all_are_wanted(store):
    states = ["fetched", "gone", "queued", "skipped"]
    await store.put(URLS, [UrlRow(state, "c", f"/{state}", "h", 0, state=state) for state in states])
    await store.put(URLS, [UrlRow("image", "c", "/a.png", "h", 0, kind="image", state="fetched")])
    await store.put(PAGES, [PageRow("fetched", "c", "/fetched", "h", title="Hello")])
    attempted = [(page["state"], page["title"]) async for page in documents(store, "pages")]
    assert attempted == [("fetched", "Hello"), ("gone", "")]
    assert [page["state"] async for page in documents(store, "pages", unattempted=True)] == states
