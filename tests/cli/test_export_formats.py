"""One real crawl, exported in each format and read back by that format's own library."""

import csv
import hashlib
import io
import json
import os
import resource
import subprocess
import sys
from functools import partial

import cv2
import numpy as np
import pyarrow.parquet as pq
import pytest
from PIL import Image, ImageDraw
from pycocotools.coco import COCO

from tests.cli.conftest import Shell
from tests.support.web import Web

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation:DeprecationWarning")

SIZE = 300, 200
ELL = [(30, 20), (90, 20), (90, 120), (250, 120), (250, 180), (30, 180)]
FORMULA = '=HYPERLINK("x") Größe;@SUM(1)'


def drawn(hole=False):
    mask = Image.new("L", SIZE)
    if hole:
        ImageDraw.Draw(mask).ellipse((20, 10, 200, 190), fill=255)
        ImageDraw.Draw(mask).ellipse((60, 50, 160, 150), fill=0)
    else:
        ImageDraw.Draw(mask).polygon(ELL, fill=255)
    return mask


def saved(image, format, **options):
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def pictures():
    ell = Image.composite(Image.new("RGB", SIZE, "navy"), Image.new("RGB", SIZE, "white"), drawn())
    ring = Image.new("RGB", SIZE, "black")
    ring.putalpha(drawn(hole=True))
    exif = Image.Exif()
    exif[0x0112] = 6
    svg = '<svg xmlns="http://www.w3.org/2000/svg" width="300" height="200">'
    points = " ".join(f"{x},{y}" for x, y in ELL)
    return {
        "plain.png": saved(ell, "PNG"),
        "turned.jpg": saved(ell.transpose(Image.Transpose.ROTATE_90), "JPEG", exif=exif),
        "ring.png": saved(ring, "PNG"),
        "modern.avif": saved(ell, "AVIF"),
        "vector.svg": f'{svg}<polygon points="{points}"/></svg>'.encode(),
    }


PICTURES = pictures()
NAMES = {hashlib.sha256(data).hexdigest(): name for name, data in PICTURES.items()}


@pytest.fixture(scope="module")
def crawled(tmp_path_factory):
    shell = Shell(tmp_path_factory.mktemp("crawled"))
    tags = "".join(f'<p><img src="{name}" alt="{name[:-4].strip(".")}word">' for name in PICTURES)
    routes = {f"/{name}": data for name, data in PICTURES.items()}
    with Web() as web:
        site = web.site(
            {"/": f'<meta charset=utf-8><title>{FORMULA}</title>{tags}<a href="/lost">x</a>', **routes}
        )
        shell("crawl", site.url("/"), "--delay", 0)
    return shell.folder / "shapecrawl-data"


@pytest.fixture
def export(shell, crawled):
    shell.env["SHAPECRAWL_DATA"] = str(crawled)
    return partial(shell, "export")


def overlap(one, other):
    return (one & other).sum() / (one | other).sum()


def test_coco_masks_cover_the_figures_in_the_exported_files(export, tmp_path):
    export("images", "--format", "coco", "--out", "set")
    coco = COCO(tmp_path / "set/annotations.json")
    assert {image["sha256"] for image in coco.imgs.values()} == NAMES.keys()
    for image in coco.imgs.values():
        name, path = NAMES[image["sha256"]], tmp_path / "set/images" / image["file_name"]
        assert path.name == image["sha256"] + (".jpg" if name == "turned.jpg" else ".png")
        [annotation] = coco.imgToAnns[image["id"]]
        mask = coco.annToMask(annotation).astype(bool)
        # OpenCV obeys EXIF and Pillow does not; both drop alpha.
        for grey in (np.asarray(Image.open(path).convert("L")), cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)):
            assert overlap(mask, grey < 128) > 0.95, name
        assert overlap(mask, np.asarray(drawn(hole=name == "ring.png")) > 0) > 0.95, name
        assert annotation["area"] == pytest.approx(mask.sum(), rel=0.02)
        assert annotation["bbox"] == pytest.approx(cv2.boundingRect(mask.astype(np.uint8)), abs=2)
        assert (path.read_bytes() == PICTURES[name]) == (name == "plain.png")


def test_webdataset_reads_shards_of_the_size_asked_for(export, tmp_path):
    # It imports torch, which would take seconds at every collection.
    import webdataset

    def read(paths):
        return list(webdataset.WebDataset([*map(str, paths)], shardshuffle=False).decode("pil"))

    export("images", "--format", "webdataset", "--out", "shards", "--shard-size", 2)
    shards = sorted((tmp_path / "shards").iterdir())
    assert [(shard.name, len(read([shard]))) for shard in shards] == [
        ("shard-000000.tar", 2),
        ("shard-000001.tar", 2),
        ("shard-000002.tar", 1),
    ]
    for sample in read(shards):
        assert {key for key in sample if not key.startswith("__")} == {"jpg", "json", "txt"}
        assert sample["jpg"].size == SIZE == (sample["json"]["width"], sample["json"]["height"])
        assert sample["txt"] == NAMES[sample["__key__"]].split(".")[0] + "word"

    export("images", "--format", "webdataset", "--out", "small", "--shard-size", "25kB")
    shards = list((tmp_path / "small").iterdir())
    assert len(shards) > 1 and len(read(shards)) == 5 and all(one.stat().st_size <= 25_000 for one in shards)
    export("images", "--out", "one.TAR", "--images-as", "png")
    assert [sample["png"].size for sample in read([tmp_path / "one.TAR"])] == [SIZE] * 5


@pytest.mark.parametrize("records", ["images", "pages", "broken-links"])
def test_pyarrow_reads_what_jsonl_holds(export, tmp_path, records):
    documents = [json.loads(line) for line in export(records).stdout.splitlines()]
    export(records, "--out", "table.parquet")
    rows = pq.read_table(tmp_path / "table.parquet").to_pylist()
    assert documents
    for row, document in zip(rows, documents, strict=True):
        for name in {"visited_at", "next_visit", "first_seen"} & row.keys():
            seconds = row.pop(name)
            assert (seconds and seconds.timestamp()) == pytest.approx(document.pop(name), abs=0.001, rel=0)
        assert row == document


def test_a_title_stays_text_in_csv(export, tmp_path):
    export("pages", "--out", "pages.csv")
    assert (tmp_path / "pages.csv").read_bytes().startswith(b"\xef\xbb\xbfurl,")
    with (tmp_path / "pages.csv").open(encoding="utf-8-sig", newline="") as file:
        titles = {row["http_status"]: row["title"] for row in csv.DictReader(file)}
    assert titles == {"200": "'=HYPERLINK(\"x\") Größe;'@SUM(1)", "404": ""}


def test_a_folder_holds_the_chosen_originals_and_their_outlines(export, tmp_path):
    (tmp_path / "empty").mkdir()
    words = "ringword OR turnedword OR plainword"
    export("images", "--format", "folder", "--out", "empty", "--text", words, "--image-format", ".PNG")
    assert sorted(os.listdir(tmp_path / "empty")) == ["images", "outlines"]
    files = {NAMES[path.stem]: path for path in (tmp_path / "empty/images").iterdir()}
    assert {name: path.read_bytes() for name, path in files.items()} == {
        name: PICTURES[name] for name in ("plain.png", "ring.png")
    }
    outlines = tmp_path / "empty/outlines" / files["ring.png"].stem
    record = json.loads(outlines.with_suffix(".json").read_text())
    assert record["file"] == files["ring.png"].name and len(record["shapes"][0]["holes"]) == 1
    assert outlines.with_suffix(".svg").read_text().count("<path") == 1


def test_a_write_that_fails_leaves_everything_as_it_was(export, tmp_path):
    (tmp_path / "old.jsonl").write_text("before")
    (tmp_path / "link.jsonl").symlink_to("old.jsonl")
    cramped = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (40_000, 40_000))
    message = export(
        "images", "--format", "webdataset", "--out", "shards", status=1, preexec_fn=cramped
    ).stderr
    assert "Cannot write shards" in message
    assert "is not empty" in export("images", "--format", "coco", "--out", ".", status=1).stderr
    assert "No space left" in export("images", "--out", "/dev/full", status=1).stderr
    assert sorted(os.listdir(tmp_path)) == ["link.jsonl", "old.jsonl"]
    export("images", "--out", "link.jsonl")
    assert (tmp_path / "link.jsonl").is_symlink() and (tmp_path / "old.jsonl").read_text().count("\n") == 5


def test_without_originals_thumbnails_can_be_exported(shell, tmp_path):
    for name in ("plain.png", "ring.png"):
        (tmp_path / name).write_bytes(PICTURES[name])
    shell("add", "plain.png", env={"SHAPECRAWL_KEEP_ORIGINALS": "false"})
    coco = partial(shell, "export", "images", "--format", "coco", "--out")
    assert "--images-as thumbnail" in coco("set", status=1).stderr and not (tmp_path / "set").exists()

    coco("set", "--images-as", "thumbnail")
    small = COCO(tmp_path / "set/annotations.json")
    pixels = np.asarray(Image.open(tmp_path / "set/images" / small.imgs[1]["file_name"]).convert("L"))
    assert pixels.shape == (107, 160) and overlap(small.annToMask(small.anns[1]) > 0, pixels < 128) > 0.93

    shell("add", "ring.png")
    message = coco("some", status=1).stderr
    assert "plain.png: its original file was not kept" in message and "1 image, and left out 1" in message
    assert len(COCO(tmp_path / "some/annotations.json").imgs) == 1


@pytest.mark.parametrize(
    ("module", "arguments"), [("pyarrow", "export images --out a.parquet"), ("warcio", "add .")]
)
def test_a_missing_extra_is_named(tmp_path, module, arguments):
    hiding = f"import sys; sys.modules[{module!r}] = None; from shapecrawl.main import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", hiding, *arguments.split()],
        cwd=tmp_path,
        env=os.environ | {"SHAPECRAWL_WARC_FOLDER": "warc"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1 and f"pip install {module}" in done.stderr
