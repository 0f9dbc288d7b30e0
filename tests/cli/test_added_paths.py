"""The path of an added file that others may see."""

import os
from pathlib import Path

import pytest

from shapecrawl.image_files import shown_path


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
