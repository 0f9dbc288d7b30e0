import itertools
from collections import deque

import pytest

from shapecrawl_indexer.urls import traps
from shapecrawl_indexer.urls.candidates import Candidate, new_row
from shapecrawl_indexer.urls.filters import holds
from shapecrawl_indexer.urls.outlinks import folders_above, on_page
from shapecrawl_schemas.crawls import CrawlSettings
from shapecrawl_schemas.urls import UrlEvent
from tests.indexer.workbench import page

SITE = "http://a.example"


def pages_fetched(start, site):
    """`site` gives a path's links, and whether it shows an image of its own."""
    guard, seen, fetched = traps.Traps(), {start}, 0
    queue = deque([Candidate(SITE + start)])
    while queue and fetched < 30_000:
        row = new_row("id", "crawl", "a.example", queue.popleft(), 0)
        if guard.holds(row):
            continue
        fetched += 1
        links, new_image = site(row.url.removeprefix(SITE))
        links = [link for link in links if link not in seen]
        seen.update(links)
        parsed = page(UrlEvent(url=row.url), [SITE + link for link in links], title=f"Page {fetched}")
        queue.extend(on_page(row, parsed, CrawlSettings(), guard.observe(row, parsed, new_images=new_image)))
    return fetched


def calendar(path):
    year, month = map(int, path.split("/")[2:4])
    months = (divmod(year * 12 + month - 1 + step, 12) for step in (-1, 1))
    days = [f"/events/{year}/{month}/{day}" for day in range(1, 29)]
    return [*(f"/events/{year}/{month + 1}" for year, month in months), *days], False


def facets(path):
    values = itertools.product(("colour", "size", "brand", "sort"), "abcdefgh")
    return [f"{path}&{name}={value}" for name, value in values if f"{name}={value}" not in path], False


def folders(path):
    return [
        f"{path}{name}/" for name in ("red", "blue", "big", "small", "new") if name not in path[-8:]
    ], False


@pytest.mark.parametrize(
    ("start", "site", "most"),
    [
        ("/events/2026/12", calendar, 250),
        ("/shop?q=x", facets, 250),
        ("/shop/", folders, 250),
        ("/more/", lambda path: ([path + "more/"], True), 3),
        ("/n/0", lambda path: ([f"/n/{int(path[3:]) + 1}"], False), 610),
    ],
)
def test_a_trap_ends_by_itself(start, site, most):
    assert pages_fetched(start, site) <= most


@pytest.mark.parametrize("form", ["/gallery/{}", "/gallery?page={}", "/2026/12/gallery?album=3&page={}"])
def test_a_gallery_is_followed_for_as_long_as_it_shows_new_images(form):
    following = {form.format(n): [form.format(n + 1)] for n in range(1, 2000)}
    assert pages_fetched(form.format(1), lambda path: (following.get(path, []), True)) == 2000


@pytest.mark.parametrize("form", ["/gallery/{}", "/gallery?page={}"])
def test_500_numbered_pages_are_crawled_whole_even_with_nothing_new_on_them(form):
    following = {form.format(n): [form.format(n + 1)] for n in range(1, 500)}
    assert pages_fetched(form.format(1), lambda path: (following.get(path, []), False)) == 500


def test_ascent_tries_each_folder_above():
    assert list(folders_above(SITE + "/a/b/c?d=/e/f")) == [SITE + "/a/b/", SITE + "/a/"]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("/docs/", True),
        ("*.pdf$", True),
        ("/docs/*.pdf", True),
        ("/ü.", True),
        ("/docs$", False),
        ("pdf*docs", False),
    ],
)
def test_patterns(pattern, expected):
    assert holds(SITE + "/docs/%C3%BC.pdf", pattern) is expected
