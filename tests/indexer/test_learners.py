"""What `context-graph`, `infospiders` and `forum` learn, and that it can be saved and shared."""

import json
import random
from itertools import pairwise

import pytest

from benchmarks.crawling.forum_web import Board
from benchmarks.crawling.forums import needed, simulated
from shapecrawl_indexer.strategies import Lead, Page, context_graph, forum, infospiders, site_memory
from shapecrawl_indexer.strategies.context_graph import ContextGraph
from shapecrawl_indexer.strategies.forum import Forum
from shapecrawl_indexer.strategies.infospiders import InfoSpiders
from shapecrawl_indexer.strategies.site_memory import Patterns

A = "http://a.example/"


def visit(learner, lead, text="", anchors=None, images=0, relevance=0):
    """As the indexer does it. Returns the links' leads."""
    page = Page(lead, relevance, [1] * images, len(anchors or ()), "", text, anchors or {})
    onward = [
        Lead(url, anchor, lead.url, inherited=learner.bequest(page, url))
        for url, anchor in page.anchors.items()
    ]
    learner.learn(page, onward)
    return onward


def restarted(learner):
    heir = type(learner)()
    for _ in range(2):
        heir.merge(learner.save())
    return heir


def prose(seed, length=80):
    chance = random.Random(seed)
    return " ".join("".join(chance.choices("bdklmaeiou", k=7)) for _ in range(length))


def test_context_graph_ranks_pages_by_their_hops_to_a_target_even_across_indexers():
    ours, theirs, way = ContextGraph(), ContextGraph(), ["gate", "yard", "hall", "room"]
    for n in range(30):
        lead = Lead(f"{A}gate{n}")
        for word, ahead in pairwise(way):
            [lead] = visit(ours, lead, word, {f"{A}{ahead}{n}": ""})
        visit(ours, Lead(f"{A}dull{n}"), "dull")
        visit(theirs, lead, "room", images=3)
        ours.merge(theirs.save())
        theirs.merge(ours.save())
    for learner in (ours, restarted(ours)):
        links = [
            visit(learner, Lead(A + word), word, {f"{A}{word}/on": ""})[0] for word in ["dull", *way[:3]]
        ]
        dull, gate, yard, hall = map(learner.priority, links)
        assert dull < gate < yard < hall


def agents(spiders):
    return {name: keywords for name, _, _, keywords in json.loads(spiders.save())}


def test_an_agent_learns_which_words_stand_near_good_links():
    spiders, text = InfoSpiders(), "pier pier left {0} a{1} {0} b{1} {0} c{1} {0} right bog bog"

    def links(learner, lead, n):
        anchors = {f"{A}{n}/{word}": word for word in ("left", "ax", "bx", "cx", "right")}
        return visit(learner, lead, text.format("sand", "x"), anchors)

    lead = Lead(A)
    for n in range(60):
        good, lead, _, _, bad = links(spiders, lead, n)
        visit(spiders, good, images=5)
        visit(spiders, bad)
    for learner in (spiders, restarted(spiders)):
        good, *_, bad = links(learner, lead, "last")
        assert good.inherited > bad.inherited + 0.05


def test_agents_split_with_mutation_and_starve_and_the_dead_stay_dead():
    spiders, lead = InfoSpiders(), Lead(A)
    for n in range(200):
        lead, _ = visit(spiders, lead, prose(n), {f"{A}{n}/{m}": "" for m in (0, 1)}, relevance=1)
    assert len({tuple(keywords) for keywords in agents(spiders).values()}) == infospiders.MOST_AGENTS
    assert agents(restarted(spiders)) == agents(spiders)
    *barren, left = visit(spiders, lead, "", {f"{A}barren/{m}": "" for m in range(40)})
    saved, before = spiders.save(), spiders.priority(left)
    while len(agents(spiders)) == infospiders.MOST_AGENTS:
        visit(spiders, barren.pop())
    spiders.merge(saved)
    assert len(agents(spiders)) == infospiders.MOST_AGENTS - 1 and spiders.priority(left) < before - 0.5


def test_patterns_keep_a_sites_own_words_and_drop_its_names():
    patterns = Patterns()
    for name in prose(1, 30).split():
        for path in (f"u/{name}", f"x.php?do=print;who={name}"):
            patterns.of(A + path, note=True)
    paths = ["u/ann/posts", "x.php?do=reply;who=ann", "x.php?do=print;who=ann", "t/owls-at-dusk/12?page=3"]
    expected = ["u/*/posts", "x.php?do=reply;who=ann", "x.php?do=print;who=*", "t/*/0?page=0"]
    assert [patterns.of(A + path).removeprefix("a.example/") for path in paths] == expected


def test_forum_is_not_misled_by_the_words_in_urls():
    board = Board("misleading", seed=5, threads=40)
    requests = simulated(board)("forum")
    assert {*board.thread_pages()} <= {*requests}
    assert needed(board, requests) < 2 * len(board.thread_pages()) and len(requests) < len(board) / 2


def taught(*, next_pages, photo_every=0):
    """Items, and copies of them, of which the second half are fetched after a restart."""
    learner, copies = Forum(), []
    for n in range(30):
        anchors = {f"{A}copy/{n}": "Copy", f"{A}item/{n}/2": "2"}
        copy, turn = visit(learner, Lead(f"{A}item/{n}", f"Title of item{n}", A), prose(n), anchors)
        copies.append(copy)
        if next_pages:
            visit(learner, turn, prose(-n - 1))
    for n, copy in enumerate(copies[:20]):
        learner = restarted(learner) if n == 10 else learner
        visit(learner, copy, prose(n), images=bool(photo_every) and n % photo_every == 0)
    return learner, copies[-1]


def test_forum_passes_over_copies_also_after_a_restart_but_not_what_a_sitemap_lists():
    learner, copy = taught(next_pages=True)
    assert "a.example/copy/0" in restarted(learner).passes_over(copy)
    for lead in (
        Lead(copy.url, listed=0.5),
        Lead(A + "item/99/2", "2"),
        Lead("http://b.example/copy/1", "Copy"),
    ):
        assert not learner.passes_over(lead)


@pytest.mark.parametrize("site", [{"next_pages": False}, {"next_pages": True, "photo_every": 10}])
def test_forum_passes_over_nothing_on_a_site_that_is_no_board_nor_pages_that_give_pictures(site):
    learner, copy = taught(**site)
    assert not learner.passes_over(copy)


@pytest.mark.parametrize("kind", [ContextGraph, InfoSpiders, Forum])
def test_what_is_saved_stops_growing_and_bears_any_text(kind, monkeypatch):
    monkeypatch.setattr(context_graph, "MOST_WORDS", 100)
    monkeypatch.setattr(context_graph, "_MOST_REPORTS", 20)
    monkeypatch.setattr(forum, "MOST_TALLIES", 50)
    monkeypatch.setattr(site_memory, "MOST_PLACES", 50)
    monkeypatch.setattr(site_memory, "MOST_PHRASES", 200)
    learner, sizes = kind(), []
    for n in range(400):
        site = f"http://h{n}.example/"
        anchors = {f"{site}\ud800/{m}": "猫\ud800" for m in range(3)}
        lead = Lead(site + "x" * 999, source=f"{site}from")
        for link in visit(learner, lead, prose(n, 40) + " 猫\ud800", anchors, images=1, relevance=1):
            assert 0 <= learner.priority(link) < 3
        sizes.append(len(restarted(learner).save()) if n % 10 == 0 else 0)
    assert max(sizes[200:]) < 1.2 * max(sizes[:200])
