import ast
from pathlib import Path

import shapecrawl_indexer
from shapecrawl_indexer.urls import transitions
from shapecrawl_store.tables import UrlRow

PACKAGE = Path(shapecrawl_indexer.__file__).parent


def row(**fields):
    return UrlRow("id", "crawl", "http://a.test/", "a.test", 0, found_at=5, **fields)


def sets_a_state(node):
    if isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("replace", "UrlRow"):
        return any(keyword.arg in ("queue", "state") for keyword in node.keywords)
    stored = isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
    return stored and node.attr in ("queue", "state")


def test_only_the_state_machine_sets_a_state_or_a_queue():
    setters = {
        file.name
        for file in PACKAGE.rglob("*.py")
        if any(map(sets_a_state, ast.walk(ast.parse(file.read_text()))))
    }
    assert setters == {"transitions.py"}


def test_a_page_that_is_sent_ahead_has_a_queue_of_its_own_and_keeps_its_copy():
    new = transitions.sent_ahead(row(state="fetched", visits=1, queue="resting", etag="x"))
    assert (new.queue, new.state, new.etag) == ("ahead", "fetched", None)


def test_a_revisit_keeps_its_time_and_a_lost_task_its_place():
    woken = transitions.woken(row(state="fetched", visits=1, queue="resting", due=70, priority=-3))
    assert (woken.queue, woken.priority, woken.due) == ("revisits", 0, 70)
    back = transitions.enqueued(row(queue="leased", due=900, priority=-3))
    assert (back.queue, back.priority, back.due) == ("pages", -3, 5)


def test_an_unshown_url_stays_out_of_every_queue_until_it_is_shown_again():
    unshown = transitions.unshown(row(kind="image", queue="leased"))
    assert transitions.enqueued(unshown).queue == transitions.copy_discarded(unshown).queue == "none"
    assert transitions.shown_again(unshown, 600).queue == "images"
