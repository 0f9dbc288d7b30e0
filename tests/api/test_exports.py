import base64
import csv
import io
import json
import zipfile

import pytest

from tests.support.serving import answer

STROKES = [[[0, 0], [100, 0], [50, 80], [0, 0]]]


def downloaded(api, plan):
    response = api.get(api.base_url.join(plan["download"]))
    assert response.status_code == 200, response.text
    return response


def scored(records):
    return [(record["sha256"], float(record["score"])) for record in records]


def test_a_planned_export_holds_the_results_of_its_search(api):
    asked = {"strokes": STROKES, "crawl": "sample"}
    first, second = answer(api.post("search", json=asked))["results"][:2]
    asked |= {"bad": [first["sha256"]], "good": [second["sha256"]]}
    shown = answer(api.post("search", json=asked | {"limit": 5}))["results"]
    plan = answer(api.post("exports", json=asked | {"top": 5}))
    response = downloaded(api, plan)
    archive = zipfile.ZipFile(io.BytesIO(response.content))
    sources = list(csv.DictReader(io.StringIO(archive.read("sources.csv").decode("utf-8-sig"))))
    assert (plan["count"], scored(sources)) == (5, scored(shown))
    assert archive.namelist()[:5] == [hit["name"] for hit in shown]
    assert first["name"] not in archive.namelist()
    assert response.headers["content-disposition"] == 'attachment; filename="images.zip"'

    file = base64.b64encode(archive.read(shown[0]["name"])).decode()
    asked = {"image": file, "by": "colour", "crawl": "sample"}
    shown = answer(api.post("search", json=asked))["results"]
    least = shown[3]["score"]
    plan = answer(api.post("exports", json=asked | {"min_score": least, "extension": "jsonl"}))
    records = map(json.loads, downloaded(api, plan).text.splitlines())
    assert scored(records) == [one for one in scored(shown) if one[1] >= least]


def test_a_search_in_the_address_is_exported_too(api):
    asked = {"polygon": "0,0 10,0 5,8", "crawl": "sample"}
    lines = api.get("exports/images.jsonl", params=asked | {"top": 3}).text.splitlines()
    assert scored(map(json.loads, lines)) == scored(answer(api.get("search", params=asked))["results"][:3])


def test_a_plan_says_what_it_leaves_out(api):
    known = answer(api.get("search", params={"crawl": "sample"}))["results"][0]["sha256"]
    plan = answer(api.post("exports", json={"hashes": ["0" * 64, known]}))
    [group] = plan["left_out"]
    assert (plan["count"], group["reason"], group["images"][0]["sha256"]) == (1, "unknown", "0" * 64)
    assert b"0" * 64 in zipfile.ZipFile(io.BytesIO(downloaded(api, plan).content)).read("left-out.csv")
    assert "expired" in answer(api.get("exports/downloads/0"), 404)["detail"]


@pytest.mark.parametrize(
    ("asked", "field"),
    [
        ({"hashes": [], "strokes": STROKES}, "hashes"),
        ({"since": "01/02/2026"}, "since"),
        ({"text": "star", "top": 1001}, "top"),
        ({"image": "bm8gcGljdHVyZQ=="}, "image"),
    ],
)
def test_a_faulty_export_names_its_field(api, asked, field):
    assert list(answer(api.post("exports", json=asked), 422)["fields"]) == [field]
