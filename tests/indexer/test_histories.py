"""Random histories of a small web, through the indexer and through a model of what it should list."""

import random

import pytest

from shapecrawl_store.interface import scan
from shapecrawl_store.tables import (
    ARRIVALS,
    IMAGES,
    LISTINGS,
    PAGES,
    RECHECKS,
    RESOLUTIONS,
    SIGHTINGS,
    URLS,
    fallback_id,
)
from shapecrawl_web.urls import host_of
from tests.indexer.played_web import BARRED, OFTEN, Page, Picture, PlayedWeb, Redirect, renditions
from tests.indexer.test_keeping import order
from tests.indexer.workbench import sha

SITES = ["a.test", "b.test", "c.test"]
PAGE_URLS = [f"http://{site}/{n}" for site in SITES for n in range(2)]
IMAGE_URLS = [f"http://{host}/{n}.png" for host in (*SITES, "cdn.test") for n in range(2)]
TARGETS = [f"http://files.test/{n}.png" for n in range(2)]
LESSER = [f"http://thumbs.test/{n}.png" for n in range(3)]
CONTENTS = [f"picture {n}" for n in range(6)]
STEPS = 14


class Model:
    """The sites' own words, which no failure changes, and what operators have asked."""

    def __init__(self, answers):
        self.answers = answers
        self.removed, self.purged = set(), set()

    def answer(self, url):
        return None if host_of(url) in self.purged else self.answers[url]

    def pages_by_image_url(self):
        pages = {}
        for url in PAGE_URLS:
            page = self.answer(url)
            for picture in page.images if isinstance(page, Page) and not page.refusal else ():
                for image in self.tried(picture):
                    pages.setdefault(image, set()).add(url)
        return pages

    def tried(self, picture):
        """Its renditions and their redirects' targets, up to the first that gives an image or is purged."""
        for url in renditions(picture):
            yield url
            if isinstance(redirect := self.answer(url), Redirect):
                yield (url := redirect.to)
            if isinstance(self.answer(url), Picture) or host_of(url) in self.purged:
                return

    def shown(self):
        return list(self.pages_by_image_url())

    def listed(self):
        images = {}
        for url, pages in self.pages_by_image_url().items():
            picture = self.answer(url)
            if isinstance(picture, Picture) and sha(picture.content) not in self.removed:
                images.setdefault(sha(picture.content), set()).update(pages)
        return images


def some_page(chance):
    best = chance.sample(IMAGE_URLS, chance.randint(0, 3))
    return Page(tuple((url, *chance.sample(LESSER, chance.randint(0, 2))) for url in best))


def some_change(chance, answers):
    url = chance.choice([*PAGE_URLS, *IMAGE_URLS, *TARGETS, *LESSER])
    if url in PAGE_URLS:
        opted_out = Page(getattr(answers[url], "images", ()), refusal="noimageindex")
        return url, chance.choice([some_page(chance), some_page(chance), opted_out, 404, 410, BARRED])
    moves = [Redirect(chance.choice(TARGETS))] * 2 if url in IMAGE_URLS else []
    pictures = [Picture(chance.choice(CONTENTS))] * 3
    return url, chance.choice([*pictures, *moves, Page(), 404, 410])


async def rows(store, table):
    return {row.id: row async for batch in scan(store, table) for row in batch}


async def strays(web):
    """What has no owner."""
    store = web.indexer.store
    urls, pages, images = await rows(store, URLS), await rows(store, PAGES), await rows(store, IMAGES)
    listed = {row.id for row in (await rows(store, LISTINGS)).values() if row.live}
    stored_images = {(page.url, url) for page in pages.values() for url in page.images}
    sightings, resolutions = await rows(store, SIGHTINGS), await rows(store, RESOLUTIONS)
    lesser = {
        fallback_id(page, url, other)
        for page in pages.values()
        for url, others in page.alternatives.items()
        for other in others
    }
    found = {
        "files": await web.files() ^ images.keys(),
        "images": listed ^ images.keys(),
        "pages": [page.url for page in pages.values() if page.id not in urls],
        "sightings": stored_images
        ^ {(one.page, one.image_url) for one in sightings.values() if one.id not in lesser},
        "resolutions": [
            one.url
            for one in resolutions.values()
            if one.id not in urls or not (one.via or one.sha256 in images)
        ],
        "rechecks": await rows(store, RECHECKS),
        "arrivals": [one for one in (await rows(store, ARRIVALS)).values() if one.source not in urls],
    }
    return {name: some for name, some in found.items() if some}


@pytest.mark.parametrize(
    ("indexer", "seed"), [("sqlite", 0), ("sqlite", 1), ("sqlite", 2), ("mongo", 3)], indirect=["indexer"]
)
async def test_the_index_follows_any_history_and_nothing_is_left_without_an_owner(indexer, seed):
    await indexer.restart(grace_hours=0, give_up_hours=0.2 / 3600, retry_delay=0.001)
    chance = random.Random(seed)
    answers = {url: some_page(chance) for url in PAGE_URLS}
    answers |= {url: Picture(chance.choice(CONTENTS)) for url in (*IMAGE_URLS, *TARGETS, *LESSER)}
    answers |= dict.fromkeys(chance.sample([*IMAGE_URLS, *LESSER], 4), 404)
    web, model, history = PlayedWeb(indexer, answers), Model(answers), []
    await indexer.configure(**OFTEN)
    await indexer.seed(*PAGE_URLS)

    async def differences():
        listed = {sha256: set(seen.pages) for sha256, seen in (await indexer.listed()).items()}
        urls = (await rows(indexer.store, URLS)).values()
        revisited = {row.url for row in urls if not row.unshown and row.state != "skipped"}
        wanted = {url for url in (*PAGE_URLS, *model.shown()) if host_of(url) not in model.purged}
        found = {
            "listed": listed != model.listed() and (listed, model.listed()),
            "in doubt": [row.url for row in urls if row.missing],
            "revisited": {url for url in revisited ^ wanted if host_of(url) not in model.purged},
            **await strays(web),
        }
        return {name: some for name, some in found.items() if some}

    for _ in range(STEPS):
        for _ in range(40):
            await web.times(1, *(url for url in PAGE_URLS if host_of(url) not in model.purged))
            left = await differences()
            if not left and await has_heard(web, model):
                break
        assert not left, history
        roll, web.instead = chance.random(), None
        if roll < 0.08 and len(model.purged) < 2:
            history.append(("purge", site := chance.choice(SITES)))
            model.purged.add(site)
            await order(indexer, "purge", site)
        elif roll < 0.2:
            history.append(("remove", content := chance.choice(CONTENTS)))
            lifted = sha(content) in model.removed
            model.removed ^= {sha(content)}
            await order(indexer, "unblock" if lifted else "purge", sha(content), image=True)
        elif roll < 0.35:
            failing = dict.fromkeys(chance.sample([*PAGE_URLS, *IMAGE_URLS], 3), 500)
            failing[chance.choice(IMAGE_URLS)] = Picture("cut short", damaged=True)
            history.append(("fail", failing))
            web.instead = failing.get
        else:
            history.append(change := some_change(chance, answers))
            answers.update([change])
        web.asked.clear()


async def has_heard(web, model):
    """Whether every URL that matters has been asked since the last change, and once more after that."""
    return all(web.asked[url] > 1 for url in model.shown() if host_of(url) not in model.purged)
