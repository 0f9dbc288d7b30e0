import io
from datetime import datetime

import pytest
from PIL import Image

from shapecrawl.inputs.hashes import read_hashes
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_search.model.dates import period_of
from shapecrawl_search.model.question import FieldError, Question
from shapecrawl_search.retrieval.asking import query_of

A, B = "a1" * 32, "b2" * 32


def at(text):
    return datetime.fromisoformat(f"{text}+00:00").timestamp()


NOW = at("2026-03-10T15:00")


@pytest.mark.parametrize(
    ("spellings", "start", "end"),
    [
        (
            ["2026-03-01", "2026/3/1", "20260301", "1 March 2026", " 1st mar. 2026", "March 1, 2026"],
            "2026-03-01T00:00",
            "2026-03-02T00:00",
        ),
        (
            ["2026-03-01 14:30", "2026-03-01T14:30Z", "2026-03-01T15:30+01:00", "2026-03-01T15:30 01:00"],
            "2026-03-01T14:30",
            "2026-03-01T14:31",
        ),
        (["2026-03-01 09:30:05-0500", "1772375405"], "2026-03-01T14:30:05", "2026-03-01T14:30:06"),
        (["2025-12", "December 2025"], "2025-12-01T00:00", "2026-01-01T00:00"),
        (["2025"], "2025-01-01T00:00", "2026-01-01T00:00"),
        (["Yesterday"], "2026-03-09T00:00", "2026-03-10T00:00"),
        (["7d", "7 days ago", "1 week", "168h"], "2026-03-03T15:00", "2026-03-03T15:00"),
    ],
)
def test_dates_are_read_as_people_type_them(spellings, start, end):
    assert {typed: period_of(typed, NOW) for typed in spellings} == dict.fromkeys(
        spellings, (at(start), at(end))
    )


@pytest.mark.parametrize("typed", ["01/02/2026", "1.2.26", "2026-02-30", "7", "5ms", "soon", "9999-12-31"])
def test_a_doubtful_date_is_refused(typed):
    with pytest.raises(ShapecrawlError, match="not a clear date"):
        period_of(typed, NOW)


@pytest.mark.parametrize(
    ("fields", "blamed"),
    [
        ({"licence": "cc-bye"}, "licence"),
        ({"since": "2026-03-02", "until": "2026-03-01"}, "since"),
        ({"min_score": 1.5}, "min_score"),
        ({"polygon": [(0, 0), (1, 0), (0, 1)], "like": A}, "polygon"),
    ],
)
async def test_a_faulty_question_names_its_field(fields, blamed):
    with pytest.raises(FieldError) as raised:
        await query_of(Question.checked(**fields), None)
    assert raised.value.field == blamed


async def test_a_question_with_a_file_is_the_same_query_after_a_trip_through_json():
    picture, file = Image.new("RGB", (90, 90), "white"), io.BytesIO()
    picture.paste("red", (20, 30, 70, 60))
    picture.save(file, "PNG")
    question = Question(image=file.getvalue(), text="box", bad=[B], licence="CC BY", min_score=0.5)
    query = await query_of(Question.model_validate(question.model_dump(mode="json")), None)
    assert query == await query_of(question, None)
    assert query.example.shapes
    assert (query.bad, query.min_score, query.filters.licences) == ((B,), 0.5, ("cc-by",))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        f"{B}\r\n\r\n# my picks\r\n  {A.upper()} \r\n",
        f'"{B}", "{A}"',
        f"{B}  photos/b.jpg\rsha256:{A}",
        f"images/{B}.png\nhttp://localhost/images/{A}",
        f'sep=;\nnote;SHA256\n"copy of {A};\nfine";{B}\n;\n;{A}\n',
        f'[\n "{B}",\n "{A}"\n]',
        f'{{"sha256": "{B}", "copies": ["{"c" * 64}"]}}\n{{"sha256": "{A}"}}\n',
    ],
)
def test_a_list_of_hashes_is_read_however_it_was_saved(tmp_path, text, encoding):
    (tmp_path / "list").write_bytes(text.encode(encoding))
    assert [pick.sha256 for pick in read_hashes(tmp_path / "list")] == [B, A]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"{A}\n{B[:-1]}\n", "Line 2"),
        (f"{A}, {B[:-1]}", "Line 1"),
        (f"sha256,note\n{A},\n1.2E+63,{B}\n", "Line 3"),
        (f'{{"sha256": "{A}"}}\n{{"sha', "Line 2 .* not valid JSON"),
        ('{"url": "a.png"}', "has no `sha256`"),
        ("# none yet\n", "There is no image's"),
    ],
)
def test_a_faulty_list_of_hashes_is_refused(tmp_path, text, cause):
    (tmp_path / "list").write_text(text)
    with pytest.raises(ShapecrawlError, match=cause):
        read_hashes(tmp_path / "list")
