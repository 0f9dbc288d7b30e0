"""Removed pictures that lead to one placeholder are gone, and a picture with several URLs is not."""

import time

import pytest

from shapecrawl_control.explain_url import explain_url
from shapecrawl_schemas.pages import PageImage
from shapecrawl_search.exports.broken_links import broken_link_documents
from tests.indexer.played_web import OFTEN, Page, Picture, Redirect
from tests.indexer.test_fallbacks import crawl, on_sqlite, until_idle, until_listed
from tests.indexer.workbench import sha

THINGS = ["barn owl", "red fox", "old mill", "blue van", "tall ship"]
OWLS = ["barn owl", "a barn owl", "owl", "barn owl in flight", "barn owl"]
NUMBERS = [f"{n}.jpg" for n in range(5)]
SIZES = ["owl.jpg", "owl-300x200.jpg", "old/owl.jpg", "owl@2x.png", "owl.jpg?w=9"]


def site(names, alts, target, *, one_page=False):
    """`target` makes the URL that each redirects to. Without it, each gives the same bytes itself."""
    urls = [f"http://img.test/{name}" for name in names]
    shown = [PageImage(url=url, alt=alt) for url, alt in zip(urls, alts, strict=True)]
    groups = [shown] if one_page else [[one] for one in shown]
    pages = {f"http://a.test/{n}": Page(tuple(group)) for n, group in enumerate(groups)}
    answers = dict.fromkeys(urls, Picture("it"))
    for url, name in zip(urls, names, strict=True) if target else ():
        to = "http://cdn.test/" + target.format(name)
        answers |= {url: Redirect(to), to: Picture("it")}
    return urls, pages, pages | answers


@on_sqlite
@pytest.mark.parametrize(
    ("alts", "target", "one_page"),
    [
        (THINGS, "x.png", False),
        (["owl"] * 5, "x.png", True),
        (["owl"] * 5, "photo_unavailable.png", False),
        (THINGS, None, False),
        (THINGS, "files/{}", False),
    ],
)
async def test_removed_pictures_are_gone_and_stay_so_without_further_requests(
    indexer, alts, target, one_page
):
    await indexer.restart(grace_hours=0)
    urls, pages, answers = site(NUMBERS, alts, target, one_page=one_page)
    web = await crawl(indexer, answers, pages)
    await until_idle(web)
    assert await indexer.listed() == {}
    await indexer.tasks(0)
    progress = await indexer.progress()
    assert (progress.images, progress.errors, set(web.asked.values())) == (0, 5, {1})
    broken = {row["url"]: row["reason"] async for row in broken_link_documents(indexer.store)}
    assert broken == dict.fromkeys(urls, "placeholder")
    (fate,) = (await explain_url(indexer.store, urls[0], time.time())).crawls
    assert (fate.state, fate.reason) == ("gone", "placeholder")


@on_sqlite
@pytest.mark.parametrize(
    ("names", "alts", "target", "one_page"),
    [
        (NUMBERS, OWLS, "owl.jpg", False),
        (NUMBERS, OWLS, None, True),
        (NUMBERS, [""] * 5, None, True),
        (SIZES, THINGS, "files/owl.jpg", True),
        (SIZES, THINGS, "3f9a1c", True),
        (SIZES, THINGS, None, True),
        (NUMBERS[:2], THINGS[:2], "x.png", True),
    ],
)
async def test_a_picture_with_several_urls_keeps_them_all(indexer, names, alts, target, one_page):
    urls, pages, answers = site(names, alts, target, one_page=one_page)
    await until_idle(await crawl(indexer, answers, pages))
    assert set((await indexer.listed())[sha("it")].urls) >= set(urls)
    assert not (await indexer.progress()).errors


async def test_a_removed_original_gives_way_to_its_thumbnail_until_it_is_back(indexer):
    await indexer.restart(give_up_hours=0.2 / 3600)
    urls, pages, answers = site(NUMBERS, THINGS, "x.png")
    thumb, own = "http://a.test/thumb.jpg", PageImage(url="http://cdn.test/x.png", alt="a sad face")
    answers["http://a.test/0"] = Page((PageImage(url=urls[0], alt="barn owl", alternatives=[thumb]), own))
    answers[thumb] = Picture("thumb")
    web = await crawl(indexer, answers, pages, **OFTEN)
    await until_listed(web, "thumb", "it")
    await until_idle(web)
    assert sorted(seen.text for seen in (await indexer.listed()).values()) == ["a sad face", "barn owl"]
    answers[urls[0]] = Picture("owl")
    assert (await until_listed(web, "owl", "it"))[sha("owl")].text == "barn owl"
    assert not (await indexer.row(urls[0])).placeholder
