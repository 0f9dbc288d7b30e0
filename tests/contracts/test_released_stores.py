"""Stores as releases wrote them: one crawl, named owls, of a page with an image and a broken link.

These files never change. A new format gets a folder of its own, and the old ones test its migration.
"""

from pathlib import Path

import pytest

from shapecrawl_runtime.settings import Settings
from tests.contracts.stores import restore
from tests.support.deployment import Deployment

FOLDER = "http://127.0.0.1:8931/owls/"


@pytest.mark.parametrize("clustered", [False, True], ids=["sqlite", "mongo"])
@pytest.mark.parametrize(
    "released", sorted(Path(__file__).parent.glob("format-*")), ids=lambda path: path.name
)
def test_a_released_store_opens_whole(released, clustered, request, tmp_path):
    (original,) = released.glob("images/*/*")
    with Deployment(tmp_path, request.getfixturevalue("cluster_env") if clustered else {}) as deployment:
        restore(released, Settings(**{"kafka": None, "mongo": None} | deployment.settings))
        if clustered:  # A folder is migrated by whichever command opens it first.
            deployment.run("setup")

        (crawl,) = deployment.lines("crawls", "list", "--json")
        assert (crawl["name"], crawl["settings"]["topic"], crawl["fetched"]) == ("owls", "owl", 1)
        pages = {one["url"]: (one["state"], one["title"]) for one in deployment.lines("export", "pages")}
        assert pages == {FOLDER: ("fetched", "Owls"), f"{FOLDER}gone.html": ("gone", "")}
        (answer,) = deployment.lines("search", "--image", original, "--text", "barn", "--json")
        assert [(one["urls"], one["pages"]) for one in answer["results"]] == [
            ([f"{FOLDER}owl.png"], [FOLDER])
        ]
        (image,) = deployment.lines("export", "images", "--since", "2020")
        assert image["sha256"] == answer["results"][0]["sha256"]
        deployment.run("export", "images", "--format", "folder", "--out", tmp_path / "out")
        assert [file.read_bytes() for file in tmp_path.glob("out/images/*")] == [original.read_bytes()]
