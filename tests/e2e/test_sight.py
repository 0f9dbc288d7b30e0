"""Crawling by sight with the real model, on a page that says nothing."""

import hashlib

from benchmarks.support.web import LoopbackWeb
from tests.cli.conftest import Shell

DOGS = "n02099601_golden_retriever", "n02106030_collie"
OTHERS = "n04398044_teapot", "n03594945_jeep"


def test_a_topic_and_an_example_keep_the_pictures_that_show_them(models, test_data, tmp_path):
    files = {
        f"/{n}.jpg": (test_data / f"photos/{name}.jpg").read_bytes() for n, name in enumerate(DOGS + OTHERS)
    }
    hashes = [hashlib.sha256(body).hexdigest() for body in files.values()]
    files["/"] = "".join(f'<img src="{path}">' for path in files).encode()
    shell, teapot = Shell(tmp_path), test_data / f"photos/{OTHERS[0]}.jpg"
    shell.env["SHAPECRAWL_ALLOW_NETS"] = "127.0.0.0/8"
    with LoopbackWeb(lambda _, path: files.get(path)) as web:
        crawl = (
            "crawl",
            web.origin(0),
            "--delay",
            "0",
            "--outlines",
            "fast",
            "--topic",
            "dog",
            "--like-image",
            teapot,
        )
        assert "needs the models" in shell(*crawl, status=1).stderr
        assert "No image is compared" in shell(*crawl, "--match", "off", status=1).stderr
        shell.env |= models
        assert "1 off_topic" in shell(*crawl).stderr
    kept = shell.documents("export", "images", "--format", "jsonl")
    assert {image["sha256"] for image in kept} == set(hashes[:3])
    assert min(image["relevance"] for image in kept) >= 0.5
    assert "by sight it scores 0." in shell("why", f"{web.origin(0)}/3.jpg").stdout
