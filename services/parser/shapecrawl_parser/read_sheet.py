"""Reading a linked style sheet for its images and imports. No I/O."""

from tinycss2.bytes import decode_stylesheet_bytes
from w3lib.encoding import http_content_type_encoding

from shapecrawl_parser.fingerprints.fingerprints import digest
from shapecrawl_parser.html.dom import Node
from shapecrawl_parser.html.links import References
from shapecrawl_parser.html.text import PageText
from shapecrawl_parser.images.sources import Renditions
from shapecrawl_parser.page import PageContent
from shapecrawl_parser.styles.css import MAX_CSS_LENGTH, read_css
from shapecrawl_parser.styles.page_styles import MAX_SHEETS
from shapecrawl_schemas.crawls import CrawlSettings
from shapecrawl_schemas.styles import Sheet, StyleRule

# Of the rules as JSON, so that they fit one record.
MAX_RULE_BYTES = 500_000


def read_sheet(body: bytes, url: str, content_type: str, settings: CrawlSettings) -> tuple[PageContent, bool]:
    """Also whether it was too long to be read to its end."""
    text, _ = decode_stylesheet_bytes(body, http_content_type_encoding(content_type))
    css = read_css(text)
    references = References(PageText(Node("html")), url, "utf-8")
    renditions = Renditions(references, settings.formats)
    rules: dict[str, StyleRule] = {}
    # Images first, since they matter most if there is no room for all.
    for shown in sorted(css.shown, key=lambda shown: not shown.offers):
        rule = StyleRule(sorted(filter(None, {*shown.needs, shown.defines})), uses=shown.uses)
        for best in renditions.of_offers(shown.offers)[:1]:
            rule.url, rule.written = best, (references.as_written([best]) or {}).get(best, "")
        if rule.url or rule.uses:
            rules[ascii(rule)] = rule
    kept, room, left_out = [], MAX_RULE_BYTES, 0
    for written, rule in rules.items():
        room -= len(written)
        if room >= 0:
            kept.append(rule)
        elif rule.url:
            left_out += 1
    imports = list(dict.fromkeys(filter(None, map(references.url_of, css.imports))))[:MAX_SHEETS]
    content = PageContent(
        [], [], digest([*rules, *imports]), "sitemap", sheet=Sheet(rules=kept, imports=imports)
    )
    content.files = renditions.inline.files_of(rule.url for rule in kept)
    content.images_left_out = left_out + len(renditions.inline.too_large)
    return content, len(text) > MAX_CSS_LENGTH
