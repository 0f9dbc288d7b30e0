"""A picture's next rendition is taken while the better ones are of no use."""

import time

import pytest

from shapecrawl_control.explain_url import explain_url
from shapecrawl_schemas.pages import PageImage
from shapecrawl_search.exports.broken_links import broken_link_documents
from tests.indexer.played_web import BARRED, OFTEN, Page, Picture, PlayedWeb, Redirect
from tests.indexer.test_histories import strays
from tests.indexer.test_keeping import order
from tests.indexer.workbench import fetch, sha

HOME, FULL, THUMB = "http://a.test/", "http://cdn.test/full.png", "http://a.test/thumb.png"
on_sqlite = pytest.mark.parametrize("indexer", ["sqlite"], indirect=True)


def filtered(reason):
    return {"outcome": "filtered", "reason": reason, "fetch": fetch()}


async def crawl(indexer, answers, seeds=(HOME,), **settings):
    await indexer.configure(**settings)
    await indexer.seed(*seeds)
    return PlayedWeb(indexer, answers)


async def until_listed(web, *contents):
    async def listed():
        return (await web.indexer.listed()).keys() == set(map(sha, contents))

    await web.until(listed)
    return await web.indexer.listed()


async def until_idle(web):
    async def idle():
        await web.indexer.listed()
        return not (await web.indexer.progress()).queued

    await web.step()
    await web.until(idle)


async def test_each_picture_gets_its_first_rendition_that_works_and_no_later_one(indexer):
    best = {
        "good": Picture("the best"),
        "missing": 404,
        "forbidden": 403,
        "barred": BARRED,
        "private": {"outcome": "refused", "reason": "address"},
        "large": filtered("too_large"),
        "page": Page(links=("http://a.test/never",)),
        "damaged": Picture("cut short", damaged=True),
        # Two pictures end at one dead URL, and each must get its own rendition.
        "moved": Redirect("http://files.test/dead"),
        "moved-too": Redirect("http://files.test/dead"),
        "opted-out": filtered("noimageindex"),
    }
    answers, pictures = {}, []
    for name, answer in best.items():
        url, *others = (f"http://{host}.test/{name}.png" for host in ("cdn", "dead", "a", "last"))
        answers |= {url: answer, others[1]: Picture(name), others[2]: Picture("the least")}
        pictures.append(PageImage(url=url, alternatives=others, alt=name))
    web = await crawl(indexer, {HOME: Page(tuple(pictures)), **answers})
    lesser = best.keys() - {"good", "opted-out"}
    listed = await until_listed(web, "the best", *lesser)
    await until_idle(web)
    for name in lesser:
        seen = listed[sha(name)]
        assert (seen.urls, seen.pages, seen.text) == ([f"http://a.test/{name}.png"], [HOME], name)
    unasked = [f"http://dead.test/{name}.png" for name in ("good", "opted-out")] + ["http://a.test/never"]
    assert not [url for url in web.asked if url in unasked or "last.test" in url]
    assert (await indexer.progress()).images == len(listed)
    (fate,) = (await explain_url(indexer.store, "http://cdn.test/missing.png", time.time())).crawls
    assert fate.explanation[-1].endswith("in its place: http://a.test/missing.png")
    broken = {row["url"]: row["pages"] async for row in broken_link_documents(indexer.store)}
    assert broken["http://cdn.test/missing.png"] == broken["http://dead.test/missing.png"] == [HOME]


async def test_the_choice_follows_revisits_and_an_opt_out_takes_the_stand_in_at_once(indexer):
    await indexer.restart(give_up_hours=0.2 / 3600)
    answers = {HOME: Page(((FULL, THUMB),)), FULL: Picture("full"), THUMB: Picture("thumb")}
    web = await crawl(indexer, answers, **OFTEN)
    await until_listed(web, "full")
    await web.times(2, FULL, HOME)
    assert THUMB not in web.asked
    for answer, content in ((404, "thumb"), (Picture("full"), "full"), (410, "thumb")):
        answers[FULL] = answer
        assert (await until_listed(web, content))[sha(content)].text == f"words of {HOME}"
        assert (await indexer.progress()).images == 1
    answers[FULL] = filtered("noimageindex")
    await until_listed(web)
    assert sha("thumb") not in await web.files()
    assert (await indexer.row(THUMB)).unshown


@on_sqlite
@pytest.mark.parametrize("end", [Page(((FULL, THUMB),), refusal="noimageindex"), BARRED, "purge"])
async def test_a_stand_in_goes_with_its_page(indexer, end):
    answers = {HOME: Page(((FULL, "http://b.test/t.png"),)), "http://b.test/t.png": Picture("thumb")}
    web = await crawl(indexer, answers, **OFTEN)
    await until_listed(web, "thumb")
    if end == "purge":
        await order(indexer, "purge", "a.test")
    else:
        answers[HOME] = end
    await until_listed(web)
    assert not await web.files()
    assert not (await strays(web)).keys() & {"sightings", "resolutions"}


@on_sqlite
async def test_a_removed_picture_does_not_come_back_as_its_thumbnail(indexer):
    answers = {HOME: Page(((FULL, THUMB),)), FULL: Picture("full"), THUMB: Picture("thumb")}
    web = await crawl(indexer, answers, **OFTEN)
    await until_listed(web, "full")
    await order(indexer, "purge", sha("full"), image=True)
    await until_listed(web)
    await web.times(3, FULL, HOME)
    assert THUMB not in web.asked


@on_sqlite
async def test_pictures_do_not_wait_for_a_host_that_is_down_and_go_back_to_it(indexer):
    names = [str(number) for number in range(4)]
    pictures = tuple((f"http://cdn.test/{name}.png", f"http://a.test/{name}.png") for name in names)
    answers = {url: Picture(url) for picture in pictures for url in picture}
    web = await crawl(indexer, {HOME: Page(pictures), **answers})
    down = {"outcome": "failed", "reason": "robots_unavailable", "retry": True}
    web.instead = lambda url: down if "cdn.test" in url else None

    async def falls_back():
        return await indexer.row(pictures[0][1]) is not None

    await web.until(falls_back)
    assert [(await indexer.row(best)).state for best, _ in pictures] == ["queued"] * 4
    web.instead = None
    await until_listed(web, *(best for best, _ in pictures))


@on_sqlite
async def test_a_linked_original_that_is_a_page_is_read_within_the_scope(indexer):
    own, foreign, raw = "http://a.test/File:a.png", "http://b.test/File:b.png", "http://a.test/raw.png"
    shown = [PageImage(url=url, linked=True, alternatives=[f"{url}.thumb"]) for url in (own, foreign)]
    answers = {
        HOME: Page(tuple(shown)),
        own: Page((raw, shown[0])),
        foreign: Page(("http://b.test/raw.png",)),
        **{url: Picture(url) for url in (raw, f"{own}.thumb", f"{foreign}.thumb")},
    }
    web = await crawl(indexer, answers)
    await until_listed(web, raw, f"{own}.thumb", f"{foreign}.thumb")
    await until_idle(web)
    rows = [await indexer.row(url) for url in (own, foreign)]
    assert [(row.kind, row.state, row.reason) for row in rows] == [
        ("page", "fetched", ""),
        ("page", "skipped", "outside_scope"),
    ]
    assert (web.asked[own], web.asked[foreign]) == (2, 1)
