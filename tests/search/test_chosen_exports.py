"""Exports of searches and lists, through the commands, on a small store of real pictures."""

import asyncio
import csv
import hashlib
import io
import json
import struct
import tarfile
import zipfile
from itertools import chain
from pathlib import Path

import pytest
from PIL import ExifTags, Image, ImageDraw

from shapecrawl.commands.export import Export, Format, Records
from shapecrawl.commands.search import Search
from shapecrawl_runtime.settings import Settings
from shapecrawl_runtime.workers.pool import WorkerPool
from shapecrawl_schemas.detections import FoundObject
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_search import exports
from shapecrawl_store.factory import open_store
from shapecrawl_store.tables import (
    IMAGES,
    LISTINGS,
    RESOLUTIONS,
    Appearances,
    ImageRow,
    ListingRow,
    ResolutionRow,
)
from shapecrawl_vision.extraction import extract

TRIANGLE = [(0.5, 0.1), (0.9, 0.9), (0.1, 0.9)]
KITE = [(0.5, 0.1), (0.8, 0.4), (0.5, 0.9), (0.2, 0.4)]
BOX = [(0.2, 0.2), (0.8, 0.2), (0.8, 0.8), (0.2, 0.8)]
POLYGON = "5,1 9,9 1,9"
MARCH_1 = 1_772_323_200
BY = "https://creativecommons.org/licenses/by/4.0/deed.de"
# For each: its file's name in its URL, what it shows, its width and format, and its licence.
PICTURES = {
    "triangle": ("Caf%C3%A9%3F.png", TRIANGLE, "red", 400, "PNG", BY),
    "small": ("small.png", TRIANGLE, "red", 300, "PNG", ""),
    "kite": ("CAFE%CC%81*.png", KITE, "blue", 200, "PNG", "http://creativecommons.org/licenses/by-sa/3.0/"),
    "photo": ("con.png", BOX, "green", 400, "JPEG", "https://creativecommons.org/publicdomain/zero/1.0/"),
    "reserved": ("reserved.png", KITE, "orange", 200, "PNG", "https://www.example.org/terms/"),
    "unkept": ("unkept.png", BOX, "purple", 200, "PNG", ""),
    "broken": ("broken.png", TRIANGLE, "teal", 200, "PNG", ""),
}


def drawn(points, colour, width, format):
    picture, file, exif = Image.new("RGB", (800, 400), "white"), io.BytesIO(), Image.Exif()
    ImageDraw.Draw(picture).polygon([(400 * x + 200, 400 * y) for x, y in points], colour)
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSLatitudeRef: "N"}
    picture.resize((width, width // 2), Image.Resampling.LANCZOS).save(file, format, exif=exif)
    return file.getvalue()


async def fill(settings):
    store, hashes = await open_store(settings, write=True), {}
    for day, (key, (name, *look, licence)) in enumerate(PICTURES.items()):
        data, url = drawn(*look), f"http://site.test/{name}"
        traced = extract(data)
        data = b"no picture" if key == "broken" else data
        sha256 = hashlib.sha256(data).hexdigest()
        shapes = [traced.shapes[0].model_copy(update={"confidence": 0.3 if key == "kite" else 0.9})]
        image = ImageRow(sha256, traced.format, traced.width, traced.height, len(data), shapes)
        image.descriptors, image.first_seen = traced.descriptors, MARCH_1 + 86_400 * day
        image.objects = [FoundObject(box=(40, 20, 80, 40), score=1, kind="thing", detector="hand")]
        seen = Appearances([url], words={"alt": key}, licensing={licence: "http://site.test/"})
        seen.reserved = ["notrain"] * (key == "reserved")
        await store.put(IMAGES, [image])
        await store.put(LISTINGS, [ListingRow(sha256, 0, True, seen, 1)])
        await store.put(RESOLUTIONS, [ResolutionRow(key, "", url, "site.test", sha256)])
        if key != "unkept":
            await store.blobs.put({sha256: data})
        hashes[key] = sha256
    await store.close()
    return hashes


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    settings = Settings(data=tmp_path_factory.mktemp("library"), models="off", workers=1)
    return settings, asyncio.run(fill(settings))


@pytest.fixture
def export(library, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    async def run(out="out.jsonl", status=0, **options):
        assert await Export(records=Records.images, out=str(out), **options).run(library[0]) == status
        if out.endswith(".jsonl"):
            return [json.loads(line) for line in Path(out).read_text().splitlines()]
        return zipfile.ZipFile(out) if out.endswith(".zip") else Path(out)

    return run


@pytest.fixture
def search(library, capfd):
    async def run(**options):
        capfd.readouterr()
        await Search(json=True, **options).run(library[0])
        return json.loads(capfd.readouterr().out)

    return run


def scored(records):
    return [(record["sha256"], record["score"]) for record in records]


def table(data):
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"))))


async def test_an_export_holds_what_the_same_search_shows(library, export, search):
    hashes = library[1]
    everything = (await search(polygon=POLYGON, fold=False))["results"]
    least = everything[2]["score"]
    assert everything[-1]["score"] < least
    for asked in ({"top": 2}, {"min_score": least}, {"bad": [hashes["triangle"]]}, {"fold": False}):
        shown = await search(polygon=POLYGON, **asked)
        assert shown["results"]
        assert scored(await export(polygon=POLYGON, **asked)) == scored(shown["results"])
        Path("shown").write_text(json.dumps(shown))
        assert scored(await export(hashes=Path("shown"))) == scored(shown["results"])
    assert min(one["score"] for one in await export(polygon=POLYGON, fold=False, min_score=least)) == least
    marked = await export(polygon=POLYGON, bad=[hashes["triangle"]], fold=False)
    assert not {"triangle", "small"} & {one["text"] for one in marked}
    assert (await search(polygon=POLYGON, min_score=1))["why_empty"]["fields"] == ["min_score"]


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"licences": ["CC BY"]}, "triangle"),
        ({"licences": ["cc-by-sa-3.0", "public domain"]}, "kite photo"),
        ({"licences": ["cc-by-sa-4.0,example.org/terms"]}, "reserved"),
        ({"licences": ["http://creativecommons.org/licenses/by/4.0/"]}, "triangle"),
        ({"licences": ["none"]}, "small unkept broken"),
        ({"licences": ["cc"], "min_confidence": 0.9}, "triangle photo"),
        ({"since": "2 March 2026", "until": "2026-03-03"}, "small kite"),
        ({"until": "2026-03-01"}, "triangle"),
        ({"since": "2026-03-07"}, "broken"),
        ({"since": "2030"}, ""),
    ],
)
async def test_search_and_export_agree_on_the_filters(export, search, filters, expected):
    for records in (await export(**filters), (await search(fold=False, **filters))["results"]):
        assert sorted(record["text"] for record in records) == sorted(expected.split())


async def test_a_zip_has_the_pictures_by_name_and_accounts_for_the_rest(library, export, capfd):
    hashes = library[1]
    Path("list").write_text("\n".join([*hashes.values(), "0" * 64, hashes["kite"]]))
    archive = await export("out.zip", 1, hashes=Path("list"), unique=True)
    names = ["Café_.png", "CAFÉ_ (2).png", "_con.jpeg"]
    assert archive.namelist() == [*names, "sources.csv", "left-out.csv"]
    assert archive.testzip() is None
    # A reader of streams finds each size in the member's own header.
    first = archive.infolist()[0]
    assert struct.unpack_from("<I", Path("out.zip").read_bytes(), 18) == (first.compress_size,)
    assert not any(Image.open(archive.open(name)).getexif().get_ifd(ExifTags.IFD.GPSInfo) for name in names)
    sources = table(archive.read("sources.csv"))
    assert [row["file"] for row in sources] == names
    assert (sources[0]["licences"], sources[0]["page"]) == (BY, "http://site.test/")
    reasons = {"small": "copy", "reserved": "reserved", "unkept": "not_kept", "broken": "unreadable"}
    expected = {hashes[key]: reason for key, reason in reasons.items()} | {"0" * 64: "unknown"}
    assert {row["sha256"]: row["reason"] for row in table(archive.read("left-out.csv"))} == expected
    said = capfd.readouterr().err
    for words in (
        "3 images, and left out 3",
        "1 copy",
        "refuses training",
        "unkept.png",
        "broken.png",
        "0" * 64,
    ):
        assert words in said


async def test_a_copy_stands_in_when_the_largest_is_not_chosen(export):
    assert {"triangle", "small"} & {one["text"] for one in await export(unique=True)} == {"triangle"}
    assert "small" in {one["text"] for one in await export(unique=True, max_size=150)}


async def test_outlines_and_boxes_shrink_with_the_picture(export):
    records = {one["text"]: one for one in await export()}
    folder = await export("set", format=Format.folder, text="photo OR kite", resize=250)
    for key, size, scale in (("photo", (250, 125), 0.625), ("kite", (200, 100), 1)):
        before = records[key]
        after = json.loads((folder / "outlines" / f"{before['sha256']}.json").read_text())
        assert Image.open(folder / "images" / after["file"]).size == (after["width"], after["height"]) == size
        [points], [moved] = (
            [list(chain(*one["polygon"])) for one in each["shapes"]] for each in (before, after)
        )
        assert moved == pytest.approx([scale * number for number in points], abs=0.01)
        assert after["objects"][0]["box"] == pytest.approx([scale * n for n in (40, 20, 80, 40)], abs=1)


async def test_a_tar_can_carry_its_report_past_a_loader(library, tmp_path):
    store, pool = await open_store(library[0], write=False), WorkerPool(1, 60, library[0].work_memory)
    try:
        export = exports.Export(store, exports.ExportRequest("images", reports_inside=True), pool=pool)
        download = await exports.start_download(export, exports.FORMATS["webdataset"])
        (tmp_path / "a.tar").write_bytes(b"".join([chunk async for chunk in download.chunks]))
    finally:
        await pool.close()
        await store.close()
    with tarfile.open(tmp_path / "a.tar") as archive:
        rows = table(archive.extractfile("__report__/left-out.csv").read())
    assert sorted(row["reason"] for row in rows) == ["not_kept", "reserved", "unreadable"]
    # It imports torch, which would take seconds at every collection.
    import webdataset

    with (tmp_path / "a.tar").open("rb") as file:
        members = list(webdataset.tariterators.tar_file_iterator(file))
    assert len(members) == 3 * export.exported == 12


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"resize": 10}, "no image files to resize"),
        ({"polygon": POLYGON, "hashes": Path("list")}, "not with an example"),
        ({"polygon": POLYGON, "images": [Path("a.png")]}, "takes one"),
        ({"polygon": POLYGON, "bad": ["0" * 64]}, "cannot be marked"),
        ({"images": [Path("missing.png")]}, "example cannot be read"),
        ({"top": 5}, "Say what to search with"),
    ],
)
async def test_what_cannot_be_exported_leaves_no_file(export, options, cause):
    with pytest.raises(ShapecrawlError, match=cause):
        await export(**options)
    assert not list(Path().iterdir())
