import json
import tarfile

import pytest
from PIL import Image

from tests.support.faces import DETECTORS, family_album


@pytest.fixture
def site(web, test_data):
    album = family_album(test_data)
    page = "".join(f'<img src="{name}">' for name in album)
    return web.site({"/": page, **{f"/{name}": data for name, data in album.items()}})


def name_of(image):
    return image["urls"][0].rpartition("/")[2]


def faces_by_name(deployment, *options):
    return {name_of(image): len(image["faces"]) for image in deployment.lines("export", "images", *options)}


def test_a_cluster_crawl_yields_crops_and_a_blurred_export(cluster, site, tmp_path):
    cluster.start().run("crawl", site.url(), "--delay", 0, "--faces", "--outlines", "fast")
    assert faces_by_name(cluster) == {"two.jpg": 2, "three.jpg": 3, "none.png": 0}
    assert faces_by_name(cluster, "--max-faces", 0) == {"none.png": 0}

    cluster.run("export", "images", "--crop-faces", "--format", "folder", "--out", tmp_path / "crops")
    crops = sorted((tmp_path / "crops/images").iterdir())
    assert {Image.open(crop).mode for crop in crops} == {"RGB"}
    assert [len(one["faces"]) for one in cluster.lines("outline", "--faces", "--json", *crops)] == [1] * 5

    queries = [part for crop in crops for part in ("--image", crop)]
    for look in ("colour", "texture"):
        answers = cluster.lines("search", *queries, "--crops", "--by", look, "--json")
        found = [f"{one['results'][0]['sha256']}-{one['results'][0]['face']}" for one in answers]
        assert found == [crop.stem for crop in crops]
    (answer,) = cluster.lines("search", "--min-faces", 3, "--json")
    assert list(map(name_of, answer["results"])) == ["three.jpg"]

    cluster.run("export", "images", "--blur-faces", "--format", "folder", "--out", tmp_path / "blurred")
    blurred = list((tmp_path / "blurred/images").iterdir())
    for detector in DETECTORS:
        found = cluster.lines("outline", "--detector", detector, "--json", *blurred)
        assert [(one["face_detector"], one["faces"]) for one in found] == [(detector, [])] * 3


def test_images_that_nobody_examined_never_pass_for_free_of_faces(embedded, site, tmp_path):
    embedded.run("crawl", site.url(), "--delay", 0, "--outlines", "fast")
    done = embedded.run("export", "images", "--max-faces", 0)
    assert not done.stdout
    assert "Passed over 3 images in which nobody has looked for faces" in done.stderr
    assert embedded.lines("search", "--max-faces", 0, "--json")[0]["results"] == []

    embedded.run("export", "images", "--blur-faces", "--out", tmp_path / "blurred.tar")
    with tarfile.open(tmp_path / "blurred.tar") as shard:
        for member in shard:
            (tmp_path / member.name).write_bytes(shard.extractfile(member).read())
    found = embedded.lines("outline", "--faces", "--json", *tmp_path.glob("*.jpg"))
    assert [one["faces"] for one in found] == [[]] * 3

    # Asking later works on the stored files, and a crawl that does not ask erases nothing.
    embedded.run("crawl", "--name", "default", "--faces")
    embedded.run("crawl", site.url(), "--name", "other", "--delay", 0, "--outlines", "fast")
    assert site.paths().count("/two.jpg") == 2
    assert faces_by_name(embedded) == {"two.jpg": 2, "three.jpg": 3, "none.png": 0}


def test_added_files_name_their_detector_and_can_have_blurred_thumbnails(embedded, test_data, tmp_path):
    embedded.variables["SHAPECRAWL_BLUR_THUMBNAILS"] = "true"
    embedded.run("add", test_data / "faces/2008_001009.jpg", "--detector", "HAAR", "--outlines", "fast")
    embedded.run(
        "export", "images", "--format", "folder", "--images-as", "thumbnail", "--out", tmp_path / "small"
    )
    (record,) = (json.loads(file.read_text()) for file in (tmp_path / "small/outlines").glob("*.json"))
    assert (record["face_detector"], len(record["faces"])) == ("haar", 2)
    assert all(face["box"][1] + face["box"][3] <= record["height"] == 160 for face in record["faces"])
    (found,) = embedded.lines("outline", "--faces", "--json", tmp_path / "small/images" / record["file"])
    assert found["faces"] == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (
            ["crawl", "http://127.0.0.1:1/", "--detector", "dlib"],
            "No detector is named 'dlib' (known: haar, yunet)",
        ),
        (["add", ".", "--detector", "dlib"], "No detector is named"),
        (["export", "images", "--blur-faces"], "jsonl holds no image files to blur"),
    ],
)
def test_what_cannot_be_done_is_refused_at_once(embedded, arguments, cause):
    done = embedded.run(*arguments, check=False)
    assert done.returncode
    assert cause in done.stderr
