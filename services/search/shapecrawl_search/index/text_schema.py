"""An image as the word index holds it.

Its texts share two fields, and a text is weighted by repeating it, as in BM25F. With a field for each,
a caption would count for almost nothing wherever few images have one: it would be far above the mean length.
"""

import struct
from collections.abc import Iterable, Sequence
from functools import lru_cache

import tantivy

from shapecrawl_search.model.catalogue import ListedImage
from shapecrawl_search.model.licensing import licence_terms
from shapecrawl_web.image_urls import file_path
from shapecrawl_web.terms import words

FIELD_WEIGHTS = {"own": 3.0, "around": 1.0}
# Columns of numbers are read far faster than stored documents.
HASH_COLUMNS = ("hash0", "hash1", "hash2", "hash3")
HASH_LAYOUT = struct.Struct(">4Q")

WHOLE = "*"
"""The view of whoever may see all crawls."""

_PLACES = {
    "alt": ("own", 2),
    "caption": ("own", 2),
    "title": ("own", 1),
    "nearby": ("around", 2),
    "page_title": ("around", 1),
    "keywords": ("around", 1),
}
_BROWSED = ("alt", "caption", "title", "keywords")
_LONGEST_NAME = 255


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    for name in FIELD_WEIGHTS:
        builder.add_text_field(name, tokenizer_name="whitespace")
    for name in ("sha256", "address", "crawl", "host", "format", "licence", "view"):
        builder.add_text_field(name, tokenizer_name="raw", index_option="basic")
    builder.add_text_field("keyword", fast=True, tokenizer_name="raw", index_option="basic")
    for name in ("size", "faces", *HASH_COLUMNS):
        builder.add_unsigned_field(name, fast=True)
    for name in ("confidence", "first_seen"):
        builder.add_float_field(name, fast=True)
    return builder.build()


SCHEMA = _schema()


def documents(listed: ListedImage) -> list[tantivy.Document]:
    """One for the image, and for a shared image one more for each crawl, with only what that crawl knows.

    A query reads those of one `view`, so that no image is found by the words of a crawl that is hidden.
    """
    seen = listed.appearances
    if not seen.is_shared:
        return [document(listed, [WHOLE, *seen.crawls])]
    parts = {crawl: ListedImage(listed.image, seen.in_crawls([crawl])) for crawl in seen.crawls}
    return [document(listed), *(document(part, [crawl]) for crawl, part in parts.items())]


def document(listed: ListedImage, views: Sequence[str] = (WHOLE,)) -> tantivy.Document:
    image, seen = listed.image, listed.appearances
    texts: dict[str, list[str]] = {name: [] for name in FIELD_WEIGHTS}
    keywords: set[str] = set()
    for name, (field, repeats) in _PLACES.items():
        text = seen.words.get(name)
        if text:
            texts[field] += [_terms(text)] * repeats
            if name in _BROWSED:
                keywords.update(_keywords(text))
    for name in dict.fromkeys(map(_file_name, seen.urls)):
        parted = _parted(name)
        texts["own"] += dict.fromkeys([_terms(parted), _terms(name)])
        keywords.update(_keywords(parted.rpartition(".")[0] or parted))
    # From the added folder down. The folders above it are private.
    for name in dict.fromkeys(folder for path in seen.paths.values() for folder in path.split("/")[:-1]):
        texts["own"] += dict.fromkeys([_terms(_parted(name)), _terms(name)])
        keywords.update(_keywords(_parted(name)))
    fields = {
        **texts,
        **dict(zip(HASH_COLUMNS, HASH_LAYOUT.unpack(bytes.fromhex(image.id)), strict=True)),
        "sha256": image.id,
        "address": [url for url in (*seen.urls, *seen.pages) if url.startswith(("http:", "https:"))],
        "view": list(views),
        "crawl": seen.crawls,
        "host": seen.hosts,
        "format": image.format,
        "keyword": list(keywords),
        "size": min(image.width, image.height),
        "licence": list(licence_terms(seen, image.licence)),
        "first_seen": float(image.first_seen),
    }
    if image.shapes:
        fields["confidence"] = float(max(shape.confidence for shape in image.shapes))
    if image.face_detector:
        fields["faces"] = len(image.faces)
    return tantivy.Document.from_dict(fields, SCHEMA)


# The images of one page share its title and keywords.
@lru_cache(maxsize=256)
def _terms(text: str) -> str:
    """Common words stay, for phrases."""
    return " ".join([word.term for word in words(text)])


@lru_cache(maxsize=256)
def _keywords(text: str) -> Iterable[str]:
    return [
        written
        for _, written, common in words(text)
        if not common and (len(written) > 2 and written.isalpha() if written.isascii() else len(written) > 1)
    ]


def _file_name(url: str) -> str:
    if url.startswith("data:"):
        return ""
    path = url if url.startswith("/") else file_path(url)
    return path.rpartition("/")[2][:_LONGEST_NAME]


def _parted(name: str) -> str:
    """With spaces where case or digits mark a new word: "XMLRedFox2" is "XML Red Fox 2"."""
    return "".join(
        " " + this
        if (this.isupper() and (before.islower() or (before.isupper() and after.islower())))
        or this.isdigit() != before.isdigit()
        else this
        for before, this, after in zip(" " + name, name, name[1:] + " ", strict=False)
    )
