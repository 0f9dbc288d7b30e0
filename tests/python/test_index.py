"""The same calls through `open` and through `connect`, on one crawl of the sample site."""

import csv
import dataclasses
import hashlib
import io
import json
import pickle
import re
import tarfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from typing import get_args

import lxml.html
import numpy as np
import PIL.Image
import pytest

import shapecrawl
from shapecrawl import ShapecrawlError
from shapecrawl.client import exporting, searching
from shapecrawl.client.crawling import CrawlOptions
from shapecrawl_schemas.crawls import CrawlSettings
from shapecrawl_search.exports import FORMATS
from shapecrawl_search.model.question import Narrowing
from tests.cli.conftest import Shell
from tests.support.web import Reply, Web

TOKEN = "a-token-for-these-tests"
TRIANGLE = [(0, 100), (50, 10), (100, 100)]
MARKUP = '<script>alert(1)</script> "><img src=x> zebra'


@dataclasses.dataclass
class Library:
    indexes: dict
    report: shapecrawl.CrawlReport
    url: str
    web: Web


@pytest.fixture(scope="module")
def library(tmp_path_factory, samples):
    """`serve` starts second, so it shares a folder that `open` holds."""
    shell = Shell(tmp_path_factory.mktemp("library"))
    shell.env |= {
        "SHAPECRAWL_TOKEN": TOKEN,
        "SHAPECRAWL_READ_TOKEN": TOKEN[::-1],
        "SHAPECRAWL_LEAST_DELAY": "0",
    }
    folder = shell.folder / "shapecrawl-data"
    with Web() as web, shapecrawl.open(folder, allow_nets="127.0.0.0/8", workers=1) as opened:
        server = shell.start("serve", "--port", "0")
        try:
            report = opened.crawl(web.site({"/": samples}).url("/"), name="samples", delay=0)
            url = next(match[0] for line in server.stderr if (match := re.search(r"http://\S+", line)))
            with shapecrawl.connect(url, TOKEN) as connected:
                yield Library({"open": opened, "connect": connected}, report, url, web)
        finally:
            server.kill()
            server.communicate()


@pytest.fixture(params=["open", "connect"])
def index(request, library):
    return library.indexes[request.param]


def names(results):
    return [result.urls[0].rpartition("/")[2] for result in results]


def png(seed):
    file = io.BytesIO()
    pixels = np.random.default_rng(list(seed.encode())).integers(0, 256, (6, 6, 3), np.uint8)
    PIL.Image.fromarray(pixels).resize((64, 64), PIL.Image.Resampling.NEAREST).save(file, "PNG")
    return file.getvalue()


def test_a_crawl_says_what_happened(library):
    report = library.report
    assert (report.pages, report.images, report.queued, report.errors) == (6, 30, 0, 0)
    assert (report.limit, report.warnings, sum(report.left_out.values())) == (None, [], 1)


def test_the_options_are_those_of_the_api():
    options = set(CrawlOptions.__annotations__) - {"like_sketches"}  # They are among `like_images`.
    assert options == set(CrawlSettings.model_fields) - {"best_outlines"}
    filters = searching.api_fields(dict.fromkeys(searching.Filters.__annotations__, ""))
    assert set(filters) == set(Narrowing.model_fields) - {"text"}
    assert set(get_args(exporting.Format)) == set(FORMATS)
    extensions = {format.file.extension: name for name, format in FORMATS.items() if format.file}
    assert extensions.items() <= exporting.BY_EXTENSION.items()


def test_every_kind_of_example_finds_the_star(index, samples):
    query = samples / "query.jpg"
    best = index.search(image=query, top=1)[0]
    assert names([best]) == ["star.png"]
    assert best.file() == (samples / "images/star.png").read_bytes()
    assert best.sha256 == hashlib.sha256(best.file()).hexdigest()
    assert PIL.Image.open(io.BytesIO(best.thumbnail())).format == "JPEG"
    assert best.pages and "star" in best.text.lower() and 0.5 < best.score <= 1
    outline = best.shapes[0].polygon
    with PIL.Image.open(query) as picture:
        examples = [{"image": one} for one in (str(query), query.read_bytes(), picture.convert("CMYK"), best)]
    examples += [{"polygon": outline}, {"polygon": np.array(outline)}, {"sketch": [[*outline, outline[0]]]}]
    examples.append({"sketch": samples / "images/star.png"})
    with ThreadPoolExecutor(2) as threads:
        found = list(threads.map(lambda example: index.search(**example, top=1), examples))
    assert found == [[best]] * len(examples)
    assert best in index.search("star")
    assert best not in index.search(image=query, bad=[best])


def test_results_are_cut_filtered_and_paged(index, monkeypatch):
    whole = index.search(polygon=TRIANGLE, crawl="samples", top=30)
    monkeypatch.setattr(searching, "_PAGE", 7)
    assert len(whole) > 14
    assert index.search(polygon=TRIANGLE, crawl="samples", top=30) == whole
    assert index.search(polygon=TRIANGLE, crawl="samples") == whole[:10]
    least = sorted(result.score for result in whole)[-12] - 0.0001
    kept = index.search(polygon=TRIANGLE, crawl="samples", min_score=least)
    assert set(kept) == {result for result in whole if result.score >= least} and len(kept) >= 12
    for narrowing in ({"image_format": "gif"}, {"until": date(2020, 1, 1)}):
        nothing = index.search(polygon=TRIANGLE, **narrowing)
        assert nothing == [] and nothing.notices and "Nothing was found" in nothing._repr_html_()
    listed = [image.sha256 for image in index.images(crawl="samples")]
    assert len(listed) == len(set(listed)) == 30
    assert set(listed) <= {image.sha256 for image in index.images()}


def test_a_grid_loads_nothing_and_keeps_text_as_text(index):
    results = index.search(polygon=TRIANGLE, top=5)
    assert isinstance(results, list)
    results[1] = dataclasses.replace(results[1], text=MARKUP, pages=[f"http://a.test/{MARKUP}"])
    results[2] = dataclasses.replace(
        results[2], text="", urls=["file:///a/a%20b.png"], pages=["javascript:alert(1)"]
    )
    page = lxml.html.fromstring(pickle.loads(pickle.dumps(results))[1:3]._repr_html_())
    assert [source[:23] for source in page.xpath("//@src")] == ["data:image/jpeg;base64,"] * 2
    assert page.xpath("//@href") == [f"http://a.test/{MARKUP}"]
    assert MARKUP in page.text_content() and not page.xpath("//script")
    assert page.xpath("//figcaption/text()")[-1] == "a b.png"


def test_an_export_holds_what_was_asked_for(index, tmp_path, samples):
    results = index.search(polygon=TRIANGLE, crawl="samples", top=3)
    hashes = [result.sha256 for result in results]

    report = index.export(tmp_path / "best.zip", results)
    assert (report.path, report.exported, report.left_out) == (tmp_path / "best.zip", 3, 0)
    assert set(names(results)) <= set(zipfile.ZipFile(report.path).namelist())

    index.export(tmp_path / "search.csv", polygon=TRIANGLE, crawl="samples", top=3)
    with (tmp_path / "search.csv").open(encoding="utf-8-sig") as table:
        assert [row["sha256"] for row in csv.DictReader(table)] == hashes

    assert index.export(tmp_path / "all", format="jsonl", crawl="samples").exported == 30
    assert len((tmp_path / "all").read_text().splitlines()) == 30

    index.export(tmp_path / "coco", results, format="coco")
    coco = json.loads((tmp_path / "coco/annotations.json").read_text())
    assert len(coco["images"]) == len(list((tmp_path / "coco").rglob("*.png"))) == 3 and coco["annotations"]

    index.export(tmp_path / "shard.tar", hashes)
    with tarfile.open(tmp_path / "shard.tar") as shard:
        assert len([name for name in shard.getnames() if name.endswith(".jpg")]) == 3


def test_an_export_reports_what_it_left_out(index, tmp_path, caplog):
    known, unknown = index.search("star")[0], "0" * 64
    for name, format in (("some.zip", None), ("some", "folder")):
        caplog.clear()
        report = index.export(tmp_path / name, [known, unknown], format=format)
        assert (report.exported, report.left_out) == (1, 1)
        assert unknown[:12] in " ".join(report.warnings) and unknown[:12] in caplog.text


def test_added_files_are_found_at_once(index, tmp_path):
    name = f"okapi{id(index)}"
    (tmp_path / "a.png").write_bytes(png(name))
    (tmp_path / "a.txt").write_text(f"A shy {name}")
    (tmp_path / "broken.png").write_bytes(b"not a picture")
    (tmp_path / "notes.md").write_text("not a picture either")
    report = index.add([tmp_path, tmp_path / "missing.png"])
    assert [result.sha256 for result in index.search(name)] == [report.added[tmp_path / "a.png"]]
    assert {path.name for path in report.failed} == {"broken.png", "missing.png"}
    assert (len(report.added), report.passed_over, len(report.warnings)) == (1, 1, 2)


def test_added_folders_become_words(index, tmp_path):
    name = f"tapir{id(index)}"
    (tmp_path / "zoo" / name).mkdir(parents=True)
    (tmp_path / "zoo" / name / "a.png").write_bytes(png(name))
    report = index.add(tmp_path / "zoo")
    assert [result.sha256 for result in index.search(f"zoo {name}")] == list(report.added.values())
    assert not index.search(f'"{tmp_path.name}"')


def test_a_crawl_resumes_under_a_higher_limit(index, library):
    name = f"zebu{id(index)}"
    site = library.web.site(
        {"/": "<a href=b>b</a>", "/b": f"<img src=a.png alt={name}>", "/a.png": png(name)}
    )
    first = index.crawl([site.url("/")], name=name, delay=0, max_pages=1)
    assert (first.pages, first.limit, first.images) == (1, "max_pages", 0)
    assert "no image" in first.warnings[0]
    second = index.crawl(name=name, max_pages=None)
    assert (second.pages, second.limit, second.images) == (2, None, 1)
    assert names(index.search(name)) == ["a.png"]


def test_a_failed_crawl_raises(index, library):
    gone = library.web.site({}).url("/gone")
    for name in (f"gone{id(index)}", "samples"):
        with pytest.raises(ShapecrawlError, match=f"(?s)found nothing.*{gone}.*no such page"):
            index.crawl(gone, name=name, delay=0)
    busy = library.web.site(
        {"/": "<a href=b>b</a>", "/b": Reply(status=429, headers={"Retry-After": "3600"})}
    )
    with pytest.raises(ShapecrawlError, match=r"(?s)incomplete.*127\.0\..*slow down"):
        index.crawl(busy.url("/"), name=f"busy{id(index)}", delay=0)


def test_bad_input_names_its_cause(index, tmp_path):
    (tmp_path / "kept.txt").write_text("kept")
    calls = {
        "Say what to search with": index.search,
        "No such file": lambda: index.search(image=tmp_path / "none.png"),
        "cannot be read": lambda: index.search(image=b"junk"),
        "not a list": lambda: index.search(image=[1]),
        "only one of": lambda: index.search(image=b"", polygon=TRIANGLE),
        "colour: There is no such": lambda: index.search("star", colour="red"),
        "top: ": lambda: index.search("star", top=0),
        "max_pagse: A crawl has no such": lambda: index.crawl("http://127.0.0.1/", max_pagse=1),
        "no crawl named new": lambda: index.crawl(name="new"),
        "No image was added": lambda: index.add(tmp_path),
        "does not tell the format": lambda: index.export(tmp_path / "a.xlsx"),
        "not empty": lambda: index.export(tmp_path, format="coco"),
        "list of images is empty": lambda: index.export(tmp_path / "a.zip", []),
        "no image to export": lambda: index.export(tmp_path / "a.zip", text="aardvark"),
        "where to cut": lambda: index.export(tmp_path / "a.zip", polygon=TRIANGLE),
        "Cannot write": lambda: index.export(tmp_path / "no/a.csv"),
    }
    for cause, call in calls.items():
        with pytest.raises(ShapecrawlError, match=cause):
            call()
    assert [path.name for path in tmp_path.iterdir()] == ["kept.txt"]


def test_a_wrong_token_or_address_shows_at_once(library):
    other = library.web.site({"/*": "<p>Hello"}).url("/")
    for url, cause in (
        (library.url, "valid token"),
        (other, "not answer as shapecrawl"),
        ("x:80", "http://"),
    ):
        with pytest.raises(ShapecrawlError, match=cause):
            shapecrawl.connect(url, "wrong")


def test_the_read_only_token_searches_and_exports_files(library, tmp_path):
    with shapecrawl.connect(library.url, TOKEN[::-1]) as reader:
        assert reader.export(tmp_path / "a.csv", reader.search("star", top=1)).exported == 1
        with pytest.raises(ShapecrawlError, match="token that may write"):
            reader.export(tmp_path / "coco", format="coco")
        with pytest.raises(ShapecrawlError, match="may only read"):
            reader.crawl(name="samples")
