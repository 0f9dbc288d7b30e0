"""Whether a page offers nothing but a way to log in.

A seed that is taken for a login page fails its crawl, so a page in doubt is content. The signs are in
the markup and the addresses, never in the visible words, so they hold in any language.
"""

import re
from collections.abc import Iterable, Mapping
from unicodedata import east_asian_width
from urllib.parse import urlsplit

from shapecrawl_parser.html.dom import TEMPLATE, Element
from shapecrawl_parser.html.text import BACKGROUND, PageText, Span

# A page with more of either is not examined at all.
_MAX_TEXT = 2000
_MAX_PLACED = 150
# Letters outside links and the footer: in all, and outside the form.
_MAX_PROSE = 400
_MAX_PROSE_BESIDE = 160
# Links whose addresses do not show what they are for.
_MAX_LINKS_IN_FORM = 2
_MAX_LINKS_IN_FOOTER = 6
_MAX_LOGOS = 4
_MAX_LOGO_SIDE = 400

_SIGN_ON = re.compile(r"(?<![a-z])(?:o?auth2?|authori[sz]e|openid|oidc|saml2?|sso)(?![a-z])")
_LOGIN = re.compile(rf"(?<![a-z])(?:log|sign)[-_]?[io]n(?![a-z])|{_SIGN_ON.pattern}")
_SMALL_PRINT = re.compile(
    r"(?<![a-z])(?:forgot|passw|lost-?pass|reset|recover|regist|sign[-_]?up|privacy|terms|legal|cookie"
    r"|imprint|impressum|datenschutz|(?:help|support|contact)/?$|(?:lang|language|locale)=)"
)
_LOGO = re.compile(r"(?<![a-z])(?:logo|brand|icon|captcha|spinner)|logo(?![a-z])")
_CLOSED = re.compile(r"modal|popup|dropdown|display:\s*none")
_CONTENT = ("article", "audio", "canvas", "embed", "figcaption", "object", "textarea", "video")


def is_login_page(root: Element, text: PageText, url: str, links: Mapping[str, list[Span]]) -> bool:
    if len(text.whole) > _MAX_TEXT or len(text.spans) > _MAX_PLACED:
        return False
    forms = _login_forms(root, url)
    if not forms and not _has_sign_on(links, url):
        return False
    if next(root.iter(*_CONTENT), None) is not None:
        return False
    return not (_has_prose(text, forms) or _has_pictures(text) or _leads_on(links, forms, url))


def _login_forms(root: Element, url: str) -> set[Element]:
    """The forms on view that ask for a password or an account, or that start a single sign-on."""
    forms = set()
    for field in root.iter("input", "button"):
        form = next(field.iterancestors("form"), field)
        kind = field.get("type", "").lower()
        if kind == "hidden":
            continue
        asks = kind == "password" or "username" in field.get("autocomplete", "").lower()
        # A form without an action is sent to its own page.
        is_sent_to_login = form is not field and _LOGIN.search(_path(form.get("action") or url))
        if (asks or is_sent_to_login) and not _is_closed(field):
            forms.add(form)
    return forms


def _has_sign_on(links: Iterable[str], url: str) -> bool:
    """A plain `Log in` link is on every kind of page, so it counts only on a page that is named for it."""
    sign = _LOGIN if _LOGIN.search(_path(url)) else _SIGN_ON
    return any(sign.search(link.lower()) and sign.search(_path(link)) for link in links)


def _is_closed(field: Element) -> bool:
    """A page that a script fills may keep a login box ready, out of sight."""
    return any(
        box.tag == TEMPLATE
        or (box.tag == "dialog" and box.get("open") is None)
        or box.get("hidden") is not None
        or _CLOSED.search(f"{box.get('class')} {box.get('style')}".lower())
        for box in (field, *field.iterancestors())
        if box.tag not in ("html", "body")
    )


def _has_prose(text: PageText, forms: set[Element]) -> bool:
    prose = _letters(text)
    in_forms = sum(_letters(PageText(form.node)) for form in forms)
    return prose > _MAX_PROSE or prose - in_forms > _MAX_PROSE_BESIDE


def _letters(text: PageText) -> int:
    """A Chinese, Japanese or Korean character says about as much as three letters."""
    skipped = [(span.start, span.end) for tag in ("a", "footer", "select") for span in text.tagged(tag)]
    prose = "".join(text.outside(skipped))
    return sum(3 if east_asian_width(letter) == "W" else 1 for letter in prose if letter.isalnum())


def _has_pictures(text: PageText) -> bool:
    """More than a backdrop, a few logos, and one small drawing that may be a logo by another name."""
    images = [span.element for span in text.tagged("img")]
    if len(images) > _MAX_LOGOS or len(text.tagged(BACKGROUND)) > 1:
        return True
    unnamed = [image for image in images if not _is_logo(image)]
    return len(unnamed) > 1 or not all(map(_may_be_logo, unnamed))


def _is_logo(image: Element) -> bool:
    link = next(image.iterancestors("a"), None)
    if link is not None and _LOGIN.search(_path(link.get("href", ""))):
        return True
    file = image.get("src", "").rpartition("/")[2]
    names = f"{file} {image.get('alt')} {image.get('class')} {image.get('id')}"
    return bool(_LOGO.search(names.lower())) or next(image.iterancestors("button"), None) is not None


def _may_be_logo(image: Element) -> bool:
    sides = re.findall(r"\d{1,9}", f"{image.get('width')} {image.get('height')}")
    is_small = all(int(side) <= _MAX_LOGO_SIDE for side in sides)
    is_drawing = _path(image.get("src", "")).endswith((".svg", ".png", ".gif"))
    # Elsewhere, and without a size, it may as well be the page's one picture.
    is_placed_so = next(image.iterancestors("header", "form", "h1"), None) is not None
    return is_small and is_drawing and (is_placed_so or bool(sides))


def _leads_on(links: Mapping[str, list[Span]], forms: set[Element], url: str) -> bool:
    """Whether any link may lead to content."""
    in_form = in_footer = 0
    home = url[: url.find("/", len("https://")) + 1]
    for link, spans in links.items():
        if link == home or _LOGIN.search(_path(link)) or _SMALL_PRINT.search(link.split("/", 3)[-1].lower()):
            continue
        boxes = list(spans[0].element.iterancestors())
        if any(map(_is_footer, boxes)):
            in_footer += 1
        elif not forms.isdisjoint(boxes) and not any(box.tag in ("li", "nav") for box in boxes):
            in_form += 1
        else:
            return True
    return in_form > _MAX_LINKS_IN_FORM or in_footer > _MAX_LINKS_IN_FOOTER


def _is_footer(box: Element) -> bool:
    names = f"{box.get('class')} {box.get('id')}".lower().split()
    return box.tag == "footer" or "footer" in names


def _path(reference: str) -> str:
    try:
        return urlsplit(reference).path.lower()
    except ValueError:
        return ""
