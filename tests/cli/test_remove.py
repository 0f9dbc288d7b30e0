import hashlib
import shutil
import subprocess

import pytest

from shapecrawl.inputs.image_names import images_named
from shapecrawl_runtime.settings import load_settings
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_store.factory import open_store
from shapecrawl_store.tables import IMAGES, RESOLUTIONS, ImageRow, ResolutionRow, url_id
from tests.support.pictures import blob_png
from tests.support.web import redirect


def sha(seed):
    return hashlib.sha256(blob_png(seed)).hexdigest()


def listed(shell):
    return {image["sha256"] for image in shell.documents("export", "images")}


def test_a_removed_image_stays_out_until_that_is_undone(operator, web):
    shell, folder = operator, operator.folder / "my photos"
    page = "<img src=/moved.png><img src=/2.png><img src=/3.png>"
    site = web.site(
        {"/": page, "/moved.png": redirect("/1.png")} | {f"/{n}.png": blob_png(n) for n in (1, 2, 3)}
    )
    folder.mkdir()
    for seed in (4, 5):
        (folder / f"{seed}.png").write_bytes(blob_png(seed))
    shell("crawl", site.url(), "--delay", 0)
    shell("add", folder)
    moved = shutil.move(folder, shell.folder / "elsewhere")

    assert "is a page" in shell("remove", site.url(), sha(3), "--yes", status=1).stderr
    assert "Nothing was removed" in shell("remove", sha(3), stdin=subprocess.DEVNULL, status=1).stderr
    names = site.url("/moved.png#top"), sha(2)[:8].upper(), "my photos/"
    assert "Removed 4 images" in shell("remove", *names, "--yes").stderr
    assert listed(shell) == {sha(3)}
    if "SHAPECRAWL_KAFKA" not in shell.env:
        assert [path.name for path in shell.folder.glob("shapecrawl-data/images/*/*")] == [sha(3)]

    shell("crawl", site.url(), "--delay", 0, "--name", "again")
    shell("add", moved, status=1)
    assert listed(shell) == {sha(3)}
    assert "remove --undo" in shell("why", site.url("/1.png")).stdout

    assert "3 images may come in" in shell("remove", "--undo", site.url("/moved.png"), moved).stderr
    shell("add", moved)
    shell("crawl", site.url(), "--delay", 0, "--name", "third")
    assert listed(shell) == {sha(1), sha(3), sha(4), sha(5)}


async def test_a_name_stands_for_no_more_than_was_meant(tmp_path, monkeypatch):
    monkeypatch.setenv("SHAPECRAWL_DATA", str(tmp_path / "data"))
    monkeypatch.chdir(tmp_path)
    first, second = "abcdef1".ljust(64, "0"), "abcdef2".ljust(64, "0")
    added = {(tmp_path / "été 1/a.png").as_uri(): first, (tmp_path / "été 10/a.png").as_uri(): second}
    (tmp_path / "downloads").mkdir()
    (tmp_path / "downloads/copy.png").write_bytes(blob_png(1))
    store = await open_store(load_settings(), write=True)
    try:
        await store.put(IMAGES, [ImageRow(sha256, "png", 1, 1, 1) for sha256 in (first, second, sha(1))])
        await store.put(
            RESOLUTIONS, [ResolutionRow(url_id("", url), "", url, "", added[url]) for url in added]
        )
        for name in ("été 1", "./été 1/a.png", next(iter(added)), " ABCDEF1 ", first):
            assert await images_named(store, [name], undo=False) == {first}
        assert await images_named(store, ["downloads/copy.png"], undo=False) == {sha(1)}
        for name, words in {
            "": "empty",
            "abcdef": "Give more digits",
            "abcdef0": "No image has",
            "été": "No image matches",
            "downloads": "No image is stored from",
            "http://127.0.0.9/a.png": "No image is stored from",
        }.items():
            with pytest.raises(ShapecrawlError, match=words):
                await images_named(store, [first, name], undo=False)
    finally:
        await store.close()
