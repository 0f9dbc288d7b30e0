"""What a page's owner has asked us to leave alone."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

META_NAMES = ("robots", "shapecrawl")
_FOR_IMAGES = ("noimageindex", "noimageai")
# The value of `max-image-preview: none` is not the word `none`.
_WORD = re.compile(r"([\w-]+)(\s*:\s*[\w-]*)?")


class Refusals(NamedTuple):
    """Each is the word that refuses, or None."""

    page: str | None = None
    images: str | None = None
    links: str | None = None


def refusals(directives: Iterable[str], in_force: Collection[str]) -> Refusals:
    said = [word for line in directives for word, value in _WORD.findall(line.lower()) if not value]
    if "none" in said:
        said += ["noindex", "nofollow"]
        if "none" in in_force:
            in_force = {*in_force, "noindex", "nofollow"}
    heeded = [word for word in said if word in in_force and word != "none"]
    page = next((word for word in heeded if word not in (*_FOR_IMAGES, "nofollow")), None)
    images = page or next((word for word in heeded if word in _FOR_IMAGES), None)
    return Refusals(page, images, "nofollow" if "nofollow" in heeded else None)
