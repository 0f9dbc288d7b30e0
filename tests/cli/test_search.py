import math

import pytest
from PIL import Image, ImageDraw

from shapecrawl.inputs.polygons import read_polygon
from shapecrawl.modes.readers import open_searcher
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_search.model.query import Filters, Query
from shapecrawl_search.retrieval import filtered_knn
from shapecrawl_search.retrieval.example import example_of, sketch_of
from shapecrawl_vision.extraction import extract
from tests.support.deployment import Deployment
from tests.support.real_sites import contained
from tests.support.web import Web

STAR = [
    (100 + (90, 38)[n % 2] * math.sin(n * math.pi / 5), 100 + (90, 38)[n % 2] * math.cos(n * math.pi / 5))
    for n in range(10)
]


@pytest.fixture(scope="module")
def collection(tmp_path_factory, samples):
    """The sample site as a crawl, and a smaller copy of its star as an added file."""
    folder = tmp_path_factory.mktemp("collection")
    with Web() as web, Deployment(folder) as deployment:
        deployment.run("crawl", web.site(contained(samples)).url(), "--delay", 0, "--name", "site")
        with Image.open(samples / "images/star.png") as star:
            star.resize((star.width * 2 // 3, star.height * 2 // 3)).save(folder / "small-copy.webp")
        deployment.run("add", folder / "small-copy.webp")
        yield deployment


def names(answer):
    return [sorted(url.rpartition("/")[2] for url in result["urls"]) for result in answer["results"]]


def test_an_image_a_sketch_and_a_polygon_each_find_the_star_with_its_copy(collection, samples, tmp_path):
    sketch = Image.new("L", (200, 200), 255)
    ImageDraw.Draw(sketch).line([*STAR, STAR[0]], fill=0, width=3)
    sketch.save(tmp_path / "sketch.png")
    answers = collection.lines(
        *("search", "--json", "--image", samples / "query.jpg", "--sketch", tmp_path / "sketch.png"),
        *("--polygon", " ".join(f"{x},{y}" for x, y in STAR)),
    )
    assert [names(answer)[0] for answer in answers] == [["small-copy.webp", "star.png"]] * 3
    assert all(len(answer["results"][0]["copies"]) == 1 for answer in answers)


def test_an_open_line_finds_the_shape_that_it_is_part_of(collection):
    line = " ".join(f"{x},{y}" for x, y in STAR[:8])
    (answer,) = collection.lines("search", "--json", "--by", "part", "--polygon", line)
    assert "star.png" in names(answer)[0]
    assert answer["results"][0]["sections"]["found"]


def test_copies_are_listed_one_by_one_when_they_are_what_is_asked_for(collection, samples):
    (answer,) = collection.lines("search", "--json", "--by", "copy", "--image", samples / "images/star.png")
    assert names(answer) == [["star.png"], ["small-copy.webp"]]


def test_words_and_filters_narrow_an_image_query(collection, samples):
    def found(*options):
        return names(collection.lines("search", "--json", *options)[0])

    query = "--image", samples / "query.jpg"
    assert found("--text", '"sixteen RAYS"')[0] == ["sun.png"]
    assert found(*query, "--text", '"twelve teeth"')[0] == ["gear.png"]
    assert found(*query, "--image-format", ".WEBP") == [["small-copy.webp"]]
    assert found(*query, "--crawl", "site")[0] == ["star.png"]
    assert found(*query, "--host", "Other.Example") == []


async def test_a_broad_filter_finds_the_same_without_listing_its_images(collection, samples, monkeypatch):
    example = example_of(extract((samples / "query.jpg").read_bytes()))
    query = Query(text="NOT star", example=example, by="colour", filters=Filters(format="png"), top=5)
    async with open_searcher(Settings(data=collection.folder / "data")) as searcher:
        listed = [result.document() for result in await searcher.search(query)]
        monkeypatch.setattr(filtered_knn, "MOST_LISTED", 2)
        assert [result.document() for result in await searcher.search(query)] == listed
    assert len(listed) == 5


@pytest.mark.parametrize(
    "content",
    [
        b"0,0\n10.5,0\n5,8\n",
        b"\xef\xbb\xbfMy 3 corners\r\n\r\nX;Y\r\n0;0\r\n;\r\n10,5;0\r\n5;8\r\n",
        "x\ty\n0\t0\n10.5\t0\n5\t8".encode("utf-16"),
        b'"0","0"\n"10,5","0"\n"5","8"',
        b"0,0 10.5,0 5,8",
        b"note,y,x\na,0,0\n,0,10.5\nc,8,5",
        b"[[0, 0], [10.5, 0], [5, 8]]",
        b'{"features": [{"geometry": {"type": "Polygon", "coordinates": [[[0, 0], [10.5, 0], [5, 8]]]}}]}',
        b'{"file": "a.png", "shapes": [{"polygon": [[0, 0], [10.5, 0], [5, 8]]}]}\n{"file": "b.png"}',
    ],
)
def test_a_polygon_file_reads_the_same_however_it_was_saved(content, tmp_path):
    (tmp_path / "polygon").write_bytes(content)
    assert read_polygon(str(tmp_path / "polygon")) == [(0, 0), (10.5, 0), (5, 8)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("0,0\n1,oops\n", "Line 2"),
        ("n/a,0\n1,0\n2,5\n0,5", "Line 1"),
        ("1,0,0\n2,5,0\n3,5,5", "Name the columns"),
        ('{"shapes": []}', "no list of"),
        ('["a"]', "no list of"),
        ("[[0, 0], [1", "not valid JSON"),
        ("0,0\n1,1\n2,2", "straight line"),
        ("0,0\n1e999,1\n2,5", "must be numbers"),
        ("", "3 to 10,000 points"),
    ],
)
def test_a_bad_polygon_is_refused_with_its_cause(content, cause, tmp_path):
    (tmp_path / "polygon").write_text(content)
    with pytest.raises(ShapecrawlError, match=cause):
        sketch_of(read_polygon(str(tmp_path / "polygon")))
