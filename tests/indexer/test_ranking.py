import asyncio
import tempfile
import time
import tracemalloc

import networkx
import numpy as np
import pytest

from shapecrawl_control.client import ControlClient
from shapecrawl_control.reports.ranking import ranking_document
from shapecrawl_indexer.jobs import rank as rank_job
from shapecrawl_indexer.jobs.link_graph import FILES, append, rank_graph
from shapecrawl_indexer.jobs.pagerank import WITHIN_SITE, Links, analyse
from shapecrawl_schemas.crawls import Command
from shapecrawl_schemas.errors import ShapecrawlError
from tests.indexer.workbench import image, page, status, until
from tests.runtime.jobs import outgrow_memory_when_told


@pytest.mark.parametrize("seed", range(3))
def test_ranks_agree_with_networkx(seed):
    graph = networkx.DiGraph(networkx.scale_free_graph(300, seed=seed))
    graph.remove_edges_from(list(networkx.selfloop_edges(graph)))
    sites = np.random.default_rng(seed).integers(3, size=300)
    for source, target, link in graph.edges(data=True):
        link["weight"] = WITHIN_SITE if sites[source] == sites[target] else 1
    halves = [half.T for half in np.array_split(np.array(graph.edges), 2)]
    ranks = analyse(lambda: [Links(*ends, sites[ends[0]] == sites[ends[1]]) for ends in halves], 300)
    expected = networkx.pagerank(graph, tol=1e-13, max_iter=1000), *networkx.hits(graph, tol=1e-13)
    for ours, theirs in zip(ranks[:3], expected, strict=True):
        assert ours == pytest.approx([theirs[node] for node in range(300)], abs=1e-8)
    by_rank = ranks.importance[np.argsort(ranks.pagerank)]
    assert by_rank.mean() == pytest.approx(1) and 0.25 < by_rank[0] < 1 < by_rank[-1] < 4
    assert (np.diff(by_rank) > -1e-12).all()


def test_pages_without_links_are_equal():
    assert np.array(analyse(list, 2)) == pytest.approx(np.array([[0.5] * 2, [0] * 2, [0] * 2, [1] * 2]))
    assert analyse(list, 0).pagerank.size == 0


def rank(indexer):
    return ControlClient(indexer.bus, indexer.store).apply(
        Command(action="rank", subject="default", at=time.time())
    )


async def test_stored_links_are_ranked_through_redirects_and_images_take_after_pages(indexer):
    home, near, far, old = "http://a.test/", "http://www.a.test/", "http://b.test/", "http://b.test/old"
    await indexer.configure()
    await indexer.seed(home, near, far, old)
    tasks = await indexer.tasks(4)
    await indexer.send(
        page(tasks[home], [home, near, old, "http://unfetched.test/"], [home + "both"]),
        page(tasks[near], images=[home + "moved"]),
        page(tasks[far], images=[home + "both"]),
        status(tasks[old], "redirected", location=far),
    )
    tasks = await indexer.tasks(2)
    await indexer.send(
        image(tasks[home + "both"], "both"),
        status(tasks[home + "moved"], "redirected", location=home + "new"),
    )
    await indexer.send(image(await indexer.task(), "new"))
    await rank(indexer)

    # Each page gets the same by jumps. Of the 0.85 that home hands on, its own site gets one part in six.
    rows = [await indexer.row(url) for url in (home, near, far)]
    assert [row.pagerank * 3.85 for row in rows] == pytest.approx([1, 1 + 0.85 / 6, 1 + 0.85 * 5 / 6])
    assert [row.authority for row in rows] == pytest.approx([0, 1 / 6, 5 / 6])
    images = [(await indexer.row(home + path)).importance for path in ("new", "both")]
    assert images == [rows[1].importance, rows[2].importance] and images[0] < 1 < images[1]
    document = await ranking_document(indexer.store, "default", 2)
    assert (document["pages"], document["links"]) == (3, 2)
    assert [[one["url"] for one in document[name]] for name in ("top_pages", "hubs")] == [[far, near], [home]]


async def test_the_crawl_goes_on_during_a_ranking_and_after_one_that_outgrew_its_memory(
    indexer, monkeypatch, tmp_path
):
    await indexer.restart(rank_memory=128)
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    monkeypatch.setattr(rank_job, "rank_graph", outgrow_memory_when_told)
    await indexer.configure()
    asked = asyncio.create_task(rank(indexer))
    await until(lambda: any(scratch.iterdir()))
    await indexer.seed("http://a.test/")
    await indexer.send(page(await indexer.task()))
    assert not asked.done()
    (next(scratch.iterdir()) / "go").touch()
    await asked
    with pytest.raises(ShapecrawlError, match=r"ranked: it needed more than 128 MiB .*_RANK_MEMORY"):
        await ranking_document(indexer.store, "default", 1)
    monkeypatch.setattr(rank_job, "rank_graph", rank_graph)
    await rank(indexer)
    assert (await ranking_document(indexer.store, "default", 1))["pages"] == 1
    assert not any(scratch.iterdir())


def test_the_memory_of_a_ranking_does_not_grow_with_the_links(tmp_path):
    def peak(links_a_page):
        (folder := tmp_path / str(links_a_page)).mkdir()
        append(folder, "pages", [(key, key % 7, f"{key:024}") for key in range(2000)])
        for start in range(0, 2000, 20):
            links = np.empty(20 * links_a_page, FILES["links"])
            links["page"] = np.arange(start, start + 20).repeat(links_a_page)
            links["target"] = np.random.default_rng(start).integers(2000, size=len(links))
            append(folder, "links", links)
        tracemalloc.start()
        try:
            return rank_graph(folder, 5)[1], tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(1)  # NumPy imports some of its parts late.
    (few, less), (many, more) = peak(80), peak(800)
    assert many > 8 * few and more < 1.2 * less
