"""Owners' refusals of search, training and mining, from a crawl to what is handed out."""

import gzip
import io
import json

from PIL import Image

from tests.support.pictures import blob_png
from tests.support.web import TDMREP, Reply

BY = "https://creativecommons.org/licenses/by/4.0/"


def test_refusals_keep_images_from_the_index_or_from_data_sets_until_they_are_lifted(shell, web, tmp_path):
    names = ("free", "meta", "file", "signal", "header", "hidden")
    (tmp_path / "cdn").mkdir()
    for number, name in enumerate(names):
        (tmp_path / f"cdn/{name}.png").write_bytes(blob_png(number))
        meta = '<meta name="tdm-reservation" content="1">' * (name == "meta")
        (tmp_path / f"cdn/{name}.html").write_text(meta)
    tags = Image.Exif()
    tags[0x8298] = BY
    Image.open(io.BytesIO(blob_png(0))).save(tmp_path / "cdn/free.png", exif=tags)
    own = Reply(blob_png(4), headers={"Content-Usage": "train-ai=n"})
    cdn = web.site({"/": tmp_path / "cdn", "/header.png": own})
    for name in names:
        with (tmp_path / f"cdn/{name}.html").open("a") as page:
            page.write(f'<img src="{cdn.url(f"/{name}.png")}">')
            if name == "file":
                page.write(f'<link rel="stylesheet" href="{cdn.url("/a.css")}"><div class="hero"></div>')
    (tmp_path / "cdn/a.css").write_text(".hero{height:9em;background:url(styled.png)}")
    (tmp_path / "cdn/styled.png").write_bytes(blob_png(9))
    robots = "User-agent: *\nContent-Signal: /signal ai-train=no\nContent-Signal: /hidden search=no"
    rules = json.dumps([{"location": "/file", "tdm-reservation": 1}])
    site = web.site({"/": tmp_path / "cdn", "/robots.txt": robots, TDMREP: rules})
    crawl = ("crawl", *(site.url(f"/{name}.html") for name in names), "--delay", 0)

    def images():
        return {one["urls"][0].split("/")[-1][:-4]: one for one in shell.documents("export", "images")}

    def reserved():
        return {name: " ".join(image["reserved"]) for name, image in images().items()}

    shell(*crawl, env={"SHAPECRAWL_WARC_FOLDER": "archive"})
    before = {"free": "", "meta": "notdm", "file": "notdm", "signal": "notrain", "header": "notrain"}
    assert reserved() == before | {"styled": "notdm"}
    assert "/hidden.png" not in cdn.paths() and site.paths().count(TDMREP) == len(cdn.tdmrep_log) == 1
    free = images()["free"]
    assert (free["file_licence"], free["licences"], free["licence_conflict"]) == (BY, [BY], False)
    archived = b"".join(
        gzip.decompress(path.read_bytes()) for path in (shell.folder / "archive").glob("*.gz")
    )
    assert [name for name in (*names, "styled") if f"/{name}.png\r\n".encode() in archived] == ["free"]
    export = ("export", "images", "--format", "folder", "--out")
    assert "Left out 5 images whose owners refuse" in shell(*export, "few").stderr
    shell(*export, "all", env={"SHAPECRAWL_DATA_SET_OPT_OUTS": "none"})
    assert [len(list((shell.folder / out / "images").iterdir())) for out in ("few", "all")] == [1, 6]

    # No page changes, so each answers 304.
    site.routes |= {"/robots.txt": "User-agent: *\nContent-Usage: /free train-ai=n", TDMREP: "[]"}
    own.headers = {}
    follow = shell.start(*crawl, "--follow", "--min-revisit", 1, "--budget", 1_000_000)
    after = {"free": "notrain", "meta": "notdm", "file": "", "signal": "", "header": "", "hidden": ""}
    shell.wait_until(lambda: reserved() == after | {"styled": ""})
    follow.terminate()
    follow.communicate(timeout=60)
    assert any(request.status == 304 for request in site.log)
