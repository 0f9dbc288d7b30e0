"""The README's first screen and the example, run as they stand against a site on loopback."""

import hashlib
import json
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def url(web, samples):
    page = "<p><img src=star.png alt=Star></p><p><img src=heart.png alt=Heart></p>"
    pictures = {f"/{name}": samples / "images" / name for name in ("star.png", "heart.png")}
    return web.site({"/": page, **pictures}).url("/")


def run(shell, *command):
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(
        command,
        cwd=shell.folder,
        env=os.environ | shell.env | path,
        capture_output=True,
        text=True,
        timeout=200,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def pictures_in(archive):
    return [name for name in zipfile.ZipFile(archive).namelist() if name.endswith(".png")]


def test_the_readme_goes_from_a_site_to_a_data_set(shell, url):
    first_screen = "\n".join((ROOT / "README.md").read_text().splitlines()[:30])
    blocks = re.findall(r"```\w+\n(.*?)```", first_screen.replace("https://your.site/", url), re.DOTALL)
    in_python, in_shell = blocks
    run(shell, sys.executable, "-c", in_python)
    assert pictures_in(shell.folder / "stars.zip") == ["star.png"]
    coco = json.loads((shell.folder / "dataset/annotations.json").read_text())
    assert len(coco["images"]) == len(coco["annotations"]) == 2

    (shell.folder / "stars.zip").unlink()
    assert "star.png" in run(shell, "sh", "-ec", in_shell)
    assert pictures_in(shell.folder / "stars.zip") == ["star.png"]


def test_the_example_keeps_the_pictures_of_one_shape(shell, url):
    shell("demo", "--write", ".")
    assert "exists already" in shell("demo", "--write", ".", status=1).stderr
    options = "--contact", "me@example.org", "--delay", "0", "--like", "query.jpg"
    said = run(shell, sys.executable, ROOT / "examples/site_to_dataset.py", url, "stars", *options)
    assert "Images in stars: 1. Left out: 0." in said
    (kept,) = (shell.folder / "stars").rglob("*.png")
    assert len(json.loads((shell.folder / "stars/annotations.json").read_text())["annotations"]) == 1
    assert kept.stem == hashlib.sha256((shell.folder / "site/images/star.png").read_bytes()).hexdigest()
