"""`import` from a list to an export, in both modes."""

import csv
import hashlib
import io
import json
import tarfile
import time
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq

from tests.support.pictures import blob_png
from tests.support.web import redirect


def test_a_list_is_imported_resumed_accounted_for_exported_and_taken_out(operator, web):
    shell, pictures = operator, {f"/{n}.png": blob_png(n) for n in range(8)}
    trap, twin = "/aaa/aaa/aaa/aaa/aaa/t.png", blob_png(9)

    def slowly(request):
        time.sleep(0.3)
        return pictures[request.path]

    site = web.site(
        dict.fromkeys(pictures, slowly)
        | {f"/twin-{word}.png": twin for word in ("ant", "bee", "cow", "doe")}
        | {trap: blob_png(8), "/moved": redirect("/0.png"), "/page": "<p>Hello", "/tiny.png": blob_png(1, 16)}
        | {"/robots.txt": "User-agent: *\nDisallow: /private"}
    )
    other = web.site({"/far.png": blob_png(10)})
    rows = [(site.url(path), f"blob {n}", n, 0.5) for n, path in enumerate(pictures)]
    rows += [(site.url(f"/twin-{word}.png"), word, 20, 1) for word in ("ant", "bee", "cow", "doe")]
    rows += [(site.url("/0.png"), "=zebra, again", 30, ""), (site.url("/moved"), "moved", 31, 2)]
    rows += [(site.url(path), "", 40, 1) for path in (trap, "/page", "/tiny.png", "/private.png", "/no.png")]
    rows += [("cat.jpg", "no address", 50, 1), (other.url("/far.png"), "far", 60, 1)]
    with (shell.folder / "birds.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("URL", "TEXT", "width", "score"), *rows])
    command = "import", "birds.csv", "--delay", 0

    assert "unsent" not in shell(*command, "--max-images", 2).stderr
    done = {request.path for request in site.log} - {"/robots.txt"}
    killed = shell.start(*command, "--max-images", "off")
    shell.wait_until(lambda: "/4.png" in site.paths())
    killed.kill()
    killed.communicate()
    shell("host", "parallel", site.host, 4)
    said = shell(*command).stderr
    assert "21 rows: 16 stored, 1 failed (1 " in said and "1 refused (1 robots), 2 filtered (" in said
    assert "line 21: 'cat.jpg' is not a web address" in said
    assert done and all(site.paths().count(path) == 1 for path in done)

    fates = shell.documents("import", "birds.csv", "--report", "--json")
    assert [one["fate"] for one in fates[14:]] == [
        *("stored", "filtered", "filtered", "refused", "failed", "invalid", "stored")
    ]
    first = hashlib.sha256(pictures["/0.png"]).hexdigest()
    assert [one["row"] for one in fates if one["sha256"] == first] == [1, 13, 14]

    shell("export", "images", "--format", "parquet", "--out", "out.parquet")
    table = pq.read_table(shell.folder / "out.parquet")
    images = {one["sha256"]: one for one in table.to_pylist()}
    assert len(images) == 11 and str(table.schema.field("list_width").type) == "int64"
    one = images[first]
    assert (one["width"], one["list_width"], one["list_score"], one["pages"]) == (64, 0, 0.5, [])
    assert (one["text"], one["licensing"]) == ("=zebra, again blob 0 moved", [])
    assert [(row["caption"], row["list_score"]) for row in one["rows"]] == [
        *(("blob 0", 0.5), ("=zebra, again", None), ("moved", 2))
    ]
    assert images[hashlib.sha256(twin).hexdigest()]["text"] == "ant bee cow doe"

    shell("remove", first, "--yes")
    shell("host", "purge", other.host, "--yes")
    left = list(csv.DictReader(io.StringIO(shell("export", "images", "--format", "csv").stdout)))
    assert len(left) == 9 and all(json.loads(one["rows"]) and one["list_width"] for one in left)
    shell("crawls", "delete", "birds", "--yes")
    assert shell.documents("status", "--json")[0]["images"] == 0


def test_typed_columns_come_out_in_every_format(shell, web):
    at = datetime(2021, 3, 4, 5, tzinfo=UTC)
    cells = {
        "at": at,
        "ok": True,
        "tags": ["a;b"],
        "box": [1.5, 2.0],
        "exif": {"iso": 100},
        "sha256": "theirs",
    }
    # A picture that is gone often redirects to a notice, which is nobody's picture.
    gone = {f"/{name}.png": redirect("/removed.png") for name in ("heron", "stork", "crane")}
    site = web.site({"/a.png": blob_png(1), "/removed.png": blob_png(2), **gone})
    rows = [{"url": site.url(path), "caption": "owl", **cells} for path in ("/a.png", *gone)]
    pq.write_table(pa.Table.from_pylist(rows), shell.folder / "in.parquet")
    assert "1 stored, 3 filtered (3 placeholder)" in shell("import", "in.parquet", "--delay", 0).stderr
    for form in ("parquet", "csv", "coco", "webdataset"):
        shell("export", "images", "--format", form, "--out", f"out.{form}".replace("webdataset", "tar"))

    def listed(record):
        return {name: record[f"list_{name}"] for name in cells}

    [typed] = pq.read_table(shell.folder / "out.parquet").to_pylist()
    assert listed(typed) == listed(typed["rows"][0]) == cells | {"exif": '{"iso": 100}'}
    [image] = json.loads((shell.folder / "out.coco/annotations.json").read_text())["images"]
    with tarfile.open(shell.folder / "out.tar") as shard:
        sample = json.load(shard.extractfile(f"{typed['sha256']}.json"))
    assert listed(image) == listed(sample) == cells | {"at": at.isoformat()}
    [row] = csv.DictReader(io.StringIO((shell.folder / "out.csv").read_text("utf-8-sig")))
    assert (row["list_ok"], json.loads(row["list_tags"]), row["list_at"]) == ("true", ["a;b"], at.isoformat())

    shell("crawls", "delete", "in", "--yes")
    shell("add", "out.tar")
    [added] = shell.documents("export", "images")
    assert added["text"] == "owl" and "rows" not in added
