"""The licence that a file's own metadata gives: XMP, EXIF, a PNG's text or an SVG's RDF."""

import re
from collections.abc import Iterator

from lxml import etree

from shapecrawl_vision.files.decoding import Metadata, Picture

_LONGEST_TEXT = 2**20
_LICENCE_FIELDS = ("license", "licence", "webstatement")
_RIGHTS_FIELDS = ("usageterms", "rights", "copyright", "disclaimer")
_URL = re.compile(r"https?://[^\s<>\"\x00-\x1f\x7f-\x9f]{1,2000}")
_KNOWN_URL = re.compile(
    r"https?://(?:www\.)?(?:creativecommons\.org/(?:licenses|publicdomain)|rightsstatements\.org/vocab)/[\w./-]{1,100}",
    re.IGNORECASE,
)
_CC_NAME = re.compile(r"\bCC[ -](BY(?:[ -]NC)?(?:[ -](?:SA|ND))?)[ -]([1-4]\.[05])\b|\bCC0\b", re.IGNORECASE)


def licence_in(data: bytes, picture: Picture) -> str | None:
    """Its URL. A mere notice of copyright is no licence, and damaged metadata gives none."""
    try:
        fields = list(_svg_fields(data) if picture.info.format == "svg" else _raster_fields(picture.metadata))
    except (ValueError, etree.LxmlError):
        return None
    stated = [text.strip() for wanted in _LICENCE_FIELDS for name, text in fields if name == wanted]
    notices = [text for name, text in fields if name in _RIGHTS_FIELDS]
    # A web statement is often only the owner's home page, so a known licence goes before it.
    known = next(filter(None, map(_known_licence, stated + notices)), None)
    return known or next(filter(_URL.fullmatch, stated), None)


def _known_licence(text: str) -> str | None:
    if url := _KNOWN_URL.search(text[:_LONGEST_TEXT]):
        return url[0].rstrip(".")
    name = _CC_NAME.search(text[:_LONGEST_TEXT])
    if name and name[1]:
        return f"https://creativecommons.org/licenses/{name[1].lower().replace(' ', '-')}/{name[2]}/"
    return "https://creativecommons.org/publicdomain/zero/1.0/" if name else None


def _raster_fields(metadata: Metadata) -> Iterator[tuple[str, str]]:
    for name, value in metadata:
        if isinstance(value, str):
            yield str(name).lower(), value
        elif name == "xmp" and isinstance(value, bytes) and value.strip(b"\0 \n"):
            parser = etree.XMLParser(resolve_entities=False, recover=True)
            root = etree.fromstring(value[:_LONGEST_TEXT].strip(b"\0 \n"), parser)
            yield from _rdf_fields(root) if root is not None else ()


def _svg_fields(data: bytes) -> Iterator[tuple[str, str]]:
    if b"RDF" in data or data.startswith((b"\xff\xfe", b"\xfe\xff")):
        parser = etree.XMLParser(resolve_entities="internal", huge_tree=True)  # type: ignore[arg-type]
        # The first alone is about the whole drawing. Further ones came with parts that were pasted in.
        rdf = next(etree.fromstring(data.lstrip(), parser).iter("{*}RDF"), None)
        yield from _rdf_fields(rdf) if rdf is not None else ()


def _rdf_fields(root: etree._Element) -> Iterator[tuple[str, str]]:
    """RDF gives a value as an attribute, as an element's text, or as the resource that an element names."""
    for element in root.iter("*"):
        attributes = {_local(name): str(value) for name, value in element.items()}
        yield from attributes.items()
        if (name := _local(element.tag)) in (*_LICENCE_FIELDS, *_RIGHTS_FIELDS):
            named = attributes.get("resource") or attributes.get("about")
            yield name, named or " ".join(map(str, element.itertext()))


def _local(name: object) -> str:
    return str(name).rpartition("}")[2].rpartition(":")[2].lower()
