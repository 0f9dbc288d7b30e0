"""Recognising a bot challenge: an answer that asks for proof of a browser or a person. No I/O.

A header settles it. A body counts only if it is an interstitial: a small page with few words and links. The
marks are looked for in its markup, never in its text, and are none that a vendor also adds to ordinary pages.
"""

import re
from itertools import islice
from typing import Any, cast

from lxml import etree

from shapecrawl_fetcher.base.outcomes import FetchOutcome
from shapecrawl_fetcher.http.responses import Head
from shapecrawl_fetcher.http.sniffing import is_html

INTERSTITIAL_BYTES = 128 * 1024

_LINK = re.compile(b"<[aA] ")
_MOST_LINKS = 12
_MOST_CHARACTERS = 2500
# With no vendor's mark, the page must be barer still.
_BARE_LINKS = 4
_BARE_CHARACTERS = 600

_HEADERS = (
    ("Cloudflare", "cf-mitigated", {"challenge"}),
    ("AWS WAF", "x-amzn-waf-action", {"challenge", "captcha"}),
    ("Vercel", "x-vercel-mitigated", {"challenge"}),
    ("SiteGround", "sg-captcha", {"challenge"}),
    ("DataDome", "x-dd-b", {"1", "2", "3"}),
)
_REDIRECTS = {
    "Anubis": r"[^?]*/\.within\.website/",
    "SiteGround": r"[^?]*/\.well-known/sgcaptcha/",
    "Radware": r"https://validate\.perfdrive\.com/",
    "DataDome": r"https://\w+\.captcha-delivery\.com/",
}
_MARKS = {
    "Cloudflare": ("_cf_chl_opt", "cf-browser-verification", "__cf_chl_f_tk", "__cf_chl_captcha_tk"),
    "AWS WAF": ("window.gokuprops",),
    "Akamai": ("sec-if-cpt-container", "/_sec/cp_challenge/", "bm-verify"),
    "Imperva": ("_incapsula_resource?cwudnsai", "_incapsula_resource?swudnsai"),
    "PerimeterX": ("px-captcha",),
    "DataDome": ("captcha-delivery.com/c.js", "captcha-delivery.com/i.js", "captcha-delivery.com/captcha/"),
    "Anubis": ("anubis_challenge", "/.within.website/x/cmd/anubis/"),
    "DDoS-Guard": ("/ddos-guard/js-challenge/",),
    "Sucuri": ("sucuri_cloudproxy_js",),
    "SiteGround": ("/.well-known/sgcaptcha/",),
    "Fastly": ("/_fs-ch-",),
}
# These are on ordinary pages too, and count only on one that has nothing else.
_SENSORS = {"Imperva": "_incapsula_resource", "Kasada": "kpsdk"}
_WIDGETS = ("captcha", "cf-turnstile")
_TITLES = (
    "just a moment",
    "one moment, please",
    "checking your browser",
    "pardon our interruption",
    "vercel security checkpoint",
    "robot challenge screen",
    "bot verification",
    "human verification",
    "ddos-guard",
)
_DEMAND = re.compile(
    r"(verify|verifying|confirm|prove|make sure|making sure)( that)? you( a|['\u2019])re "
    r"(a )?(human|not a (ro)?bot)"
    r"|are you (a )?(human|robot)|unusual traffic|checking your browser|security check"
    r"|(solve|complete) (the|this) captcha"
)
_ALL_MARKS = [mark for marks in _MARKS.values() for mark in marks]
_HINTS = [hint.encode() for hint in (*_ALL_MARKS, *_SENSORS.values(), *_WIDGETS, *_TITLES)]

_TEXT = "//text()[not(ancestor::script or ancestor::style or ancestor::title)]"
_MARKUP = "//script/text() | //script/@src | //iframe/@src | //form/@action | //@id | //@class"
_REFRESH = "//meta[@http-equiv = 'refresh']"
_WIDGET_MARKUP = "//@class | //@id | //img/@src | //iframe/@src | //input/@name"
# What a form of the site's own asks for.
_FIELDS = "//textarea | //select | //input[not(@type = 'hidden' or @type = 'submit' or @type = 'checkbox')]"


def check_head(head: Head) -> None:
    """Raises if the headers announce a challenge."""
    for vendor, name, values in _HEADERS:
        if head.header(name).lower() in values:
            raise _challenge(head, vendor)
    if 300 <= head.status < 400:
        for vendor, target in _REDIRECTS.items():
            if re.match(target, head.header("location")):
                raise _challenge(head, vendor)


def check_body(head: Head, body: bytes) -> None:
    """Raises if the body is a challenge."""
    if len(body) > INTERSTITIAL_BYTES or not is_html(head.media_type, body):
        return
    # Nearly every page leaves at one of these, unparsed.
    if next(islice(_LINK.finditer(body), _MOST_LINKS, None), None):
        return
    lowered = body.lower()
    if not any(hint in lowered for hint in _HINTS):
        return
    page = etree.fromstring(lowered, etree.HTMLParser(encoding="utf-8"))
    if page is None:
        return
    vendor = _challenger(page, refused=head.status >= 400)
    if vendor:
        raise _challenge(head, vendor)


def _challenger(page: etree._Element, *, refused: bool) -> str | None:
    text, title = _joined(page, _TEXT), _joined(page, "//title/text()")
    markup = _joined(page, f"{_MARKUP} | {_REFRESH}/@content")
    if len(text) > _MOST_CHARACTERS:
        return None
    for vendor, marks in _MARKS.items():
        if any(mark in markup for mark in marks):
            return vendor
    if len(text) > _BARE_CHARACTERS or len(page.findall(".//a")) > _BARE_LINKS:
        return None
    empty = not (text or title) and page.find(".//img") is None and page.find(".//a") is None
    for vendor, sensor in _SENSORS.items():
        if empty and sensor in markup:
            return vendor
    if any(not _is_widget(" ".join(map(str, field.attrib.values()))) for field in _found(page, _FIELDS)):
        return None
    demands = bool(_DEMAND.search(f"{title} {text}"))
    if _is_widget(_joined(page, _WIDGET_MARKUP)) and (demands or empty or refused):
        return "a captcha"
    acts = _found(page, f"//script | {_REFRESH}")
    if title.rstrip(".\u2026! ") in _TITLES and acts and (demands or refused or page.find(".//img") is None):
        return "a browser check"
    return None


def _is_widget(markup: str) -> bool:
    return any(widget in markup for widget in _WIDGETS)


def _found(page: etree._Element, path: str) -> list[Any]:
    return cast(list[Any], page.xpath(path))


def _joined(page: etree._Element, path: str) -> str:
    return " ".join(" ".join(_found(page, path)).split())


def _challenge(head: Head, vendor: str) -> FetchOutcome:
    return FetchOutcome("failed", "challenge", f"HTTP {head.status} with a bot challenge ({vendor})")
