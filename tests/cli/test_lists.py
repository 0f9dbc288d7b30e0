"""Lists of image URLs, as people and programs save them."""

import gzip
import json
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from shapecrawl.inputs.lists.image_list import MOST_ROW_BYTES, Choices, ImageList
from shapecrawl_schemas.errors import ShapecrawlError

A, B = "https://example.org/a.jpg", "https://example.org/w_3,h_4/b.jpg"
RECORDS = [{"url": A, "caption": "Café, open", "n": 7}, {"url": B, "caption": 'The "old" mill', "n": None}]
CSV = f'url,caption,n\n{A},"Café, open",7\n"{B}","The ""old"" mill",\n'


def entries(tmp_path, content, name="list", **choices):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return list(ImageList(tmp_path / name, Choices(**choices)).entries())


def read(*arguments, **choices):
    found = entries(*arguments, **choices)
    return [one.fault or (one.url, one.row.caption, one.row.columns) for one in found]


def parquet(rows):
    sink = pa.BufferOutputStream()
    pq.write_table(pa.Table.from_pylist(rows), sink)
    return sink.getvalue().to_pybytes()


FORMS = {
    "csv": CSV,
    "excel": b"\xef\xbb\xbf" + CSV.replace("\n", "\r\n").encode(),
    "utf-16": CSV.encode("utf-16"),
    "titled": "Image URLs,,\n,,\n" + CSV + "\n,,\nurl,caption,n\n# the end\n",
    "semicolons": f'sep=;\nImage URL;Alt text;n;\n{A};Café, open;7;\n{B};"The ""old"" mill";#N/A;\n',
    "tsv": f'TEXT\tURL\tn\nCafé, open\t{A}\t7\nThe "old" mill\t{B}\n',
    "gzip": gzip.compress(CSV.encode()),
    "jsonl": "\n".join(map(json.dumps, RECORDS)),
    "json": json.dumps(RECORDS, indent=1),
    "wrapped": json.dumps({"count": 2, "images": RECORDS}, indent=1),
    "pandas": json.dumps({key: {str(n): row[key] for n, row in enumerate(RECORDS)} for key in RECORDS[0]}),
    "parquet": parquet(RECORDS),
    "packed parquet": gzip.compress(parquet(RECORDS)),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_rows(tmp_path, form):
    assert read(tmp_path, FORMS[form]) == [(A, "Café, open", {"n": 7}), (B, 'The "old" mill', {"n": None})]


def test_a_plain_list_keeps_its_commas_and_names_what_is_no_address(tmp_path):
    found = read(tmp_path, f"# birds\n{A}\n\n{B}  # wide\ncat.jpg\nexample.org/c.png\n")
    assert found[:2] == [(A, "", {}), (B, "", {})]
    assert found[2:] == ["'cat.jpg' is not a web address.", ("https://example.org/c.png", "", {})]


def test_a_long_json_array_is_read_across_its_chunks(tmp_path):
    rows = [{"url": f"{A}?n={n}", "caption": "é" * 50} for n in range(1500)]
    assert [one.url for one in entries(tmp_path, json.dumps(rows))] == [row["url"] for row in rows]


def test_a_columns_type_is_the_one_that_all_its_cells_have(tmp_path):
    header = "url,zip,score,ok,id,day,caption\n"
    found = read(tmp_path, header + f"{A},10115,1,TRUE,1,2021-03-04,007\n" * 300 + f"{A},01067,.5,false,x,,1")
    first = {"zip": "10115", "score": 1.0, "ok": True, "id": "1", "day": "2021-03-04"}
    assert found[0] == (A, "007", first)
    assert found[-1] == (A, "1", {"zip": "01067", "score": 0.5, "ok": False, "id": "x", "day": None})


def test_numbers_that_could_be_read_two_ways_stay_text_with_a_remark(tmp_path):
    (tmp_path / "list").write_text(f"url;width;score;plain\n{A};1.640;0,31;1.640\n{A};480;2;0.5\n")
    found = ImageList(tmp_path / "list", Choices())
    assert next(found.entries()).row.columns == {"width": "1.640", "score": "0,31", "plain": 1.64}
    assert ["'1.640' in line 2" in found.remarks[0], "'0,31' in line 2" in found.remarks[1]] == [True, True]


def test_parquets_values_become_json(tmp_path):
    at = datetime(2021, 3, 4, 5, tzinfo=UTC)
    [one] = entries(tmp_path, parquet([{"url": A, "at": at, "nan": float("nan"), "box": [1, 2], "b": b"\0"}]))
    assert one.row.columns == {"at": at.isoformat(), "nan": None, "box": [1, 2], "b": "AA=="}
    assert one.row.times == ["at"]


def test_a_stray_quote_swallows_no_row_and_a_hashtag_is_no_comment(tmp_path):
    text = f'"Big sale\t{A}\n#sunset\t{A}\n12" pizza\t{B}\n"two\nlines"\t{B}\n'
    captions = [one.row.caption for one in entries(tmp_path, text, caption_column="1")]
    assert captions == ['"Big sale', "#sunset", '12" pizza', "two\nlines"]
    text = f'url,caption\n{A},"Big sale\n{A},a nail of 12"\n'
    assert [one.row.caption for one in entries(tmp_path, text)] == ['"Big sale', 'a nail of 12"']


def test_bad_rows_keep_their_place_and_say_why(tmp_path):
    rows = [f"{A},a,b", ",empty", "https://ann:secret@example.org/a.jpg,x", f"{A},{'x' * MOST_ROW_BYTES}"]
    found = entries(tmp_path, "\n".join(["url,caption", *rows, f"{A},fine"]))
    for one, cause in zip(found, ("more cells", "no URL", "password", "--keep-col"), strict=False):
        assert cause in one.fault and "secret" not in repr(one)
    assert (found[-1].row.number, found[-1].line, found[-1].fault) == (5, 6, "")
    assert "not JSON" in read(tmp_path, f'{{"url": "{A}"}}\n{{"url": \n')[1]


def test_the_images_column_comes_before_the_pages(tmp_path):
    text = f"url,image_url,title\nhttps://example.org/page,{A},Owl\n"
    assert read(tmp_path, text) == [(A, "Owl", {"url": "https://example.org/page"})]
    assert read(tmp_path, text, caption_column="", kept_columns=["TITLE"]) == [(A, "", {"title": "Owl"})]


@pytest.mark.parametrize(
    ("content", "choices", "cause"),
    [
        (CSV.encode("cp1252"), {}, "--encoding cp1252"),
        (CSV, {"url_column": "link"}, "no column 'link' for --url-col. It has: url, caption, n"),
        (f"small,large\n{A},{A}\n", {}, "several columns: small, large"),
        (gzip.compress(CSV.encode())[:-9], {}, "cut short"),
        (json.dumps(RECORDS)[:-9], {}, "not valid JSON in item 2"),
        (parquet(RECORDS)[:-9], {}, "cannot be read as Parquet"),
        (b"PK\x03\x04", {}, "Save the list as CSV"),
        ("url,caption\n", {}, "holds no URL"),
    ],
    ids=range(8),
)
def test_what_cannot_be_read_is_refused_with_its_cause(tmp_path, content, choices, cause):
    with pytest.raises(ShapecrawlError, match=cause):
        entries(tmp_path, content, **choices)
