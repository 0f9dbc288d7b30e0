import hashlib
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_search.index.text_index import WordIndex
from shapecrawl_search.index.text_syntax import MOST_CHARACTERS, MOST_NESTING
from shapecrawl_search.model.catalogue import ListedImage
from shapecrawl_search.model.query import Filters
from shapecrawl_store.tables import Appearances, ImageRow

ANY = Filters()


def sha(name):
    return hashlib.sha256(name.encode()).hexdigest()


def listed(name, file="1.png", host="a.test", crawl="one", kind="png", size=(100, 100), **words):
    image = ImageRow(id=sha(name), format=kind, width=size[0], height=size[1], size=1)
    seen = Appearances(urls=[f"https://{host}/i/{file}"], crawls=[crawl], hosts=[host], words=words)
    return ListedImage(image, seen)


def filled(folder, images):
    index = WordIndex(folder)
    for name, fields in images.items():
        index.put(listed(name, **fields))
    index.commit()
    return index


IMAGES = {
    "fox": {"alt": "A red fox", "caption": "Den in the snow", "kind": "jpeg", "size": (900, 40)},
    "car": {"alt": "Red cars", "nearby": "fox red paint", "crawl": "two", "host": "xn--bcher-kva.test"},
    "cafe": {"title": "L’été au Café: Anna's menu", "size": (300, 400)},
    "greek": {"alt": "Κόκκινος σκύλος"},
    "russian": {"alt": "Рыжие кошки"},
    "tokyo": {"caption": "東京都の黒いねこ"},
    "kyoto": {"caption": "京都 東山"},
    "code": {"alt": "C++ logo", "nearby": 'call print() on a 24" screen'},
    "python": {"alt": "Python logo", "page_title": "To be or not to be"},
    "named": {"file": "Gr%C3%BCne_XMLTreeFrog-07.gif?session=abc"},
}


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    return filled(tmp_path_factory.mktemp("words"), IMAGES)


def found(index, text, filters=ANY, names=IMAGES):
    name_of = {sha(name): name for name in names}
    return [name_of[sha256] for sha256, _ in index.search(text, filters, 100)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("RED", "fox car"),
        ("red car", "car"),
        ("the red AND snow", "fox"),
        ("snow OR paint", "fox car"),
        ("python OR red snow", "python fox"),
        ("(python OR red) snow", "fox"),
        ("red NOT snow", "car"),
        ("red -snow", "car"),
        ("red - snow", "fox"),
        ('fox -"red fox"', "car"),
        ("logo -(python OR snow)", "code"),
        ("NOT NOT snow", "fox"),
        ("-red -logo -京", "cafe greek russian named"),
        ("snow OR NOT png", "fox named"),
        ('"red fox"', "fox"),
        ("“red fox”", "fox"),
        ("„red fox“", "fox"),
        ('"fox den"', ""),
        ('"den in the snow"', "fox"),
        ("to be or not to be", "python"),
        ("ete CAFE\u0301", "cafe"),
        ("café: anna’s", "cafe"),
        ("ΣΚΥΛΟΣ", "greek"),
        ("КОШКА", "russian"),
        ("東京", "tokyo"),
        ("ねこ", "tokyo"),
        ("京都", "tokyo kyoto"),
        ("C++ logo", "code"),
        ("print()", "code"),
        ('24" screen', "code"),
        ("red:snow", "fox"),
        ("format:png", ""),
        ("snow* [den]^", "fox"),
        ("grune xml tree frog", "named"),
        ("xmltreefrog", "named"),
        ("Grüne_XMLTreeFrog-07.gif", "named"),
        ("session", ""),
        ("https://xn--bcher-kva.test/i/1.png", "car"),
        ("???", ""),
        ("snow \udcff", "fox"),
        ("  ", " ".join(IMAGES)),
    ],
)
def test_a_query_finds(index, text, expected):
    assert sorted(found(index, text)) == sorted(expected.split())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('"red fox', "quotation mark"),
        ("(red", "never closed"),
        ("red (", "never closed"),
        ("red)", "nothing opened"),
        ("red AND", "AND needs a word after"),
        ("OR red", "OR needs a word before"),
        ("(red OR) fox", "OR needs a word after"),
        ("NOT", "NOT needs a word after"),
        ("(" * (MOST_NESTING + 1) + "red" + ")" * (MOST_NESTING + 1), "nests"),
        ("x" * (MOST_CHARACTERS + 1), "limit"),
    ],
    ids=lambda value: value[:20],
)
def test_a_broken_query_names_its_fault(index, text, cause):
    with pytest.raises(ShapecrawlError, match=cause):
        index.search(text, ANY, 10)


def test_queries_at_the_limits_are_answered(index):
    assert found(index, "(zebra OR red " * MOST_NESTING + "snow" + ")" * MOST_NESTING) == ["fox"]
    assert found(index, "snow " * (MOST_CHARACTERS // 5)) == ["fox"]


@given(st.lists(st.sampled_from([*'()"“-:*\\ ', " AND ", " OR ", " NOT ", "red", "the", "東", "2"])))
def test_any_typing_is_answered_or_refused(index, pieces):
    try:
        assert set(found(index, "".join(pieces))) <= set(IMAGES)
    except ShapecrawlError as error:
        assert "query" in str(error) or "needs a word" in str(error)


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        (Filters(crawl="two"), ["car"]),
        (Filters(host="Bücher.test"), ["car"]),
        (Filters(format="JPG"), ["fox"]),
        (Filters(min_size=300), ["cafe"]),
        (Filters(max_size=40), ["fox"]),
        (Filters(min_size=301, max_size=10**30), []),
        (Filters(min_size=200, max_size=50), []),
        (Filters(crawl="two", format="jpeg"), []),
    ],
)
def test_filters(index, filters, expected):
    assert found(index, "", filters) == expected
    assert found(index, "red OR menu", filters) == expected


def test_a_filter_leaves_scores_alone(index):
    assert index.matching("paint", Filters(crawl="two"), 10**12) == index.matching("paint", ANY, 5) != {}


def test_own_words_outrank_the_surroundings_even_where_captions_are_rare(tmp_path):
    images = {str(number): {"alt": "some bird", "nearby": "trees near water"} for number in range(200)}
    images["caption"] = {"caption": "grey heron"}
    images["title"] = {"title": "grey heron"}
    images["nearby"] = {"nearby": "grey heron"}
    images["keywords"] = {"keywords": "grey heron"}
    assert found(filled(tmp_path, images), "heron", names=images) == list(images)[200:]


def test_keywords_are_readable_and_follow_changes(tmp_path):
    images = {"a": {"alt": "The Ponies"}, "b": {"keywords": "ponies café"}, "c": {"alt": "pony"}}
    index = filled(tmp_path, images)
    assert index.common_keywords(5) == [("ponies", 3), ("café", 1)]
    index.put(listed("a", alt="zebra"))
    index.remove(sha("b"))
    index.commit()
    assert index.common_keywords(5) == [("pony", 1), ("zebra", 1)]


def test_another_process_reads_during_a_write_and_its_commits_are_seen(tmp_path):
    def elsewhere(code):
        start = (
            "import sys; from shapecrawl_search.index.text_index import *; index = WordIndex(sys.argv[1]); "
        )
        done = subprocess.run([sys.executable, "-c", start + code, tmp_path], capture_output=True, text=True)
        return done.stdout + done.stderr

    index = filled(tmp_path, {"fox": IMAGES["fox"]})
    index.put(listed("car", alt="red"))
    removal = f"print(len(index.search('red', Filters(), 9))); index.remove('{sha('fox')}'); index.commit()"
    refused = elsewhere(removal)
    assert refused.startswith("1\n") and "another process is writing" in refused
    index.commit()
    assert len(found(index, "red")) == 2
    assert elsewhere(removal) == "2\n"
    assert found(index, "red") == ["car"]


def test_closing_drops_what_was_not_committed(tmp_path):
    index = WordIndex(tmp_path)
    index.put(listed("fox", alt="red"))
    index.close()
    assert found(index, "") == index.common_keywords(3) == []
    assert found(filled(tmp_path, {"car": IMAGES["car"]}), "red") == ["car"]


def test_a_damaged_index_is_named(tmp_path):
    (tmp_path / "meta.json").write_text("{")
    with pytest.raises(ShapecrawlError, match="cannot use the word index"):
        WordIndex(tmp_path)


@pytest.mark.parametrize(
    ("text", "expected"),
    [("dog", "alt caption file"), ("NOT dog", "beside titled tagged"), ('"a dog" OR cat', "alt beside")],
)
def test_own_words_leave_out_what_merely_shares_the_page(tmp_path, text, expected):
    images = {
        "alt": {"alt": "A dog"},
        "caption": {"caption": "Two dogs"},
        "file": {"file": "dog.png"},
        "beside": {"caption": "A cat", "nearby": "A dog A cat"},
        "titled": {"page_title": "A dog and others"},
        "tagged": {"keywords": "dog cat"},
    }
    matches = filled(tmp_path, images).among(text, ANY, list(map(sha, images)), own_words=True)
    assert matches.keys() == set(map(sha, expected.split()))


@pytest.mark.parametrize("scheme", ["", "file://"])
def test_folders_give_words_from_the_added_one_down(tmp_path, scheme):
    url = f"{scheme}/home/anna/Pictures/SeaBirds/a.png"
    seen = Appearances(urls=[url], paths={url: "Pictures/SeaBirds/a.png"})
    index = WordIndex(tmp_path)
    index.put(ListedImage(listed("gull").image, seen))
    index.commit()
    for text in ("bird", "seabirds", "pictures", "Pictures/SeaBirds/a.png"):
        assert found(index, text, names=["gull"]) == ["gull"]
    for text in ("anna", "home", url):
        assert found(index, text, names=["gull"]) == []
    assert {word for word, _ in index.common_keywords(10)} == {"pictures", "sea", "birds"}
