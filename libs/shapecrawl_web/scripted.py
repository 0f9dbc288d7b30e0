"""Whether a page looks built by script. Every page is asked, so it is not parsed."""

import re

_LITTLE_TEXT = 200
_FEW_IMAGES = 2
_MOST_PIECES = 2000
_MOST_BYTES = 2 * 2**20

_SCRIPT = re.compile(rb"<script(?![^<>]{0,200}(?:ld\+json|text/template))")
# An empty element where a framework mounts its application.
_MOUNT = re.compile(
    rb"""id=["']?_{0,3}(?:[a-z]{1,12}[-_])?(?:app|application|root|next|nuxt|gatsby|svelte)["' >]"""
    rb"[^<]{0,200}+(?:<!--[^>]{0,80}>\s{0,80})?</(?:div|main)"
)
_EMPTY_CONTAINER = re.compile(rb"<(?:div|main|section|ul) [^<>]{0,200}?id=[^<>]{1,200}+>\s{0,80}</")
_TEMPLATE = re.compile(rb"-(?:for|repeat)=[\"'][^\"'<>]{1,60} (?:in|of) |-root></[a-z]{1,20}-root>")
_UNSEEN = rb"(?:script|style|noscript|template|svg|title)\b"
# The start of an unseen element, a run of other tags, or text.
_PIECE = re.compile(rb"<(%s)|(?:<(?!%s)[^>]*+>?\s*+){1,100}|([^<]+)" % (_UNSEEN, _UNSEEN))


def looks_scripted(body: bytes) -> bool:
    html = body[:_MOST_BYTES].lower()
    if not _SCRIPT.search(html):
        return False
    if _MOUNT.search(html) or _TEMPLATE.search(html):
        return True
    images = html.count(b"<img")
    if images > _FEW_IMAGES:
        return False
    return _has_little_text(html) or (not images and bool(_EMPTY_CONTAINER.search(html)))


def _has_little_text(html: bytes) -> bool:
    at = letters = 0
    for _ in range(_MOST_PIECES):
        piece = _PIECE.match(html, at)
        if piece is None:
            return True
        at = piece.end()
        if piece[1]:
            at = html.find(b"</" + piece[1], at)
            if at < 0:
                return True
        elif piece[2]:
            letters += len(piece[2].strip())
            if letters >= _LITTLE_TEXT:
                return False
    return False
