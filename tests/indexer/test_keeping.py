"""What a site's bad hour, a block, a purge and a removal do to what was collected."""

import time

import pytest

from shapecrawl_control.progress import has_work
from shapecrawl_indexer.frontier import host_health
from shapecrawl_indexer.frontier.pace import _WIDEST_WINDOW
from shapecrawl_schemas import topics
from shapecrawl_schemas.crawls import Command
from shapecrawl_schemas.records import encode
from shapecrawl_store.interface import Change, scan
from shapecrawl_store.tables import HOSTS, IMAGES, LISTINGS, TABLES, URLS, HostRow
from tests.indexer.played_web import BARRED, CHALLENGE, OFTEN, Page, Picture, PlayedWeb, Redirect
from tests.indexer.workbench import sha

A, CDN = "http://a.test/", "http://cdn.test/"
ROOMS = [f"{A}room{n}" for n in range(8)]
ALL = {sha(room) for room in ROOMS}


def gallery():
    answers = {A: Page(links=tuple(ROOMS))}
    for room in ROOMS:
        answers |= {room: Page(images=(f"{room}.png",)), f"{room}.png": Picture(room)}
    return answers


async def finish_pass(web, crawl="default"):
    async def done():
        return not await has_work(web.indexer.store, crawl, time.time(), 1)

    await web.until(done)


async def crawled(indexer, answers, *seeds, **settings):
    web = PlayedWeb(indexer, answers)
    await indexer.configure(**settings)
    await indexer.seed(*(seeds or [A]))
    await finish_pass(web)
    return web


async def host(indexer, name="a.test"):
    return (await indexer.store.get(HOSTS, [name]))[name]


async def until_listed(web, hashes):
    async def listed():
        return set(await web.indexer.listed()) == hashes

    await web.until(listed)


async def order(indexer, action, subject, **fields):
    command = Command(action=action, subject=subject, at=time.time(), **fields)
    await indexer.publish(encode(topics.INDEX_COMMANDS, subject, command))


TROUBLES = {
    "a notice": lambda url: Page(),
    "a notice marked noindex": lambda url: Page(refusal="noindex"),
    "a notice with a picture": lambda url: (
        Picture("cone") if url.endswith("png") else Page((A + "cone.png",))
    ),
    "404": lambda url: 404,
    "a permanent redirect": lambda url: Page() if url == A + "sorry" else Redirect(A + "sorry", 301),
    "only images are missing": lambda url: 404 if url.endswith("png") else None,
    "half of the pages are missing": lambda url: 404 if url in ROOMS[::2] else None,
}


@pytest.mark.parametrize(
    ("indexer", "trouble"),
    [*(("sqlite", one) for one in TROUBLES), ("mongo", "a notice")],
    indirect=["indexer"],
)
async def test_an_ailing_host_loses_nothing_and_recovers(indexer, trouble, monkeypatch):
    monkeypatch.setattr(host_health, "_LONGEST_AILING_HOLD", 0.05)
    web = await crawled(indexer, gallery())
    await indexer.published(topics.IMAGES_INDEXED)
    web.instead = TROUBLES[trouble]
    await indexer.configure(**OFTEN)
    await web.times(3, ROOMS[0], ROOMS[0] + ".png")
    assert set(await indexer.listed()) >= ALL and (await host(indexer)).ailing_since
    web.instead = None

    async def recovered():
        return not (await host(indexer)).answers

    await web.until(recovered)
    await until_listed(web, ALL)
    tombstones = {one.key.decode() for one in await indexer.published(topics.IMAGES_INDEXED) if not one.value}
    assert not tombstones & ALL and not (await host(indexer)).ailing_since


@pytest.mark.parametrize(("ailing_for", "wait"), [(0, 30), (800, 100), (86_400, 600)])
def test_an_ailing_host_is_left_alone_the_longer_the_longer_it_ails(ailing_for, wait):
    ailing = HostRow("a.test", 0, ailing_since=1000)
    held = host_health.backed_off(ailing, 1000 + ailing_for, first_wait=30)
    assert (held.held_until, held.held_for) == (1000 + ailing_for + wait, "ailing")


async def test_one_bad_answer_calls_witnesses_that_were_not_due_for_weeks(indexer):
    web = await crawled(indexer, gallery(), **OFTEN)
    await web.times(2, *web.answers)
    await indexer.configure(state="paused", **OFTEN)
    await web.step()
    async for rows in scan(indexer.store, URLS):
        later = {"queue": "resting", "due": time.time() + 1e6}
        others = [row for row in rows if row.url != ROOMS[0]]
        await indexer.store.update(
            URLS, [Change(row.id, {**later, "visit": row.visit + 1}) for row in others]
        )
    web.instead, asked = lambda url: 404, web.asked.copy()
    await indexer.configure(**OFTEN)
    await web.times(3, ROOMS[0])
    assert set(await indexer.listed()) == ALL and len(web.asked - asked) > 1


async def test_an_ailing_host_is_given_up_in_the_end(indexer):
    await indexer.restart(give_up_hours=0.5 / 3600)
    web = await crawled(indexer, gallery(), **OFTEN)
    web.instead = lambda url: 404
    await until_listed(web, set())
    assert await web.files() == ALL


@pytest.mark.parametrize("answer", [404, Page(), Redirect(A, 301)], ids=repr)
async def test_one_page_of_a_healthy_site_leaves_with_its_images_and_comes_back(indexer, answer):
    web = await crawled(indexer, gallery(), **OFTEN)
    picture = ROOMS[0] + ".png"
    web.instead = {ROOMS[0]: answer}.get
    await until_listed(web, ALL - {sha(ROOMS[0])})
    assert await web.files() == ALL and (await indexer.progress()).images == len(ALL) - 1
    await web.times(2, A)
    asked = web.asked[picture]
    await web.times(4, A)
    assert web.asked[picture] == asked, "no page shows it, so it is not revisited"
    web.instead = {picture: 500}.get
    await until_listed(web, ALL)
    assert (await indexer.progress()).images == len(ALL)


async def test_a_release_that_renames_every_image_is_no_ailment(indexer):
    web = await crawled(indexer, gallery(), **OFTEN)
    for room in ROOMS:
        web.answers |= {room: Page((f"{room}.png?v=2",)), f"{room}.png?v=2": Picture(room + " anew")}
    await until_listed(web, {sha(room + " anew") for room in ROOMS})
    assert not (await host(indexer)).ailing_since


async def test_the_file_goes_when_its_grace_is_over_and_is_fetched_anew_if_shown_again(indexer):
    await indexer.restart(grace_hours=0)
    web = await crawled(indexer, gallery(), **OFTEN)
    web.instead = {ROOMS[0]: 410}.get
    await until_listed(web, ALL - {sha(ROOMS[0])})
    assert await web.files() == ALL - {sha(ROOMS[0])}
    web.instead = None
    await until_listed(web, ALL)
    assert await web.files() == ALL


@pytest.mark.parametrize("refusal", ["noindex", "noimageindex", BARRED])
async def test_an_opt_out_acts_at_once_and_has_no_grace(indexer, refusal):
    web = await crawled(indexer, gallery())
    web.instead = lambda url: BARRED if refusal == BARRED else Page((url + ".png",), refusal=refusal)
    await indexer.configure(**OFTEN, exclude=[".png"])
    await web.times(1, *ROOMS)
    assert await indexer.listed() == {} and await web.files() == set()


@pytest.mark.parametrize("answer", [403, CHALLENGE])
async def test_a_block_stops_the_asking_and_a_new_start_fetches_the_rest(indexer, answer):
    """The tasks of one window are out by then. It is the fetcher that hands those back unasked."""
    rooms = tuple(f"{A}{n}" for n in range(2 * _WIDEST_WINDOW))
    web = PlayedWeb(indexer, {A: Page(links=rooms)} | dict.fromkeys(rooms, Page()))
    web.instead = lambda url: answer if url != A else None
    await indexer.configure()
    await indexer.seed(A)
    await finish_pass(web)
    blocked = await host(indexer)
    assert web.asked.total() < 1.5 * _WIDEST_WINDOW and blocked.denied_since and blocked.held_for == "denied"
    web.instead = None
    await indexer.configure(started_at=time.time())
    await finish_pass(web)
    assert (await indexer.progress()).fetched == 1 + len(rooms) and not (await host(indexer)).denied_since


async def test_scattered_403s_are_no_block_and_are_not_asked_for_again(indexer):
    rooms = tuple(f"{A}{n}" for n in range(60))
    answers = {A: Page(links=rooms)} | dict.fromkeys(rooms, Page()) | dict.fromkeys(rooms[::3], 403)
    web = await crawled(indexer, answers)
    await indexer.configure(started_at=time.time())
    await finish_pass(web)
    assert set(web.asked.values()) == {1} and (await indexer.progress()).fetched == 41


async def test_a_seed_that_is_only_a_login_page_fails(indexer):
    await crawled(indexer, {A: Redirect(A + "login"), A + "login": Page(links=(A + "help",), login=True)})
    assert (await indexer.progress()).counts["page:failed:login"] == 1
    assert await indexer.row(A + "help") is None


async def test_no_cut_list_decides_what_is_listed_or_where_it_was_seen(indexer):
    sites = [f"http://site{n}.test/" for n in range(70)]
    releases = tuple(f"{CDN}logo.png?v={n}" for n in range(70))
    answers = dict.fromkeys(sites, Page(releases[-1:])) | dict.fromkeys(releases, Picture("logo"))
    answers |= {sites[0]: Page(releases), sites[1]: Page(releases[-1:], licence="http://licence.test/")}
    web = await crawled(indexer, answers, *sites)
    (seen,) = (await indexer.listed()).values()
    assert len(seen.hosts) == 71 and len(seen.pages) == len(seen.urls) == 50
    assert set(seen.licensing) == {"", "http://licence.test/"}
    assert seen.licensing["http://licence.test/"] == sites[1]
    web.answers[sites[0]] = Page(releases[-1:])
    await indexer.configure(**OFTEN, exclude=[".png"])
    await web.times(2, sites[0])
    assert (await indexer.listed())[sha("logo")].urls == [releases[-1]]
    assert (await indexer.progress()).images == 1


async def test_a_purge_leaves_no_file_address_or_word_on_other_hosts_either(indexer):
    other = "http://b.test/"
    shown = (A + "own.png", CDN + "a.png", A + "moved", A + "cut.png", CDN + "both.png", A + "dropped.png")
    answers = {
        A: Page(shown, links=("http://elsewhere.test/",)),
        other: Page((CDN + "both.png",)),
        A + "moved": Redirect(CDN + "b.png"),
        A + "cut.png": Picture("cut", damaged=True),
    }
    answers |= {url: Picture(url) for url in (*shown, CDN + "b.png") if url not in answers}
    web = await crawled(indexer, answers, A, other, **OFTEN)
    web.answers[A + "dropped.png"] = 410
    await web.times(1, A + "dropped.png")
    await order(indexer, "purge", "a.test")
    assert set(await indexer.listed()) == await web.files() == {sha(CDN + "both.png")}
    for table in TABLES:
        async for rows in scan(indexer.store, table):
            assert A not in repr(rows) and CDN + "a.png" not in repr(rows), table.name
    await web.times(2, other)
    asked = web.asked.copy()
    await web.times(3, other)
    assert set(web.asked - asked) <= {other, CDN + "both.png"}


async def test_a_damaged_images_file_goes_with_its_result(indexer):
    web = await crawled(indexer, {A: Page((A + "cut.png",)), A + "cut.png": Picture("cut", damaged=True)})
    assert await indexer.listed() == {} and await web.files() == set()


async def test_a_removed_image_stays_out_at_any_url_until_it_is_let_in_again(indexer):
    web = await crawled(indexer, gallery(), **OFTEN)
    gone = sha(ROOMS[0])
    await order(indexer, "purge", gone, image=True)
    assert set(await indexer.listed()) == await web.files() == ALL - {gone}
    web.answers |= {A: Page((CDN + "copy.png",), tuple(ROOMS)), CDN + "copy.png": Picture(ROOMS[0])}
    await web.times(2, ROOMS[0] + ".png", CDN + "copy.png")
    assert set(await indexer.listed()) == await web.files() == ALL - {gone}
    assert (await indexer.row(CDN + "copy.png")).reason == "removed"
    await order(indexer, "unblock", gone, image=True)
    await until_listed(web, ALL)
    assert (await indexer.store.get(LISTINGS, [gone]))[gone].discard_at == 0 and gone in await web.files()


async def test_meeting_an_image_again_does_not_move_when_it_was_first_seen(indexer):
    answers = {A: Page(images=(A + "a.png",)), A + "a.png": Picture("owl")}
    web = await crawled(indexer, answers)
    [before] = (await indexer.store.get(IMAGES, [sha("owl")])).values()
    answers |= {A + "b": Page(images=(A + "b.png",)), A + "b.png": Picture("owl")}
    await indexer.seed(A + "b")

    async def stored_again():
        return (await indexer.store.get(IMAGES, [before.id]))[before.id].stored_at > before.stored_at

    await web.until(stored_again)
    assert (await indexer.store.get(IMAGES, [before.id]))[before.id].first_seen == before.stored_at
