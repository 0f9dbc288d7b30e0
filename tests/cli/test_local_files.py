import os
import shutil

from PIL import Image


def test_add_takes_folders_reports_what_it_cannot_read_and_repeats_nothing(shell, samples):
    star = (samples / "images/star.png").read_bytes()
    (shell.folder / "sub").mkdir()
    (shell.folder / "sub/αστέρι 1").write_bytes(star)
    (shell.folder / "cut.png").write_bytes(star[: len(star) // 2])
    (shell.folder / "fake.jpg").write_text("<html>")
    (shell.folder / "notes.txt").write_text("not an image")
    os.mkfifo(shell.folder / "pipe.png")
    shutil.copy(samples / "images/heart.png", shell.folder)

    # The second run meets the data folder, and the originals in it.
    for _ in range(2):
        told = shell("add", ".", status=1).stderr
        assert "Added 2 images; 2 could not be read; passed over 1 other file" in told
        assert "Cannot add cut.png" in told and "Cannot add fake.jpg" in told

    urls = sorted(url for image in shell.documents("export", "images") for url in image["urls"])
    assert urls == [(shell.folder / name).as_uri() for name in ("heart.png", "sub/αστέρι 1")]

    Image.new("RGB", (64, 64), "white").save(shell.folder / "blank.png")
    queries = ("--image", "blank.png", "--image", samples / "query.jpg")
    blank, found = shell.documents("search", *queries, "--json", status=1)
    assert blank["results"] == [] and found["results"][0]["urls"] == urls[1:]

    reader, writer = os.pipe()
    os.close(reader)
    for command in (("export", "images"), ("status",)):
        assert shell(*command, stdout=writer, status=1).stderr == ""
    os.close(writer)
    assert "Cannot write" in shell("export", "images", "--out", "nowhere/images.jsonl", status=1).stderr


def test_outline_goes_on_after_a_bad_file_and_stores_nothing(shell, samples):
    [ring] = shell.documents("outline", "missing.png", samples / "images/ring.png", "--json", status=1)
    [shape] = ring["shapes"]
    assert (ring["width"], ring["height"], len(shape["holes"])) == (200, 200, 1)
    assert abs(min(x for x, _ in shape["polygon"]) - 24) < 3
    assert "1 hole" in shell("outline", samples / "images/ring.png").stdout
    assert not list(shell.folder.iterdir())
