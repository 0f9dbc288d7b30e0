"""The pages are made up, around the marks that each vendor's own page has."""

import threading
import time

import pytest

from shapecrawl_fetcher.base.outcomes import FetchOutcome
from shapecrawl_fetcher.http import transfer
from shapecrawl_fetcher.http.challenges import check_body
from shapecrawl_fetcher.http.responses import Head
from tests.fetcher.rig import until, verdict
from tests.support.web import Reply, redirect

HTML = {"Content-Type": "text/html"}
WIDGET = '<div class="g-recaptcha" data-sitekey="k"></div>'
CHALLENGES = {
    "Cloudflare": "<title>Un instant</title><script>window._cf_chl_opt={cType:'managed'}</script>",
    "AWS WAF": "<script>window.gokuProps = {}</script><div id=challenge-container></div>",
    "Akamai": """<meta http-equiv="refresh" content="5; URL='/?bm-verify=AAQ'"><title>&nbsp;</title>""",
    "Imperva": '<script src="/_Incapsula_Resource?SWJIYLWA=5074"></script><body></body>',
    "PerimeterX": '<title>Access denied</title><div id="px-captcha"></div><p>Press and hold',
    "DataDome": '<p>Please enable JS<script src="https://ct.captcha-delivery.com/c.js"></script>',
    "Anubis": f'<script id="anubis_challenge">{{}}</script><img src="/a.webp"><p>{"Why this? " * 150}',
    "DDoS-Guard": '<script src="/.well-known/ddos-guard/js-challenge/index.js"></script>',
    "Sucuri": "<title>You are being redirected...</title><script>var sucuri_cloudproxy_js=''</script>",
    "SiteGround": '<meta http-equiv="refresh" content="0;/.well-known/sgcaptcha/?r=%2F">',
    "a captcha": f"<h1>Please verify you\u2019re human</h1><form>{WIDGET}<input type=submit></form>",
    "a browser check": "<title>One moment, please...</title><p>Wait.<script>go()</script>",
}
ORDINARY = [
    f"<title>Contact</title><form><textarea></textarea>Prove you are human: {WIDGET}</form>",
    f"<title>Sign in</title><p>Security check<form><input name=user><input type=password>{WIDGET}</form>",
    f"<title>Owls</title><img src=owl.png>{WIDGET}",
    '<img src=owl.png><script src="/cdn-cgi/challenge-platform/scripts/jsd/main.js"></script>',
    '<title>Shop</title><div id=app></div><script src="/_Incapsula_Resource?SWJIYLWA=719d"></script>',
    '<script src="https://js.datadome.co/tags.js"></script><script src="/recaptcha/api.js"></script>',
    "<title>Bots</title><p>Verify you are human, it says. <code>window._cf_chl_opt</code> px-captcha",
    '<p>See <a href="/posts/px-captcha">this</a> <img src="/anubis_challenge.png" alt="bm-verify">',
    "<title>Just a moment</title><img src=dawn.jpg><script>count()</script>",
    f"<article>{'A long story. ' * 300}</article><div id=px-captcha></div>",
    "<!-- captcha -->",
]
CHALLENGE = Reply("", 403, {"cf-mitigated": "challenge"})


def head(status=200):
    return Head(status, [(b"Content-Type", b"text/html")])


@pytest.mark.parametrize("vendor", CHALLENGES)
def test_an_interstitial_is_known_by_its_body(vendor):
    with pytest.raises(FetchOutcome) as raised:
        check_body(head(), f"<!DOCTYPE html><html>{CHALLENGES[vendor]}".encode())
    assert raised.value.detail == f"HTTP 200 with a bot challenge ({vendor})"


async def test_ordinary_pages_are_no_challenges(web, rig):
    protected = {**HTML, "X-DataDome": "protected", "Server": "cloudflare"}
    site = web.site({f"/{n}": Reply(page, 200, protected) for n, page in enumerate(ORDINARY)})
    assert [await rig.verdict(site.url(path)) for path in site.routes] == ["RawPage"] * len(ORDINARY)


@pytest.mark.parametrize("kind", ["page", "image", "sitemap"])
async def test_a_challenge_fails_whatever_its_status(web, rig, kind):
    replies = [
        CHALLENGE,
        Reply("", 202, {"x-amzn-waf-action": "challenge"}),
        Reply("", 405, {"x-amzn-waf-action": "captcha"}),
        Reply("", 429, {"X-Vercel-Mitigated": "challenge"}),
        Reply("", 202, {"SG-Captcha": "challenge"}),
        Reply("{}", 403, {"X-DD-B": "1"}),
        redirect("/.within.website/?redir=/", 307),
        *(
            Reply(
                f"<html>{' ' * 9000}{CHALLENGES['Cloudflare']}", status, {**HTML, "X-Robots-Tag": "noindex"}
            )
            for status in (200, 202, 403, 404, 429, 503)
        ),
    ]
    site = web.site({f"/{n}": reply for n, reply in enumerate(replies)})
    for path, reply in site.routes.items():
        result = await rig.fetch(site.url(path), kind=kind)
        assert (verdict(result), result.fetch.http_status) == ("failed challenge", reply.status)
        assert (result.not_before, result.fetch.directives) == (None, None)


async def test_the_retry_after_of_a_challenge_holds(web, rig):
    site = web.site({"/*": Reply("", 429, {"x-vercel-mitigated": "challenge", "Retry-After": "600"})})
    assert [await rig.verdict(site.url()) for _ in range(2)] == ["failed challenge", "deferred host_busy"]


async def test_an_error_whose_body_stalls_keeps_its_reason(web, rig, monkeypatch):
    def stalls(request):
        request.send(b"HTTP/1.1 403 No\r\nContent-Type: text/html\r\n\r\n<html>")
        request.hang()

    monkeypatch.setattr(transfer, "PEEK_SECONDS", 0.05)
    assert await rig.verdict(web.site({"/": stalls}).url()) == "failed forbidden"


@pytest.mark.parametrize("reply", [CHALLENGE, Reply(f"<html>{CHALLENGES['Sucuri']}")])
async def test_a_challenge_is_no_robots_txt(web, rig, reply):
    site = web.site({"/robots.txt": reply, "/": "<p>"})
    result = await rig.fetch(site.url())
    assert verdict(result) == "failed challenge" and result.detail.startswith("robots.txt answered HTTP")
    site.routes["/robots.txt"] = "User-agent: *\nDisallow: /"
    assert await rig.verdict(site.url()) == "refused robots"
    assert "/" not in site.paths()


async def answers_to_twenty(web, rig, answer, kind="page", path="/p*"):
    """All of them are in hand before the first is answered."""
    released = threading.Event()
    site = web.site({path: lambda request: released.wait(20) and answer(request)})
    await rig.send(*(site.url(f"/p{n}") for n in range(20)), kind=kind)
    await until(lambda: len(rig.loop._in_flight) == 20 and site.log)
    released.set()
    return site, await rig.results(20)


@pytest.mark.parametrize(
    ("reply", "path", "asked"),
    [(CHALLENGE, "/p*", 5), (CHALLENGE, "/robots.txt", 5), (Reply(status=403), "/p*", 10)],
)
async def test_a_run_of_refusals_hands_back_the_tasks_that_wait(web, rig, reply, path, asked):
    site, results = await answers_to_twenty(web, rig, lambda request: reply, path=path)
    assert [result.outcome for result in results] == ["failed"] * asked + ["deferred"] * (20 - asked)
    assert max(result.not_before for result in results[asked:]) <= time.time()
    assert len(site.log) == asked + (path != "/robots.txt")
    site.routes = {"/": "<p>"}
    assert await rig.verdict(site.url()) == "RawPage"


async def test_forbidden_images_and_broken_runs_are_no_block(web, rig):
    _, images = await answers_to_twenty(web, rig, lambda request: Reply(status=403), kind="image")
    _, pages = await answers_to_twenty(
        web, rig, lambda request: "<p>" if request.path[-1] in "49" else CHALLENGE
    )
    assert "deferred host_busy" not in map(verdict, images + pages)
