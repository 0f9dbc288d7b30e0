"""Several requests at once to a host, judged by the server's own log."""

import threading
import time

from tests.support.web import Reply


def urls(site, count):
    return [site.url(f"/{n}") for n in range(count)]


def most_at_once(site):
    return max(sum(other.start <= one.start < other.end for other in site.log) for one in site.log)


async def test_a_host_gets_as_many_as_allowed_even_beyond_the_bound_for_its_address(web, rig):
    allowed = rig.settings.address_connections + 4
    together = threading.Barrier(allowed)

    def once_all_have_come(request):
        together.wait(20)
        time.sleep(0.1)
        return "<p>"

    site = web.site({"/robots.txt": "User-agent: *\nDisallow: /private", "/*": once_all_have_come})
    await rig.send(*urls(site, 2 * allowed), site.url("/private"), at_once=allowed)
    await rig.results(2 * allowed + 1)
    assert most_at_once(site) == allowed
    assert site.paths().count("/robots.txt") == 1 and "/private" not in site.paths()


async def test_a_crawl_delay_still_means_one_at_a_time(web, rig):
    site = web.site({"/robots.txt": "User-agent: *\nCrawl-delay: 0.1", "/*": "<p>"})
    await rig.send(*urls(site, 4), at_once=4)
    await rig.results(4)
    assert min(site.gaps()) >= 0.1


async def test_the_delay_spaces_their_starts(web, rig):
    site, began = web.site({"/*": "<p>"}), time.monotonic()
    await rig.send(*urls(site, 5), at_once=4, delay=0.1)
    await rig.results(5)
    assert site.log[-1].start - began >= 0.5


async def test_requests_that_are_throttled_together_double_the_wait_once(web, start):
    together = threading.Barrier(8)

    def refuse(request):
        together.wait(20)
        return Reply(status=429)

    site = web.site({"/robots.txt": "", "/*": refuse})
    rig = await start(retry_delay=30)
    await rig.send(*urls(site, 8), at_once=8)
    await rig.results(8)
    assert 20 < (await rig.fetch(site.url("/later"))).not_before - time.time() <= 30
