"""Who gets an added photograph's position and its owner's folders, and for how long a session holds."""

import io
import os
import zipfile

import pyarrow.parquet as pq
import pytest
from PIL import Image

from shapecrawl_search.api import session_files
from shapecrawl_search.api.session_files import Sessions
from shapecrawl_store.backends.sqlite import SqliteStore
from shapecrawl_store.tables import LISTINGS
from tests.support.deployment import Deployment, eventually
from tests.support.pictures import blob_png
from tests.support.serving import answer, serving

OWNER, READER = "owner-0123456789abcdef", "reader-0123456789abcdef"
TOKENS = {"SHAPECRAWL_TOKEN": OWNER, "SHAPECRAWL_READ_TOKEN": READER}
AS_OWNER, AS_READER = ({"Authorization": f"Bearer {token}"} for token in (OWNER, READER))


@pytest.fixture(scope="module")
def deployment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("zzowner")
    (folder / "Pictures/birds").mkdir(parents=True)
    exif = Image.Exif()
    exif[0x8825] = {1: "N", 2: (48.0, 51.0, 29.0), 27: b"zzplace"}
    for name, quality in (("owl.jpg", 95), ("copy.jpg", 80)):
        image = Image.open(io.BytesIO(blob_png(1))).convert("RGB")
        image.save(folder / "Pictures/birds" / name, exif=exif, quality=quality)
    with Deployment(folder) as deployment:
        deployment.run("add", folder / "Pictures")
        yield deployment


@pytest.fixture(scope="module")
def api(deployment):
    with serving(deployment, **TOKENS) as client:
        eventually(lambda: client.get("images", headers=AS_OWNER).json().get("total") == 2)
        yield client


def test_no_route_gives_a_reader_the_position_or_the_folders(api):
    sha256 = answer(api.get("images", headers=AS_READER))["results"][0]["sha256"]
    listings = ["images", f"images/{sha256}", f"search?like={sha256}", "search?text=owl", "images/groups"]
    listings += [f"exports/images.{extension}" for extension in ("jsonl", "csv")]
    for path in listings:
        assert "zzowner" in api.get(path, headers=AS_OWNER).text, path
    described = [path.removeprefix("/api/v1/") for path in answer(api.get("openapi.json"))["paths"]]
    others = [path.replace("{sha256}", sha256).replace("{like}", sha256) for path in described]
    for path in (*listings, *others, "exports/images.tar"):
        response = api.get(path, headers=AS_READER)
        assert b"zzowner" not in response.content and b"zzplace" not in response.content, path
        assert path in others or b"owl.jpg" in response.content, path
    for response in (
        api.post("search", json={"like": sha256}, headers=AS_READER),
        api.post("search/image", content=blob_png(1), headers=AS_READER),
    ):
        assert "Pictures/birds/owl.jpg" in response.text and "zzowner" not in response.text
    table = pq.read_table(io.BytesIO(api.get("exports/images.parquet", headers=AS_READER).content))
    assert "owl.jpg" in str(table["urls"].to_pylist()) and "zzowner" not in str(table.to_pylist())
    own, shared = (api.get(f"images/{sha256}/original", headers=one).content for one in (AS_OWNER, AS_READER))
    assert b"zzplace" in own
    assert Image.open(io.BytesIO(shared)).tobytes() == Image.open(io.BytesIO(own)).tobytes()


def test_a_zip_has_no_position_unless_the_owner_takes_originals(api):
    def contents(plan, who):
        archive = zipfile.ZipFile(
            io.BytesIO(api.get(api.base_url.join(plan["download"]), headers=who).content)
        )
        return b"".join(map(archive.read, archive.namelist()))

    for who in (AS_OWNER, AS_READER):
        plan = answer(api.post("exports", json={"unique": True}, headers=who))
        assert (plan["count"], [group["reason"] for group in plan["left_out"]]) == (1, ["copy"])
        held = contents(plan, who) + str(plan).encode()
        assert b"Pictures/birds/" in held and b"zzplace" not in held and b"zzowner" not in held
    originals = {"images_as": "original"}
    answer(api.post("exports", json=originals, headers=AS_READER), 403)
    plan = answer(api.post("exports", json=originals, headers=AS_OWNER))
    assert b"zzplace" in contents(plan, AS_OWNER)
    assert b"zzplace" not in contents(plan, AS_READER)
    assert api.get(api.base_url.join(plan["download"])).status_code == 401


def test_a_reader_is_not_told_where_the_store_is(api, deployment):
    [database] = deployment.folder.rglob("*.sqlite")
    aside = database.rename(database.with_name("aside"))
    try:
        told = [answer(api.get("exports/images.csv", headers=one), 503) for one in (AS_OWNER, AS_READER)]
    finally:
        aside.rename(database)
    assert ["zzowner" in problem["detail"] for problem in told] == [True, False]


@pytest.mark.parametrize("options", ["coco", "webdataset", "folder", "folder --images-as original"])
def test_a_data_set_holds_the_position_only_if_originals_are_asked_for(deployment, tmp_path, options):
    deployment.run("export", "images", "--out", tmp_path, "--format", *options.split())
    written = b"".join(file.read_bytes() for file in tmp_path.rglob("*.*"))
    assert (
        b"Pictures/birds/owl.jpg" in written and b"licence_conflict" in written and b"zzowner" not in written
    )
    assert (b"zzplace" in written) == ("original" in options)


def test_a_session_outlasts_a_restart_but_not_its_end_its_token_or_its_time(tmp_path, monkeypatch):
    monkeypatch.setattr(session_files, "MOST_SESSIONS", 3)
    first = Sessions(tmp_path, OWNER)
    old = first.start()
    os.utime(next(tmp_path.iterdir()), (1, 1))
    ended, kept = first.start(), first.start()
    first.end(ended)
    assert [Sessions(tmp_path, OWNER).holds(one) for one in (old, ended, kept)] == [False, False, True]
    assert not Sessions(tmp_path, READER).holds(kept)
    for _ in range(5):
        first.start()
    assert len(list(tmp_path.iterdir())) == 3


async def test_no_route_serves_a_withdrawn_image(tmp_path):
    for seed in (1, 2):
        (tmp_path / f"{seed}.png").write_bytes(blob_png(seed))
    with Deployment(tmp_path) as deployment:
        deployment.run("add", *tmp_path.glob("*.png"))
        gone, kept = (image["sha256"] for image in deployment.lines("export", "images"))
        deployment.run("search", "--text", "png")
        store = await SqliteStore.open(next(tmp_path.rglob("*.sqlite")).parent, write=True)
        listing = (await store.get(LISTINGS, [gone]))[gone]
        listing.live = False
        await store.put(LISTINGS, [listing])
        await store.close()
        with serving(deployment) as api:
            eventually(lambda: api.get("images").is_success)
            for path in (
                "images/{}",
                "images/{}/thumbnail",
                "images/{}/original",
                "search/examples/{}",
                "search?like={}",
            ):
                assert [api.get(path.format(one)).status_code for one in (gone, kept)] == [404, 200], path
            for path in (
                "images",
                f"search?like={kept}",
                "search?text=png",
                "exports/images.jsonl",
                "exports/images.tar",
            ):
                text = api.get(path).text
                assert kept in text and gone not in text, path
