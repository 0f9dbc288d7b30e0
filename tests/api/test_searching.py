import csv
import io
import json
import tarfile
from concurrent.futures import ThreadPoolExecutor

import pyarrow.parquet
import pytest

from shapecrawl.sample_site import star_query
from tests.support.serving import answer

TRIANGLE = [[0, 0], [10, 0], [5, 8]]


def names(results):
    return [result["urls"][0].rpartition("/")[2].partition(".")[0] for result in results]


def found(api, **query):
    return answer(api.get("search", params={"crawl": "sample", **query}))["results"]


def hash_of(api, name):
    return next(hit["sha256"] for hit in found(api, text=name) if names([hit]) == [name])


def test_a_polygon_finds_the_same_in_the_address_and_as_json(api):
    results = found(api, polygon="0,0 10,0 5,8")
    assert names(results)[0] == "triangle"
    assert results[0]["shapes"][results[0]["shape"]]["polygon"]
    assert answer(api.post("search", json={"polygon": TRIANGLE, "crawl": "sample"}))["results"] == results
    assert api.get(api.base_url.join(results[0]["thumbnail"])).content.startswith(b"\xff\xd8")


def test_an_upload_serves_as_an_example(api, tmp_path):
    star_query(tmp_path / "star.png")
    star = (tmp_path / "star.png").read_bytes()
    upload = answer(api.post("search/examples", content=star))
    results = found(api, like=upload["id"])
    assert names(results)[0] == "star"
    assert answer(api.post("search/image?crawl=sample", content=star))["results"] == results
    assert "cannot be read" in answer(api.post("search/examples", content=b"words"), 422)["detail"]
    assert "--data-binary" in answer(api.post("search/image", files={"f": star}), 415)["detail"]


@pytest.mark.parametrize("by", ["shape", "part", "colour", "texture", "copy"])
def test_more_like_this_and_marks_work_by_every_measure(api, by):
    star, gear = hash_of(api, "star"), hash_of(api, "gear")
    assert found(api, like=star, by=by)[0]["sha256"] == star
    assert star not in [hit["sha256"] for hit in found(api, like=star, by=by, bad=star, good=gear)]


def test_a_good_mark_lifts_its_likes_and_a_bad_one_lowers_them(api):
    def place_of_sun(**marks):
        return names(found(api, limit=30, **marks)).index("sun")

    gear = hash_of(api, "gear")
    assert place_of_sun(good=gear) == 1
    assert place_of_sun(bad=gear) > 20


def test_pages_of_results_join_up(api):
    query, paged, offset = {"polygon": TRIANGLE, "crawl": "sample"}, [], 0
    while offset is not None:
        page = answer(api.post("search", json={**query, "offset": offset, "limit": 7}))
        paged, offset = paged + page["results"], page["next_offset"]
    assert len(paged) > 7
    assert paged == answer(api.post("search", json={**query, "limit": 200}))["results"]


def test_searches_at_once_agree(api):
    with ThreadPoolExecutor(8) as threads:
        answers = list(threads.map(lambda _: found(api, polygon="0,0 10,0 5,8"), range(16)))
    assert all(one == answers[0] for one in answers)


@pytest.mark.parametrize(
    ("query", "field"),
    [
        ({"polygon": "0,0 1,1 2,2"}, "polygon"),
        ({"polygon": "0,0 1,nan 2,5"}, "polygon"),
        ({"polygon": "0,0 1"}, "polygon"),
        ({"text": "star", "format": "doc"}, "format"),
        ({"text": "star", "min_size": 9, "max_size": 3}, "min_size"),
        ({"txet": "star"}, "txet"),
    ],
)
def test_a_faulty_search_names_its_field(api, query, field):
    assert list(answer(api.get("search", params=query), 422)["fields"]) == [field]


@pytest.mark.parametrize("narrowed", [{}, {"crawl": "sample"}])
def test_the_newest_images_come_once_each(api, narrowed):
    seen, query = [], {"limit": 4, **narrowed}
    while True:
        page = answer(api.get("images", params=query))
        seen += [card["sha256"] for card in page["results"]]
        if not page["next"]:
            break
        query["after"] = page["next"]
    assert len(seen) == len(set(seen)) >= 30


def test_browsing_by_keyword_and_by_group(api):
    keywords = answer(api.get("images/keywords?crawl=sample"))["keywords"]
    assert len(found(api, text=keywords[-1]["word"], limit=50)) == keywords[-1]["images"]
    assert answer(api.get("images/keywords?crawl=other"))["keywords"] == []
    groups = [
        set(names(group["members"])) for group in answer(api.get("images/groups?crawl=sample"))["groups"]
    ]
    assert any({"sun", "gear"} <= group and "triangle" not in group for group in groups)


def test_an_image_tells_where_it_was_seen(api, sample_site):
    image = answer(api.get(f"images/{hash_of(api, 'star')}"))
    assert image["pages"] == [sample_site.url("/sky.html")]
    assert (image["words"]["alt"], image["copies"]) == ("Star.", [])
    assert len(api.get(api.base_url.join(image["original"])).content) == image["size"]
    assert "no such image" in answer(api.get(f"images/{'0' * 64}"), 404)["detail"]


@pytest.mark.parametrize(
    ("extension", "read"),
    [
        ("jsonl", lambda file: [json.loads(line)["sha256"] for line in file]),
        ("csv", lambda file: [row["sha256"] for row in csv.DictReader(io.TextIOWrapper(file, "utf-8-sig"))]),
        ("parquet", lambda file: pyarrow.parquet.read_table(file)["sha256"].to_pylist()),
        ("tar", lambda file: [name[:64] for name in tarfile.TarFile(fileobj=file).getnames()]),
    ],
)
def test_a_download_holds_what_the_same_search_finds_by_own_words(api, extension, read):
    response = api.get(f"exports/images.{extension}", params={"crawl": "sample", "text": "flower"})
    assert response.headers["content-disposition"] == f'attachment; filename="images.{extension}"'
    hits = [api.get(f"images/{hit['sha256']}").json() for hit in found(api, text="flower")]
    own = {hit["sha256"]: [hit["words"].get(name, "") for name in ("alt", "caption")] for hit in hits}
    expected = {sha256 for sha256, texts in own.items() if "flower" in " ".join(texts).lower()}
    assert 0 < len(expected) < len(hits) < 30
    assert set(read(io.BytesIO(response.content))) == expected


def test_a_download_that_cannot_be_made_is_refused_before_it_starts(api):
    for _ in range(5):  # More than may be under way at once.
        assert "holds images" in answer(api.get("exports/pages.tar"), 422)["detail"]


def test_without_models_a_drawing_is_its_silhouette_and_the_answer_says_so(api):
    sides = [[TRIANGLE[n], TRIANGLE[n - 1]] for n in range(3)]
    hits = answer(api.post("search", json={"strokes": sides, "crawl": "sample"}))
    assert names(hits["results"])[0] == "triangle"
    assert (hits["ranked_by"], hits["taken_for"], len(hits["notices"])) == (["shape"], [], 1)
    assert answer(api.get("search?text=star&by=words"))["notices"] == []
    assert "extra `models`" in answer(api.get("search?text=star&by=meaning"), 422)["detail"]
    for strokes in ("1,2|3", "1,1|1,1", "0,0 nan,1", "|"):
        assert "strokes" in answer(api.get("search", params={"strokes": strokes}), 422)["fields"]
