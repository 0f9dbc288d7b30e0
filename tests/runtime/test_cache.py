from shapecrawl_runtime.cache import BoundedCache


def test_what_is_used_stays_and_the_rest_is_bounded():
    cache = BoundedCache(10)
    cache.put("used", 0)
    for number in range(100):
        cache.put(number, number)
        assert cache.get("used") == 0
    assert cache.get(99) == 99
    assert all(cache.get(number) is None for number in range(90))
