import os
import random
import subprocess
import sys

import pytest

from shapecrawl_parser.fingerprints.fingerprints import simhash
from tests.parser.reading import MARCH_4_2025, parsed


def hashes(form: str, one: str, other: str) -> set[str | None]:
    page = f"<h1>Owls</h1><p>They hunt.</p><div>{form}</div><p>Mice hide.</p>"
    later = parsed(page.format(other), at=MARCH_4_2025 + 86_400)
    return {parsed(page.format(one)).content_hash, later.content_hash}


@pytest.mark.parametrize(
    "case",
    [
        ("{}", "9:59:58 AM", "12:00:03 PM"),
        ("It is {}", "09:59", "10:00"),
        ("{}", "Tuesday, March 4, 2025", "Wednesday, March 5, 2025"),
        ("{}", "4.3.2025", "5.3.2025"),
        ("{}", "2020-01-31T23:59:59Z", "2020-02-01T00:00:01Z"),
        ("Today is {}", "31 May 2020", "1 June 2020"),
        ("You are visitor number {}.", "999", "1,000"),
        ("{} views", "9", "10"),
        ("Posted {} ago", "1 minute", "2 hours"),
        ("Generated in {} s", "0.01", "0.234"),
        ("{}", "ab12cd34ef56ab78", "0f9e8d7c6b5a4f3e"),
        ("Token: {}", "xYz", "Qrs"),
        ("<input type=hidden name=csrf value={0}><a href='a?_token={0}'>a</a>", "x", "y"),
        ("<div class='top ad-slot'><a href={0}>Buy {0}</a><img src={0}.png></div>", "x", "y"),
        ("<a rel=sponsored href={0}>Buy {0}</a>", "x", "y"),
        ("<iframe src={}></iframe>", "x", "y"),
        ("<img src='a.png?v={0}'><a href='a?cb={0}'>a</a>", "1", "2"),
        ("<a href=//{0}.test/><img src=/{0}.png></a><img src=//b.test/{0} width=728 height=90>", "x", "y"),
    ],
)
def test_what_is_no_change(case):
    assert len(hashes(*case)) == 1


@pytest.mark.parametrize(
    "case",
    [
        ("{}", "barn", "Barn"),
        ("Price: ${}", "19.99", "18.99"),
        ("Version {}", "3.11.7", "3.11.8"),
        ("{} in stock", "3", "4"),
        ("The fair is on {} June 2025", "7", "8"),
        ("Open {}:00-17:00", "9", "8"),
        ("<a href='topic?t={}'>a</a>", "1", "2"),
        ("<a href=//{}.test/>source</a>", "x", "y"),
        ("<img src=//cdn.test/{}.png>", "x", "y"),
        ("<img src=a.png alt={}>", "owl", "hawk"),
        ("<p class='download has-ads'>{}</p>", "x", "y"),
        ("<div class=ad><h1>Bicycle</h1>{}</div>", "x", "y"),
        ("<meta name=robots content={}>", "all", "noindex"),
    ],
)
def test_what_is_a_change(case):
    assert len(hashes(*case)) == 2


def prose(seed: int, length: int, letters: str = "abcdefghijklmnop", space: str = " ") -> str:
    chance = random.Random(seed)
    return space.join("".join(chance.choices(letters, k=5)) for _ in range(length))


def distance(one: str, other: str) -> int:
    return (int(parsed(one).simhash, 16) ^ int(parsed(other).simhash, 16)).bit_count()


@pytest.mark.parametrize("script", [(), ("あいうえおかきくけこ山川森鳥夜月花風雨空海", "")])
def test_near_duplicates_are_close_and_others_far(script):
    texts = [prose(seed, 800, *script) for seed in range(20)]
    assert sum(distance(text, text[:999] + "x" + text[999:]) <= 3 for text in texts) >= 17
    assert min(distance(texts[0], text) for text in texts[1:]) > 10


@pytest.mark.parametrize("item", ["<a href={0}>{0}</a> | ", "<nav>{0}</nav>"])
def test_a_long_shared_navigation_makes_no_duplicates(item):
    menu = "".join(map(item.format, prose(0, 3000).split()))
    assert distance(menu + prose(1, 80), menu + prose(2, 80)) > 10
    assert parsed(menu + prose(1, 20)).simhash is None


def test_simhash_is_the_same_in_another_process():
    code = (
        f"from shapecrawl_parser.fingerprints.fingerprints import simhash; print(simhash({prose(1, 50)!r}))"
    )
    other = subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": "7"})
    assert other.decode().strip() == simhash(prose(1, 50))
