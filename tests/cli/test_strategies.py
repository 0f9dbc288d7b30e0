"""--strategy, with a package that adds its own."""

import pytest

from benchmarks.crawling.forum_web import Board
from benchmarks.crawling.forums import served
from tests.support.deployment import Deployment

PLUG_IN = """
from shapecrawl_indexer.strategies import Strategy

class Longest(Strategy):
    def priority(self, lead):
        if lead.text == "raises":
            raise KeyError("oh")
        return float("nan") if lead.text == "not a number" else len(lead.text)
"""


@pytest.fixture
def command(tmp_path):
    (record := tmp_path / "packages/longest-1.0.dist-info").mkdir(parents=True)
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: longest\nVersion: 1.0\n")
    (record / "entry_points.txt").write_text(
        "[shapecrawl.strategies]\nlongest-anchor = longest:Longest\nbroken = longest:Missing\n"
    )
    (record.parent / "longest.py").write_text(PLUG_IN)
    return Deployment(tmp_path, {"PYTHONPATH": str(record.parent)})


def test_a_plug_in_orders_the_crawl_and_its_faults_cost_only_their_scores(command, web):
    anchors = ["raises", "a", "not a number", "abc", "ab"]
    index = "".join(f"<a href=/{n}>{anchor}</a>" for n, anchor in enumerate(anchors))
    site = web.site({"/": index, **{f"/{n}": "<p>A page" for n in range(5)}})
    options = ["--strategy", "Longest_Anchor", "--focus", 1, "--delay", 0, "--no-sitemaps"]
    done = command.run("crawl", site.url(), *options)
    assert site.paths() == ["/robots.txt", "/", "/3", "/4", "/1", "/0", "/2"]
    assert done.stderr.count("a strategy failed") == 1


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("sharks", "importance, learned, context-graph, infospiders, forum, broken, longest-anchor."),
        ("broken", "broken cannot be loaded: AttributeError"),
    ],
)
def test_a_strategy_that_cannot_be_had_is_refused_before_any_request(command, web, name, cause):
    site = web.site({"/": "<p>A page"})
    done = command.run("crawl", site.url(), "--strategy", name, check=False)
    assert done.returncode and cause in " ".join(done.stderr.split())
    assert "Traceback" not in done.stderr and not site.log


def test_a_topic_is_found_four_plain_links_deep_and_why_explains_where_the_detour_ended(command, web):
    site = web.site(
        {f"/{n}": f"<p>{'Owls' if n == 4 else 'Dull'} <a href=/{n + 1}>on</a>" for n in range(20)}
    )
    done = command.run("crawl", site.url("/0"), "--topic", "owl", "--delay", 0, "--no-sitemaps")
    assert site.paths()[1:] == [f"/{n}" for n in range(11)]
    assert "1 long_detour" in done.stderr
    assert "--max-detour" in command.run("why", site.url("/11")).stdout


def test_forum_takes_a_boards_threads_and_says_what_it_passed_over(command, web):
    board = Board("paths", seed=5, threads=30)
    site = web.site({"/*": served(board)})
    done = command.run("crawl", site.url(), "--strategy", "forum", "--delay", 0, "--no-images")
    assert {*board.thread_pages()} <= {*site.paths()} and len(site.log) < len(board) / 2
    assert " passed_over" in done.stderr
    quotes = (f"/posts/{n}/quote" for n in range(1, 100))
    told = command.run("why", site.url(next(path for path in quotes if path not in site.paths()))).stdout
    assert "/posts/0/quote" in told and "had nothing new" in " ".join(told.split())
