"""Image URLs go out as their pages last wrote them."""

import base64
import hashlib

import pytest

from shapecrawl_indexer.urls.signatures import signed_anew
from shapecrawl_schemas.pages import PageImage
from tests.indexer.played_web import OFTEN, Page, Picture, Redirect
from tests.indexer.test_fallbacks import HOME, crawl, on_sqlite, until_listed
from tests.indexer.workbench import image, page, sha, status


def url_of(form, picture, epoch):
    digest, name = (hashlib.md5(text.encode()) for text in (f"{picture} {epoch}", str(picture)))
    expiry = 1_900_000_000 + epoch
    return "http://cdn.test/" + form.format(
        n=picture,
        name=name.hexdigest(),
        hex=digest.hexdigest(),
        b64=base64.urlsafe_b64encode(digest.digest()).decode().rstrip("="),
        time=expiry,
        hextime=f"{expiry:X}",
        epoch=epoch,
    )


@pytest.mark.parametrize("count", [1, 5])
@pytest.mark.parametrize(
    "form",
    [
        "{n}.jpg?Expires={time}&Signature={b64}&Key-Pair-Id=K2",
        "{name}?X-Amz-Date=20260101T00000{epoch}Z&X-Amz-Expires=300&X-Amz-Signature={hex}",
        "{n}.jpg?se=2026-01-01T00%3A0{epoch}%3A00Z&sp=r&sig={b64}",
        "{n}.jpg?w=600&oh=00_{b64}&oe={hextime}",
        "{n}.jpg?hdnts=exp={time}~acl=/*~hmac={hex}",
        "{n}.jpg?k={hex}",
        "get?id={n}&st={b64}&e={time}",
        "get?id={name}&token={epoch}",
        "{hex}/{time}/{n}.jpg",
    ],
)
def test_a_new_signature_of_any_form_is_told(form, count):
    before, now = ([url_of(form, n, epoch) for n in range(count)] for epoch in (0, 1))
    assert signed_anew(before, now[::-1]) == dict(zip(now, before, strict=True))


@pytest.mark.parametrize(
    "form",
    [
        "{hex}.jpg",
        "uploads/{hex}/photo.jpg",
        "{time}/cover.jpg",
        "a.jpg?v={hex}",
        "thumb.jpg?id={hex}",
        "get?p={hex}",
        "get?p={hex}&sig={b64}&e={time}",
        "resize?u=photos%2F{hex}.jpg&sig={b64}",
        "{epoch}.jpg?sig={hex}",
    ],
)
def test_another_picture_is_not_taken_for_a_new_signature(form):
    assert signed_anew([url_of(form, 0, 0)], [url_of(form, 0, 1)]) == {}


def test_a_gallery_that_moves_on_keeps_its_pictures_apart():
    form = "show.jpg?p={name}&s={hex}"
    before, now = [url_of(form, n, 0) for n in (0, 1, 2)], [url_of(form, n, 1) for n in (1, 2, 3)]
    assert signed_anew(before, now) == {now[0]: before[1], now[1]: before[2]}


class SigningSite:
    FORM = "{n}.jpg?st={b64}&e={time}"

    def __init__(self, expired):
        self.epoch, self.expired, self.pictures = 0, expired, {0: "owl", 1: "fox"}

    def url(self, picture):
        return url_of(self.FORM, picture, self.epoch)

    def __call__(self, url):
        if url == HOME:
            return Page((self.url(0), (self.url("missing"), self.url(1))))
        return {self.url(n): Picture(name) for n, name in self.pictures.items()}.get(url, self.expired)


@on_sqlite
async def test_a_new_signature_is_no_reason_to_fetch_a_picture_again(indexer):
    site, first = SigningSite(404), SigningSite(404)
    web = await crawl(indexer, {}, **OFTEN)
    web.instead = site
    before = await until_listed(web, "owl", "fox")
    web.unanswered = {first.url(0), first.url(1)}  # Their own revisits.
    for epoch in (1, 2):
        site.epoch = epoch
        await web.times(2, HOME)
        rows = [await indexer.row(first.url(n)) for n in (0, 1)]
        assert [(row.written, row.ahead) for row in rows] == [(site.url(n), False) for n in (0, 1)]
        assert not (await indexer.row(HOME)).missing
    assert len(web.asked) == 4
    assert await indexer.listed() == before


@on_sqlite
@pytest.mark.parametrize("expired", [403, 404, 410, Picture("this link has expired")])
async def test_a_picture_outlasts_its_signature_but_not_its_removal(indexer, expired):
    await indexer.restart(give_up_hours=0.2 / 3600)
    site = SigningSite(404)
    owl = site.url(0)
    web = await crawl(indexer, {}, **OFTEN)
    web.instead = site
    await until_listed(web, "owl", "fox")
    # The page's task goes unanswered, as if its next visit were days away.
    web.unanswered, site.epoch = {HOME}, 1
    web.instead = lambda url: expired if url == owl else site(url)
    for _ in range(4):
        await web.times(1, owl)
        assert {sha("owl"), sha("fox")} == (await indexer.listed()).keys()
    web.unanswered = set()

    async def mended():
        assert {sha("owl"), sha("fox")} == (await indexer.listed()).keys()
        return not (await indexer.row(owl)).reason

    await web.until(mended)
    del site.pictures[0]
    await until_listed(web, "fox")


@on_sqlite
async def test_a_signature_that_comes_while_the_old_one_is_being_tried_is_used(indexer):
    old, new = (url_of(SigningSite.FORM, 0, epoch) for epoch in (0, 1))
    await crawl(indexer, {}, **OFTEN)
    shown = page(await indexer.task()).model_copy(update={"images": [PageImage(url=old)]})
    await indexer.send(shown)
    tasks = await indexer.tasks(2)
    await indexer.send(page(tasks[HOME]).model_copy(update={"images": [PageImage(url=new)]}))
    await indexer.send(status(tasks[old], "failed", reason="forbidden", fetch=shown.fetch))
    again = (await indexer.tasks(2))[old]
    assert again.written == new
    await indexer.send(image(again, "owl"))
    assert (await indexer.listed()).keys() == {sha("owl")}


@on_sqlite
async def test_a_notice_in_answer_to_an_outdated_task_confirms_nothing(indexer):
    old, new = (url_of(SigningSite.FORM, 0, epoch) for epoch in (0, 1))
    await crawl(indexer, {}, **OFTEN)
    await indexer.send(page(await indexer.task(), images=[old]))
    tasks = await indexer.tasks(2)
    await indexer.send(image(tasks[old], "owl"))
    await indexer.send(image(await indexer.task(), "expired"))
    outdated = await indexer.task()
    signed = page(tasks[HOME], images=[old])
    signed.images[0].url = new
    await indexer.send(signed)
    await indexer.send(image(outdated, "expired"))
    assert (await indexer.listed()).keys() == {sha("owl")}


@on_sqlite
async def test_spellings_are_kept_through_redirects_unless_the_server_insists_on_its_own(indexer):
    moved, tidied = "http://a.test/moved.png", "http://a.test/tidied.png"
    written = {url: f"{url}?utm_source=a" for url in (moved, tidied)}
    answers = {
        HOME: Page(tuple(PageImage(url=url, written={url: written[url]}) for url in written)),
        written[moved]: Redirect("http://cdn.test/%7Ea.png?crop=1%2c1"),
        "http://cdn.test/%7Ea.png?crop=1%2c1": Picture("moved"),
        written[tidied]: Redirect(tidied),
        tidied: Picture("tidied"),
    }
    await until_listed(await crawl(indexer, answers), "moved", "tidied")
