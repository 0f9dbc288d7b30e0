"""What the indexer learns of a host reaches the fetcher. Judged by the servers' own logs."""

import time

from tests.support.web import Reply


def test_the_delay_grows_with_the_response_time(shell, web):
    def slow(request):
        time.sleep(0.2)
        return f'<a href="{request.path}a">next</a>'

    site = web.site({"/robots.txt": "", "/*": slow})
    shell("crawl", site.url(), "--delay", 0.01, "--max-depth", 2)
    assert site.paths() == ["/robots.txt", "/", "/a", "/aa"]
    assert min(site.gaps()[1:]) >= 0.4


def test_a_new_process_still_obeys_retry_after(shell, web):
    busy = web.site({"/": Reply(status=503, headers={"Retry-After": "3600"}), "/other": "<p>"})
    for path in ("/", "/other"):
        good = web.site({"/": "<p>"})
        shell("crawl", busy.url(path), good.url(), "--delay", 0, "--max-depth", 0)
        assert "/" in good.paths()
    assert busy.paths() == ["/robots.txt", "/"]
