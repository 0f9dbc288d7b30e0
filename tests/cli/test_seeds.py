import pytest

from shapecrawl.actions.seed_report import read_seeds
from shapecrawl_schemas.errors import ShapecrawlError

A, B, COMMAS = "https://example.org/a", "https://example.com/", "https://example.org/map/@1,2;x?at=3,4"


@pytest.fixture
def read(tmp_path, capsys):
    def read(text, encoding="utf-8"):
        (tmp_path / "seeds").write_bytes(text.encode(encoding))
        return read_seeds(tmp_path / "seeds"), capsys.readouterr().err

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "text",
    [
        f"# ours, and theirs\n\n{A} # the first, by far\n  {B}\n",
        "URL\nexample.org/a\nEXAMPLE.com",
        f"name,url\nAmazon.com,{A}\n,\nNode.js,example.com\n",
        f"sep=;\nNom;Adresse\nÉté, hiver;{A}\nB;{B}\n",
        f"1\t{A}\t2.5\n2\t{B}\t3.5\n",
        f'"note","Start URL"\n"two\nlines, ""quoted""","{A}"\n"","{B}"\n',
        f"{A},Alpha\n{B},Beta\n",
        f'"{A}\n"{B}"\n',
        f"#,url\n1,{A}\n#,url\n2,{B}\n",
    ],
)
def test_lists_and_tables_give_the_same_seeds(read, text, newline, encoding):
    assert read(text.replace("\n", newline), encoding)[0] == [A, B]


@pytest.mark.parametrize(
    "text",
    [f"{COMMAS}\n{B}", f'url,n\n"{COMMAS}",1\n{B},2', f"n,url\n1,{COMMAS}\n2,{B}", f"{COMMAS}\t1\n{B}\t2"],
)
def test_separators_inside_a_url_stay(read, text):
    assert read(text) == ([COMMAS, B], "")


def test_words_and_names_are_reported_by_line_and_never_crawled(read):
    seeds, told = read(f"Museums\nwebsite\n{A}\nLouvre\nJ.Smith\n3.14\nftp://example.org/\nme:pw@a.org\n{B}")
    assert seeds == [A, B] and "pw" not in told.replace("/seeds", "").partition("line 8")[2]
    assert [line.split(", line ")[1][0] for line in told.splitlines()] == list("145678")


def test_what_is_ambiguous_is_said(read):
    assert "add a header such as url,name" in read(f"{A},Alpha\n{A}b,Beta")[1]
    seeds, told = read(f"url,n\n{COMMAS},1\n{B},2")
    assert seeds == [B] and "line 2: It has more cells" in told
    seeds, told = read(f"{A}é\n{B}", "cp1252")
    assert seeds == [B] and "line 1: The URL is not in UTF-8" in told
    with pytest.raises(ShapecrawlError, match="not plain text"):
        read(A, "utf-16-le")


def test_a_url_inside_a_query_starts_no_column(read):
    urls = [f"{A}?ids=1,2", B, f"{A}?via=a,{B}"]
    assert read("\n".join(urls)) == (urls, "")
