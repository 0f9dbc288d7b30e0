"""A row that holds a spreadsheet's error is never taken for a comment or a title."""

import pytest

from shapecrawl.inputs.polygons import read_polygon
from shapecrawl.inputs.seeds import parse_seeds
from shapecrawl_schemas.errors import ShapecrawlError

ERRORS = ["#N/A", "#REF!", "#DIV/0!", "#NAME?", "#NV", "#BEZUG!", "#¡REF!", "#¿NOMBRE?", "#Н/Д", "Err:502"]


@pytest.mark.parametrize("error", [*ERRORS, "NaN"])
def test_a_polygon_with_one_is_refused_by_its_line(error, tmp_path):
    for separator in ",;\t ":
        for row in (f"{error},4", f"{error},{error}", f'"{error}","4"', f"4,{error}"):
            for line in (1, 3):
                rows = ["0,0", "9,0", "5,8"]
                rows.insert(line - 1, row)
                (tmp_path / "polygon").write_text("\n".join(rows).replace(",", separator))
                with pytest.raises(ShapecrawlError, match=f"Line {line} "):
                    read_polygon(str(tmp_path / "polygon"))


@pytest.mark.parametrize("error", ERRORS)
def test_one_beside_the_values_costs_no_row(error, tmp_path):
    (tmp_path / "polygon").write_text(f"note,x,y\na,0,0\n{error},9,0\nc,5,8")
    assert read_polygon(str(tmp_path / "polygon")) == [(0, 0), (9, 0), (5, 8)]
    assert parse_seeds(f"name,url\n{error},https://example.org/").urls == ["https://example.org/"]


@pytest.mark.parametrize("error", ERRORS)
def test_one_in_place_of_a_seed_is_reported(error):
    for text in (f"{error}\nhttps://example.org/", f"{error},{error}\nhttps://example.org/,a"):
        [(line, remark)] = [one for one in parse_seeds(text).remarks if one[0] == 1]
        assert error in remark, line


def test_comments_stay_comments(tmp_path):
    (tmp_path / "polygon").write_text("#X,Y\n#TODO\n# N/A\n0,0\n#3,3\n#really?\n9,0\n5,8")
    assert read_polygon(str(tmp_path / "polygon")) == [(0, 0), (9, 0), (5, 8)]
    seeds = parse_seeds("#OLD\n#https://example.com/a?\n#example.com/a\nhttps://example.org/")
    assert (seeds.urls, seeds.remarks) == (["https://example.org/"], [])
