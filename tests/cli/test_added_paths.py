"""The path of an added file that others may see."""

import hashlib
import os
from pathlib import Path

import pytest

from shapecrawl.actions.add import Addition, Intake
from shapecrawl.inputs.images import shown_path
from shapecrawl_schemas.records import decode
from shapecrawl_schemas.topics import IMAGES_FOUND
from shapecrawl_store.backends.sqlite import SqliteStore
from shapecrawl_store.tables import REMOVALS, RemovalRow
from tests.support.pictures import blob_png


@pytest.mark.parametrize(
    ("added", "file", "shown"),
    [
        ("/srv/ann/Pictures", "/srv/ann/Pictures/birds/owl.jpg", "Pictures/birds/owl.jpg"),
        ("/srv/ann/Pictures/owl.jpg", "/srv/ann/Pictures/owl.jpg", "owl.jpg"),
        ("/srv/ann", "/srv/ann/Pictures/owl.jpg", "Pictures/owl.jpg"),
        ("/srv", "/srv/ann/owl.jpg", "owl.jpg"),
        ("/home", "/home/bob/birds/owl.jpg", "birds/owl.jpg"),
        ("/mnt/c/Users/bob", "/mnt/c/Users/bob/owl.jpg", "owl.jpg"),
        ("/data/home", "/data/home/kitchen/pan.jpg", "home/kitchen/pan.jpg"),
        ("/data/birds/../tools", "/data/birds/../tools/saw.jpg", "tools/saw.jpg"),
        ("/", "/data/saw.jpg", "data/saw.jpg"),
        ("/data", os.fsdecode(b"/data/caf\xe9.jpg"), "data/caf\ufffd.jpg"),
    ],
)
def test_a_path_starts_at_the_added_folder_and_below_any_home(monkeypatch, added, file, shown):
    monkeypatch.setenv("HOME", "/srv/ann")
    assert shown_path(Path(file), Path(added)) == shown


async def test_a_removed_image_is_named_and_left_out_until_it_is_let_in(tmp_path, capsys):
    (tmp_path / "birds").mkdir()
    (tmp_path / "birds/owl.png").write_bytes(blob_png(1))
    sha256, sent = hashlib.sha256(blob_png(1)).hexdigest(), []

    async def send(record):
        sent.append(decode(IMAGES_FOUND, record).path)

    async def stored():
        pass

    store = await SqliteStore.open(tmp_path / "data", write=True)
    for lifted in (False, True):
        await store.put(REMOVALS, [RemovalRow(sha256, 1, lifted)])
        await Addition(Intake(store, send, stored), tmp_path / "data", "fine").add([tmp_path / "birds"])
        assert (f"shapecrawl remove --undo {sha256}" in capsys.readouterr().err) != lifted
        assert sent == (["birds/owl.png"] if lifted else [])
    await store.close()
