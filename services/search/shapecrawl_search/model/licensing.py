"""What an image's pages and its own file say of its licence, and whether they agree."""

import re
from typing import Any

from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_store.tables import Appearances

# Creative Commons gives each licence a summary and a legal text in many languages.
_SPELLING = re.compile(r"^https?://(www\.)?|/((deed|legalcode)(\.[\w-]+)?)?$")
_COMMONS_URL = re.compile(r"creativecommons\.org/(?:licen[cs]es|publicdomain)/([a-z-]+)(?:/([0-9]\.[0-9]))?")
_COMMONS_NAME = re.compile(r"cc-?(0|zero|by(?:-nc|-nd|-sa){0,2})(?:-([0-9]\.[0-9]))?")
_FREE = ("0", "zero", "mark", "publicdomain")
_GROUPS = ("any", "none", "cc", "public-domain")


def licence_terms(seen: Appearances, of_file: str | None) -> set[str]:
    """All that a filter may call the licences which an image's pages and file give."""
    given = set(filter(None, (*seen.licences, *seen.licensing, of_file)))
    return {"any" if given else "none", *(term for licence in given for term in _terms(licence))}


def licences_named(typed: str) -> tuple[str, ...]:
    """The terms for a list such as `CC BY, cc0`."""
    terms = []
    for name in filter(None, map(str.strip, typed.split(","))):
        if _hyphenated(name) in _GROUPS:
            terms.append(_hyphenated(name))
        elif _COMMONS_NAME.fullmatch(_hyphenated(name)) or re.match(
            r"(https?://)?[\w-]+(\.[\w-]+)*\.[^\W\d]{2}|https?://", name
        ):
            terms.append(_terms(name)[0])
        else:
            raise ShapecrawlError(
                f"{name!r} is not a licence. Give a name such as cc-by, cc-by-sa-4.0 or cc0, "
                f"a licence's URL, or one of {', '.join(_GROUPS)}."
            )
    return tuple(terms)


def _terms(licence: str) -> list[str]:
    """The narrowest first."""
    address = _SPELLING.sub("", licence.strip().lower())
    found = _COMMONS_URL.match(address) or _COMMONS_NAME.fullmatch(_hyphenated(licence))
    if not found:
        return ["public-domain"] if _hyphenated(licence) == "public-domain" else [address]
    kind, version = found.groups()
    if kind in _FREE:
        return ["cc0", "cc", "public-domain"] if kind in _FREE[:2] else [address, "public-domain"]
    name = "-".join(["cc", *sorted(kind.split("-"))])
    return [*([f"{name}-{version}"] if version else []), name, "cc"]


def _hyphenated(name: str) -> str:
    return re.sub(r"[\s_-]+", "-", name.strip().lower())


def licensing_of(seen: Appearances, most: int | None = None, of_file: str | None = None) -> dict[str, Any]:
    """Only the lists are cut to `most`. A page that gives no licence disagrees with one that does."""
    pages: dict[str, str | None] = {**dict.fromkeys(seen.licences), **seen.licensing}
    if of_file:
        # A page's silence says nothing against the file's own word.
        pages = {licence: page for licence, page in pages.items() if licence}
        pages.setdefault(of_file, None)
    # A page without a licence comes first, so that no cut hides it.
    shown = sorted(pages, key=bool)[:most]
    return {
        "licences": [licence for licence in pages if licence][:most],
        "licensing": [{"licence": licence or None, "page": pages[licence] or None} for licence in shown],
        "licence_conflict": len({_SPELLING.sub("", licence) for licence in pages}) > 1,
        "file_licence": of_file,
    }
