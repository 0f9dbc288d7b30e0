"""Telling an image that a site gives in place of removed pictures from one with several URLs. No I/O.

The sign is that URLs which stand for different pictures all come to it. They stand for different pictures if
their names differ, and the pages either describe them differently or show them side by side.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from urllib.parse import unquote

from shapecrawl_indexer.urls.transitions import MOST_HOPS
from shapecrawl_store.tables import ResolutionRow, SightingRow

_BY_REDIRECT = 3
# More, since a site may well upload one picture a few times.
_BY_CONTENT = 4
_SIDE_BY_SIDE = 4
_SAYS_SO = re.compile(
    r"removed|deleted|missing|unavailable|not.?(?:found|available)|placeholder|no.?(?:image|photo|pic)|\b404\b"
)
_FILE = re.compile(r"(.*)\.(?:jpe?g|png|gif|webp|avif|svg|bmp|tiff?|heic|ico)")
_SIZE = re.compile(r"(?:[-_@](?:\d+x\d*|\d+w|thumb\w*|small|medium|large|full|scaled|orig\w*))+$")
_WORD = re.compile(r"\w+")
_SHORTEST_TELLING_NAME = 4

_Showing = tuple[str, SightingRow]
"""The name of the picture that a page meant."""


def placeholders_among(resolutions: Sequence[ResolutionRow], sightings: Sequence[SightingRow]) -> set[str]:
    """Of one image's resolutions, the ids of those for which it is only a placeholder."""
    if len(sightings) < _BY_REDIRECT:
        return set()
    by_id = {row.id: row for row in resolutions}
    redirected: defaultdict[str, list[_Showing]] = defaultdict(list)
    served: defaultdict[tuple[str, str], list[_Showing]] = defaultdict(list)
    ends = {row.id: _end(row, by_id) for row in resolutions}
    for sighting in sightings:
        end = ends[sighting.resolution]
        if sighting.listed and not (end.id != sighting.resolution and _SAYS_SO.search(_stem(end.url))):
            continue  # Lists often hold one picture under many URLs, each with a caption of its own.
        if _is_named_alike(sighting.image_url, end.url):
            served[end.crawl, end.host].append((_name(end.url), sighting))
        else:
            redirected[end.id].append((_name(sighting.image_url), sighting))
    removed = set()
    for end_id, showings in redirected.items():
        if _are_many_pictures(showings, by_id[end_id].url):
            removed |= {sighting.resolution for _, sighting in showings}
        else:
            end = by_id[end_id]
            served[end.crawl, end.host] += [(_name(end.url), sighting) for _, sighting in showings]
    for showings in served.values():
        if _described_differently(showings, _BY_CONTENT):
            removed |= {sighting.resolution for _, sighting in showings}
    if not removed:
        return set()
    kept = {sighting.resolution for sighting in sightings} - removed
    return removed | (_onward(removed, by_id) - _onward(kept, by_id))


def _are_many_pictures(showings: Sequence[_Showing], target: str) -> bool:
    if len({name for name, _ in showings}) < _BY_REDIRECT:
        return False
    on_a_page = Counter(page for _, page in {(name, sighting.page) for name, sighting in showings})
    return (
        bool(_SAYS_SO.search(_stem(target)))
        or max(on_a_page.values()) >= _SIDE_BY_SIDE
        or _described_differently(showings, _BY_REDIRECT)
    )


def _described_differently(showings: Iterable[_Showing], enough: int) -> bool:
    """Descriptions differ if less than half of their words are shared, and neither is part of the other."""
    distinct: dict[str, set[str]] = {}
    for text, name in sorted({(one.alt or one.caption or one.title, name) for name, one in showings}):
        words = set(_WORD.findall(text.casefold()))
        if words and name not in distinct and all(_differ(words, other) for other in distinct.values()):
            distinct[name] = words
            if len(distinct) == enough:
                return True
    return False


def _differ(one: set[str], other: set[str]) -> bool:
    shared = len(one & other)
    return 2 * shared < len(one | other) and shared < min(len(one), len(other))


def _name(url: str) -> str:
    """What tells a picture from others, but not from its other sizes and formats."""
    path, _, query = url.lower().partition("?")
    folders = path.split("/")[3:-1]
    if not _FILE.fullmatch(path):
        return "/".join([*folders, _stem(url), query])
    # A folder may be the picture's number. Short ones are as a rule dates and sizes.
    return "/".join([*(one for one in folders if len(one) > 4 and one.isdigit()), _stem(url)])


def _stem(url: str) -> str:
    last = unquote(url.partition("?")[0].rpartition("/")[2]).lower()
    file = _FILE.fullmatch(last)
    return _SIZE.sub("", file[1][-200:]) if file else last


def _is_named_alike(url: str, target: str) -> bool:
    one, other = sorted((_stem(url), _stem(target)), key=len)
    return one == other or (
        len(one) >= _SHORTEST_TELLING_NAME and one in other and not _SAYS_SO.search(other)
    )


def _end(row: ResolutionRow, by_id: Mapping[str, ResolutionRow]) -> ResolutionRow:
    for _ in range(MOST_HOPS):
        if not row.via:
            break
        row = by_id[row.via]
    return row


def _onward(ids: set[str], by_id: Mapping[str, ResolutionRow]) -> set[str]:
    """These and all that they redirect to."""
    reached = set(ids)
    while ids := {by_id[key].via for key in ids if by_id[key].via} - reached:
        reached |= ids
    return reached
