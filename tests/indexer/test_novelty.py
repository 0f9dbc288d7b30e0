import tracemalloc

from shapecrawl_indexer.urls.bloom_filter import GENERATION, Novelty


def words(start, count):
    return (("crawl", "a.example", str(number)) for number in range(start, start + count))


def test_it_remembers_a_generation_and_forgets_what_is_not_met_again():
    novelty, new = Novelty(), 0
    assert novelty.meet("menu")
    for start in range(0, 3 * GENERATION, GENERATION):
        new += sum(map(novelty.meet, words(start, GENERATION)))
        assert not novelty.meet("menu")
    assert new > 0.999 * 3 * GENERATION
    assert not any(map(novelty.meet, words(2 * GENERATION, 1000)))
    assert sum(map(novelty.meet, words(0, 1000))) > 980


def test_its_memory_does_not_grow():
    novelty = Novelty()
    tracemalloc.start()
    assert sum(map(novelty.meet, words(0, 20_000))) > 19_900
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 20_000
