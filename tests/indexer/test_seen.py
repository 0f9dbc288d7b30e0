import tracemalloc

from shapecrawl_indexer.urls.candidates import Candidate
from shapecrawl_indexer.urls.seen import Seen

URL = "https://example.org/"


def test_a_remembered_link_passes_again_only_if_it_is_better_or_a_seed():
    seen, first = Seen(), Candidate(URL, depth=2)
    fresh, standings = seen.sift("one", [first, first], adds_up=False)
    assert fresh == [first]
    assert not seen.has("one", URL, "page")  # Its write may yet fail.
    seen.remember(standings)

    again = [Candidate(URL, depth=1), Candidate(URL, depth=2, seed=True), Candidate(URL, "image", depth=2)]
    assert seen.sift("one", [first, Candidate(URL, depth=3), *again], adds_up=False)[0] == again
    assert seen.sift("other", [first], adds_up=False)[0] == [first]


def test_long_urls_take_no_more_memory():
    seen = Seen()
    tracemalloc.start()
    for number in range(2000):
        seen.remember(seen.sift("one", [Candidate(f"{URL}{number:04000}")], adds_up=False)[1])
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 2000 * 150
