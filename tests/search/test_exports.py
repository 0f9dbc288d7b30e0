import csv
import io
import json

import pyarrow.parquet as pq
import pytest

from shapecrawl_schemas.crawls import CrawlConfig
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_schemas.images import Descriptor, Shape
from shapecrawl_search.exports import FORMATS, Export, ExportRequest, parquet, start_download
from shapecrawl_search.index.text_index import WordIndex
from shapecrawl_search.model import catalogue
from shapecrawl_search.model.query import Filters
from shapecrawl_store.backends.sqlite import SqliteStore
from shapecrawl_store.tables import (
    CRAWLS,
    IMAGES,
    LISTINGS,
    PAGES,
    RESOLUTIONS,
    SIGHTINGS,
    URLS,
    Appearances,
    CrawlRow,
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
    assert (local["urls"], local["pages"]) == (["a.png"], [])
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


async def chunks(store, records, format):
    download = await start_download(Export(store, ExportRequest(records)), FORMATS[format])
    return [chunk async for chunk in download.chunks]


async def put_pages(store, titles, **fields):
    await store.put(
        URLS, [UrlRow(f"{n:05}", "c", f"/{n}", "h", 0, state="fetched") for n in range(len(titles))]
    )
    await store.put(
        PAGES, [PageRow(f"{n:05}", "c", f"/{n}", "h", title, **fields) for n, title in enumerate(titles)]
    )


async def test_no_cell_is_a_formula_whichever_separator_a_spreadsheet_assumes(store):
    leads = ["", " ", "\t", "\r", "a\n", "a;", 'a;"', "a,", '",', "\0"]
    titles = [f"{lead}{sign}1+1" for lead in leads for sign in "=+-@＝"]
    await put_pages(store, titles, keywords=["a;=1"])
    text = b"".join(await chunks(store, "pages", "csv")).decode("utf-8-sig")
    for separator in ",;\t":
        rows = list(csv.reader(text.splitlines(), delimiter=separator))
        assert [cell for row in rows for cell in row if cell.lstrip().startswith(tuple("=+-@＝"))] == []
    assert [json.loads(row["keywords"]) for row in csv.DictReader(text.splitlines())] == [["a;=1"]] * len(
        titles
    )


async def test_a_cell_too_long_for_excel_is_cut_and_named(store):
    await put_pages(store, ["🦊" * 20_000], keywords=["fox"] * 10_000)
    [row] = csv.DictReader(io.StringIO(b"".join(await chunks(store, "pages", "csv")).decode()))
    assert row["cut"] == "title keywords" and row["title"] == "🦊" * 16_383
    assert len(row["keywords"]) <= 32_767 and len(json.loads(row["keywords"])) > 5000


async def test_single_files_come_in_pieces_and_may_be_empty(store, monkeypatch):
    empty = pq.read_table(io.BytesIO(b"".join(await chunks(store, "pages", "parquet"))))
    monkeypatch.setattr(parquet, "_GROUP_BYTES", 1000)
    await put_pages(store, [f"{n:0500}" for n in range(700)])
    for format in ("jsonl", "csv", "parquet"):
        pieces = await chunks(store, "pages", format)
        assert max(map(len, pieces)) < sum(map(len, pieces)) / 2
    table = pq.read_table(io.BytesIO(b"".join(pieces)))
    assert [int(title) for title in table["title"].to_pylist()] == sorted(range(700), key=str)
    assert empty.num_rows == 0 and empty.schema == table.schema


async def test_filters_choose_what_they_do_in_search(store, tmp_path):
    for n in range(12):
        seen = Appearances(crawls=["ab"[n % 2]], hosts=[f"h{n % 3}", "cdn"])
        await store.put(IMAGES, [ImageRow(f"{n:064}", "png" if n < 5 else "gif", 10 + n, 99, 1)])
        await store.put(LISTINGS, [ListingRow(f"{n:064}", 0, True, seen)])
        crawl, host = seen.crawls[0], seen.hosts[0]
        await store.put(RESOLUTIONS, [ResolutionRow(f"end{n}", crawl, "/", "cdn", f"{n:064}")])
        # A host either redirects to the image, or has a page that shows a URL which does.
        mover = host if n < 6 else "cdn"
        await store.put(RESOLUTIONS, [ResolutionRow(f"move{n}", crawl, "/", mover, via=f"end{n}")])
        await store.put(
            SIGHTINGS, [SightingRow(str(n), crawl, "/", "cdn" if n < 6 else host, "/", f"move{n}")]
        )
    index = WordIndex(tmp_path / "words")
    async for batch in catalogue.listed_images(store):
        for listed in batch:
            index.put(listed)
    index.commit()
    for filters in (
        Filters("a"),
        Filters("b", "h1"),
        Filters(format="gif"),
        Filters(min_size=13, max_size=15),
    ):
        exported = [document["sha256"] async for document in documents(store, "images", filters=filters)]
        assert 0 < len(exported) < 12 and exported == sorted(index.matching("", filters, 100))


async def test_pages_are_chosen_by_crawl_and_host(store):
    await store.put(URLS, [UrlRow(c + h, c, c + h, h, 0, state="gone") for c in "ab" for h in "xy"])
    assert [page["url"] async for page in documents(store, "pages", filters=Filters("b", "x"))] == ["bx"]
    with pytest.raises(ShapecrawlError, match="no crawl named typo"):
        await start_download(Export(store, ExportRequest("pages", Filters("typo"))), FORMATS["csv"])


BY = "https://creativecommons.org/licenses/by/4.0/"


@pytest.mark.parametrize(
    ("licensing", "conflict"),
    [
        ({BY: "/a"}, False),
        ({"": "/a"}, False),
        ({BY: "/a", "http://creativecommons.org/licenses/by/4.0/deed.de": "/b"}, False),
        ({"": "/b", BY: "/a"}, True),
        ({f"https://example.org/terms/{n}": f"/{n}" for n in range(70)}, True),
    ],
)
async def test_each_licence_comes_with_its_page_and_a_conflict_is_flagged(store, licensing, conflict):
    await put_image(store, "a")
    given = [licence for licence in licensing if licence]
    await store.put(
        LISTINGS, [ListingRow("a", 0, True, Appearances(licences=given[:5], licensing=licensing))]
    )
    jsonl, table, typed = [
        b"".join(await chunks(store, "images", one)) for one in ("jsonl", "csv", "parquet")
    ]
    [row] = csv.DictReader(io.StringIO(table.decode()))
    cells = {name: json.loads(row[name]) for name in ("licences", "licensing", "licence_conflict")}
    for record in (json.loads(jsonl), cells, *pq.read_table(io.BytesIO(typed)).to_pylist()):
        assert {one["licence"] or "": one["page"] for one in record["licensing"]} == licensing
        assert (record["licences"], record["licence_conflict"]) == (given, conflict)


async def test_dead_seeds_are_broken_links_and_unshown_images_are_not(store):
    await store.put(CRAWLS, [CrawlRow("c", CrawlConfig(name="c"))])
    rows = {
        "dead": {"state": "failed", "seed": True},
        "map.xml": {"state": "gone", "seed": True, "kind": "sitemap"},
        "moved": {"state": "redirected", "seed": True, "location": "http://h/target"},
        "target": {"state": "gone", "seed": True, "hops": 1},
        "sitemap.xml": {"state": "gone", "kind": "sitemap"},
        "shown.png": {"state": "gone", "kind": "image"},
        "unshown.png": {"state": "gone", "kind": "image", "unshown": True},
    }
    await store.put(URLS, [UrlRow(name, "c", f"http://h/{name}", "h", 0, **rows[name]) for name in rows])
    await store.put(
        PAGES, [PageRow("p", "c", "/p", "h", images=["http://h/shown.png", "http://h/unshown.png"])]
    )
    assert [(one["url"], one["seed"], one["pages"]) async for one in documents(store, "broken-links")] == [
        ("http://h/dead", True, []),
        ("http://h/map.xml", True, []),
        ("http://h/moved", True, []),
        ("http://h/shown.png", False, ["/p"]),
    ]
