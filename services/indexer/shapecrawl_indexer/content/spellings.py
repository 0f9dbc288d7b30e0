"""Keeping an image under the URL that its page first gave it, while the page signs or spells it anew."""

from collections.abc import Iterator, Mapping

from shapecrawl_indexer.urls.candidates import Candidate
from shapecrawl_indexer.urls.signatures import signed_anew
from shapecrawl_schemas.pages import PageImage, ParsedPage
from shapecrawl_store.interface import Store
from shapecrawl_store.table import row_id
from shapecrawl_store.tables import SIGHTINGS, PageRow


async def under_known_urls(store: Store, stored: PageRow, page: ParsedPage) -> ParsedPage:
    """An image with other words is another picture, whatever its URL looks like."""
    picture_of = _pictures(stored)
    former = signed_anew(picture_of, {url for image in page.images for url in _renditions(image)})
    if not former:
        return page
    ids = {url: row_id(stored.crawl, stored.url, picture_of[known]) for url, known in former.items()}
    sightings = await store.get(SIGHTINGS, set(ids.values()))
    alts = {url: sightings[key].alt for url, key in ids.items() if key in sightings}
    images = []
    for image in page.images:
        same = [
            url for url in _renditions(image) if url in alts and (image.refusal or alts[url] == image.alt)
        ]
        images.append(_renamed(image, {url: former[url] for url in same}) if same else image)
    return page.model_copy(update={"images": images})


def written_on(page: ParsedPage) -> dict[str, str]:
    return {url: spelt for image in page.images for url, spelt in (image.written or {}).items()}


def respelt_on(stored: PageRow, page: ParsedPage) -> dict[str, str]:
    """How a stored page that stands writes its URLs, after this answer."""
    named = {url for image in page.images for url in _renditions(image)}
    written = {url: spelt for url, spelt in stored.written.items() if url not in named} | written_on(page)
    return {url: written[url] for url in written.keys() & _pictures(stored).keys()}


def new_spellings(stored: PageRow, page: ParsedPage) -> Iterator[Candidate]:
    """For the rows of the URLs that the page has named before, and now writes otherwise."""
    written, known = written_on(page), _pictures(stored)
    for image in page.images if written != stored.written else ():
        for url in _renditions(image):
            if url in known and not image.refusal and written.get(url) != stored.written.get(url):
                yield Candidate(
                    url, "image", page=page.url, written=written.get(url, ""), signed_at=page.fetch.at
                )


def _pictures(page: PageRow) -> dict[str, str]:
    """For each rendition, the URL that the page's picture goes by."""
    lesser = {other: url for url, others in page.alternatives.items() for other in others}
    return lesser | {url: url for url in (*page.images, *page.provisional)}


def _renditions(image: PageImage) -> list[str]:
    return [image.url, *(image.alternatives or ())]


def _renamed(image: PageImage, former: Mapping[str, str]) -> PageImage:
    written = dict(image.written or {})
    for url, known in former.items():
        written[known] = written.pop(url, url)
    url, *others = (former.get(url, url) for url in _renditions(image))
    return image.model_copy(update={"url": url, "alternatives": others or None, "written": written})
