"""The decisions that do no I/O."""

import gzip
import re
import zlib
from ast import literal_eval
from collections import Counter
from ipaddress import ip_network

import brotli
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shapecrawl_fetcher.http.decompression import inflater_for
from shapecrawl_fetcher.http.responses import LONGEST_RETRY_AFTER, Head
from shapecrawl_fetcher.politeness.bandwidth import TokenBucket
from shapecrawl_fetcher.politeness.pacing import LONGEST_DOUBLING, Pacing
from shapecrawl_fetcher.politeness.robots import MAX_BYTES, Robots, RobotsCache
from shapecrawl_fetcher.politeness.x_robots_tag import directives_of
from shapecrawl_web.address_filter import refusal


@pytest.mark.parametrize(
    ("body", "allowed"),
    [
        (b"\xef\xbb\xbfUser-agent: *\r\nDisallow: /a", False),
        (b"User-agent: ShapeCrawl/1.0\rDisallow: /a # why", False),
        (b"User-agent: shape\nUser-agent: shapecrawler\nDisallow: /", True),
        (b"User-agent: *\nDisallow: /\nUser-agent: shapecrawl\nDisallow:", True),
        (b"User-agent: shapecrawl\nDisallow: /b\nUser-agent: shapecrawl\nDisallow: /*%C3%A9$", False),
        ("User-agent: *\nDisallow: /aé".encode(), False),
        ("User-agent: *\nDisallow: /\u2028b".encode(), True),
        (b"useragent *\ndissallow /a", False),
        (b"Disallow: /", True),
        (b"User-agent: *\nDisallow: /\n".ljust(MAX_BYTES - 9, b"#") + b"\nAllow: /a-longer-path", False),
    ],
    ids=range(10),
)
def test_robots_rules(body, allowed):
    assert Robots(body).allows("http://site.test/a%C3%A9") is allowed


@pytest.mark.parametrize(
    ("body", "seconds"),
    [
        (b"User-agent: *\nCrawl-delay: 1,5s", 1.5),
        (b"User-agent: *\nCrawl-delay: 2\nUser-agent: other\nCrawl-delay: 60", 2),
        (b"User-agent: *\nCrawl-delay: 9\nAllow: /\nUser-agent: shapecrawl\nCrawl-delay: 1", 1),
        (b"User-agent: *\nCrawl-delay: -1\nCrawl-delay: nan", 0),
        (b"User-agent: *\nCrawl-delay: 1e3", 1000),
        (b"User-agent: *\nCrawl-delay: 172800", 172_800),
    ],
)
def test_crawl_delay(body, seconds):
    assert Robots(body).crawl_delay == seconds


def test_the_standard_robots_cases(test_data):
    field = re.compile(r'(\w+):\s*((?:"(?:[^"\\]|\\.)*"\s*)+|[A-Z_]+)')
    wrong, count = [], 0
    for path in sorted((test_data / "robotstxt-spec-test").rglob("*.textproto")):
        cases = []
        for name, text in field.findall(path.read_text("latin-1")):
            value = literal_eval(f"({text})").encode("latin-1") if text[0] == '"' else text
            if name == "robotstxt":
                body = value
            elif name == "testurl":
                cases.append({"body": body, "url": value.decode()})
            elif cases:
                cases[-1][name] = value
        for case in (case for case in cases if case.get("test_type") != "GOOGLE_SPECIFIC"):
            count += 1
            allowed = Robots(case["body"], case["useragent"].decode()).allows(case["url"])
            if allowed != (case["expected_outcome"] == "ALLOWED"):
                wrong.append(case)
    # RFC 9309 always allows robots.txt itself, and evens out the escapes of both sides before it compares.
    differences = Counter(case["url"].split("/", 3)[3] for case in wrong)
    assert (count, differences) == (378, {"robots.txt": 4, "foo/bar/ツ": 2, "foo/bar/baz": 1})


def test_the_robots_files_of_crawler_commons(test_data):
    paths = (test_data / "crawler-commons" / "robots").iterdir()
    bodies = {path.name: path.read_bytes() for path in paths}
    read = {name: Robots(body, url="http://site.test/robots.txt") for name, body in bodies.items()}
    assert len(read) == 24 and all(rules.allows("http://site.test/robots.txt") for rules in read.values())
    for name, forbidden, allowed in [
        ("robots-with-utf8-bom.txt", "/profile", "/"),
        ("robots-with-utf16le-bom.txt", "/profile", "/"),
        ("robots-with-utf16be-bom.txt", "/profile", "/"),
        ("rfc9309-example-simple-robots.txt", "/a.gif", "/publications/a.gif"),
        ("wildcards.txt", "/a/gcrnsts", "/wishlist/universal"),
        ("relative-sitemap-robots.txt", "/cache/a", "/cached"),
    ]:
        verdicts = [read[name].allows(f"http://site.test{path}") for path in (forbidden, allowed)]
        assert verdicts == [False, True], name
    assert read["relative-sitemap-robots.txt"].sitemaps == ["http://site.test/sitemap.xml"]
    assert read["sitemap-robots-dedup.txt"].sitemaps == ["http://example.org/sitemap.xml"]
    assert read["sitemap-robots.txt"].sitemaps[-1].endswith("/MixedCased-sitemap.xml")
    merging = bodies["crawl-delay-group-merging.txt"]
    assert [Robots(merging, agent).crawl_delay for agent in ("mybot", "yourbot", "other")] == [10, 0, 30]


@pytest.mark.parametrize(
    ("headers", "words"),
    [
        (["NoIndex,NOFOLLOW", "noai noindex"], ["noindex", "nofollow", "noai"]),
        (["otherbot: noindex, nofollow", "noai"], ["noai"]),
        (["otherbot: noindex, ShapeCrawl/1.0 : noai, nofollow"], ["noai", "nofollow"]),
        (["shapecrawler: none"], []),
        (["max-image-preview: none, max-snippet:-1, noai"], ["noai"]),
        (["shapecrawl: max-image-preview : none"], []),
        (["noindex max-image-preview:large"], ["noindex"]),
    ],
)
def test_directives(headers, words):
    assert directives_of(headers, []) == words


def test_no_opt_out_is_lost_to_a_date_or_to_the_bound():
    filler = ",".join(f"word{n}" for n in range(999))
    words = directives_of([f"unavailable_after: Friday, 25-Jun-10 15:00:00 GMT, {filler}, noai"], ["noai"])
    assert "noai" in words and len(words) == 32


@given(st.lists(st.none() | st.integers(0, 9000) | st.just("served"), max_size=30), st.integers(1, 9))
def test_throttling_waits_for_retry_after_and_doubles_until_an_answer(answers, first_wait):
    pacing, now, in_a_row = Pacing(), 0, 0
    for answer in answers:
        pacing.request_ended("a", now)
        if answer == "served":
            pacing.served("a")
            in_a_row = wait = 0
        else:
            pacing.throttled("a", now, answer, first_wait)
            wait = max(answer or 0, min(first_wait * 2**in_a_row, LONGEST_DOUBLING))
            in_a_row += 1
        now += wait
        assert pacing.free_at("a", 0) == now and pacing.free_at("b", 0) < 0


@given(st.lists(st.tuples(st.integers(1, 20_000), st.integers(0, 3)), max_size=20), st.integers(100, 10**5))
def test_no_stretch_of_time_gets_more_than_its_bandwidth(chunks, rate):
    bucket, now, read = TokenBucket(), 0.0, []
    for size, idle in chunks:
        asked_at = now = now + idle
        now += bucket.wait_for(bucket.spend(size, rate, now), rate, now)
        assert now - asked_at <= size / rate + 1e-6
        read.append((asked_at, size))
        for first, (since, _) in enumerate(read):
            assert sum(size for _, size in read[first:]) <= rate * (now - since + 0.1) + 1e-3


def test_the_robots_cache_drops_what_was_used_least_lately():
    cache, rules = RobotsCache(capacity_bytes=3500), Robots()
    for origin in "abc":
        cache.put(origin, rules, until=10)
    cache.get("a", now=0)
    cache.put("d", rules, until=10)
    assert [origin for origin in "abcd" if cache.get(origin, now=9)] == ["a", "c", "d"]
    assert cache.get("a", now=10) is None


@given(st.lists(st.tuples(st.sampled_from("abcde"), st.integers(0, 5), st.integers(0, 9))), st.integers(1, 5))
def test_no_gap_is_short_however_few_hosts_are_remembered(requests, capacity):
    pacing, now, ended = Pacing(capacity), 0, {}
    pacing.took_over(now)
    for host, duration, delay in requests:
        earliest = ended.get(host, 0) + delay
        free_at = pacing.free_at(host, delay)
        assert free_at == earliest if capacity == 5 else free_at >= earliest
        ended[host] = now = max(now, free_at) + duration
        pacing.request_ended(host, now)


@given(st.binary(min_size=1, max_size=50), st.sampled_from([1, 2000, 65_536]), st.integers(1, 400))
def test_inflating_does_not_depend_on_how_the_bytes_arrive(unit, repeats, step):
    body = unit * repeats
    for coding, sent in [
        ("gzip", gzip.compress(body[:9], 1) + gzip.compress(body[9:], 1) + b"\0\0junk"),
        ("deflate", zlib.compress(body, 1, wbits=-15)),
        ("br", brotli.compress(body, quality=2)),
    ]:
        inflater = inflater_for(coding)
        pieces = [piece for at in range(0, len(sent), step) for piece in inflater.feed(sent[at : at + step])]
        assert b"".join(pieces) == body and inflater.complete
        assert max(map(len, pieces)) <= 2**17


@pytest.mark.parametrize(
    "address",
    [
        "0.0.0.0",
        "10.1.2.3",
        "100.64.0.1",
        "169.254.1.1",
        "172.16.0.1",
        "192.0.0.200",
        "224.0.0.1",
        "240.0.0.1",
        "::",
        "::1",
        "fe80::1%eth0",
        "fc00::1",
        "fec0::1",
        "ff0e::1",
        "::ffff:10.0.0.1",
        "64:ff9b::10.0.0.1",
        "2002:a00:1::",
        "::10.0.0.1",
    ],
)
def test_a_refusal_names_the_network_that_lifts_it(address):
    network = refusal(address, []).rpartition("SHAPECRAWL_ALLOW_NETS=")[2]
    assert refusal(address, [ip_network(network)]) is None


@pytest.mark.parametrize("address", ["93.1.2.3", "2a00:1::1", "64:ff9b::93.1.2.3"])
def test_public_addresses_pass(address):
    assert refusal(address, []) is None


@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        (b"Thu, 01 Jan 1970 00:02:00 GMT", 20),
        (b"Thu Jan  1 00:00:01 1970", 0),
        (b"9" * 400, LONGEST_RETRY_AFTER),
        (b"Thu, 01 Jan 99999 00:02:00 GMT", None),
        (b"-5", None),
    ],
    ids=range(5),
)
def test_retry_after(value, seconds):
    assert Head(503, [(b"Retry-After", value)]).retry_after(now=100) == seconds
