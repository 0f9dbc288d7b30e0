"""The real parser's results for pages and sheets, applied by an indexer."""

import base64

from shapecrawl_control.explain_words import cause_of
from shapecrawl_fetcher.inline import inline_result
from shapecrawl_parser.job import parse
from shapecrawl_runtime.settings import OPT_OUTS
from shapecrawl_schemas import topics
from shapecrawl_schemas.crawls import CrawlSettings
from shapecrawl_schemas.pages import RawPage
from shapecrawl_schemas.records import decode
from shapecrawl_schemas.urls import MAX_INLINE_BYTES
from shapecrawl_store.tables.styles import INLINES
from shapecrawl_web.image_urls import inline_url
from shapecrawl_web.steps import finish
from tests.indexer.played_web import OFTEN
from tests.indexer.workbench import fetch, image, status
from tests.support.pictures import blob_png

SITE, CDN = "http://a.test/", "http://cdn.test/"
LINK = f"<link rel=stylesheet href={CDN}old.css>"


async def play(indexer, answers, expected):
    """Answers tasks until exactly these URLs are listed, each with these pages."""
    for _ in range(400):
        for record in await indexer.readers[topics.URLS_TODO].poll(1000, 0.03):
            await answer(indexer, decode(topics.URLS_TODO, record), answers)
        listed = {one.urls[0].partition("-")[0]: one.pages for one in (await indexer.listed()).values()}
        if listed == expected:
            break
    assert listed == expected


async def answer(indexer, task, answers):
    body = answers.get(task.url)
    if "#" in task.url:
        result = inline_result(task, CrawlSettings(), 2e9)
        assert result.outcome in ("image", "unchanged")
        await indexer.send(image(task, task.url) if task.body else decode(topics.URLS_STATUS, result.record))
    elif task.kind == "image":
        await indexer.send(image(task, task.url))
    elif body is None:
        await indexer.send(status(task, "gone", reason="gone", fetch=fetch(410)))
    elif body.startswith("http"):
        await indexer.send(status(task, "redirected", location=body, fetch=fetch(301)))
    else:
        raw = RawPage(**task.reference(), kind=task.kind, sheet=task.sheet, fetch=fetch())
        await indexer.publish(*finish(parse(raw, body.encode(), CrawlSettings(), OPT_OUTS)).records)


async def test_a_sheets_images_come_and_go_with_the_pages_and_rules_that_show_them(indexer):
    answers = {
        SITE: LINK + "<p class=a><a href=two>two</a>",
        SITE + "two": LINK + "<p class='a b'>",
        CDN + "old.css": CDN + "main.css",
        CDN + "main.css": "@import 'more.css'; .a{background:url(a.jpg)}",
        CDN + "more.css": "@import 'main.css'; .b{background:url(b.jpg)} .c{background:url(c.jpg)}",
    }
    both = [SITE, SITE + "two"]
    await indexer.configure(**OFTEN, max_revisit=0.05, max_depth=1, max_pages=2)
    await indexer.seed(SITE)
    await play(indexer, answers, {CDN + "a.jpg": both, CDN + "b.jpg": [SITE + "two"]})
    assert (await indexer.progress()).fetched == 2 and not await indexer.row(CDN + "c.jpg")

    answers[SITE + "two"] = LINK + "<p class='a c'>"
    await play(indexer, answers, {CDN + "a.jpg": both, CDN + "c.jpg": [SITE + "two"]})
    answers[CDN + "main.css"] = "@import 'more.css'; .a{background:url(new.jpg)}"
    del answers[CDN + "more.css"]
    await play(indexer, answers, {CDN + "new.jpg": both})
    answers[SITE] += "<meta name=robots content=noimageindex>"
    await play(indexer, answers, {CDN + "new.jpg": [SITE + "two"]})
    del answers[SITE + "two"]
    await play(indexer, answers, {})


async def test_a_sheets_image_has_its_pages_licence_and_too_large_an_inline_one_is_noted(indexer):
    large = blob_png(1, 200).ljust(MAX_INLINE_BYTES + 1, b"\0")
    page = f"{LINK}<link rel=license href=/terms>"
    page += f"<img src=data:image/png;base64,{base64.b64encode(large).decode()}>"
    answers = {SITE: page, CDN + "old.css": "body{background:url(a.jpg)}"}
    await indexer.configure(**OFTEN)
    await indexer.seed(SITE)
    await play(indexer, answers, {CDN + "a.jpg": [SITE]})
    (listed,) = (await indexer.listed()).values()
    assert listed.licences == [SITE + "terms"]
    row = await indexer.row(inline_url(SITE, large))
    assert row.state == "skipped" and "750,000 bytes" in cause_of(row)


async def test_an_inline_image_leaves_with_its_page_and_comes_back_with_it(indexer):
    shown = f"<img src=data:image/png;base64,{base64.b64encode(blob_png(1, 200)).decode()}>"
    await indexer.configure(**OFTEN, max_revisit=0.05)
    await indexer.seed(SITE)
    for _ in range(2):
        await play(indexer, {SITE: shown}, {SITE + "#inline": [SITE]})
        assert not await indexer.store.find(INLINES, {}, limit=1)
        await play(indexer, {SITE: shown + "<meta name=robots content=noimageindex>"}, {})
