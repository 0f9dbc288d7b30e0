import gzip

import pytest

from shapecrawl_parser.sitemaps import files as sitemap_files
from tests.parser.reading import SITE, parsed, parts_of, paths

URLSET = "<?xml version='1.0'?><urlset><url><loc>/a?b&amp;c</loc></url><url><loc>/é</loc></url></urlset>"
FORMS = [
    URLSET,
    f"{SITE}a?b&c\r\n\r\nno url\r\n{SITE}é",
    "<rss><channel><link>/</link><item><link>/a?b&c</link></item><item><link><![CDATA[/é]]></link></item>",
    "<feed><entry><link rel='edit' href='/e'/><link href='/a?b&amp;c'/></entry>"
    "<entry><link href='/é'/></entry>",
    "<urlset><url><loc>/a?b&c</loc><x:y>\x01</x:y></url><url><loc>/é</loc></url><url><loc>/cut-o",
]
LISTED = {
    "atom.xml": 1, "sitemap-with-bom.txt": 2, "sitemap.badns.xml": 2, "sitemap.index.xml": 15,
    "sitemap.ns.xml": 2, "sitemap.txt": 2, "sitemap.txt.gz": 5, "xmlSitemap.gz": 5,
    "hebdenbridgetimes-articles-sitemap.xml": 74, "pagemaps-sitemap.xml": 2,
    "shinpaideshou-news-sitemap.xml": 3, "sitemap-images.xml": 1, "sitemap-links.xml": 3,
    "sitemap-mobile.xml": 3, "sitemap-news.xml": 2, "sitemap-videos-tvshow.xml": 1, "sitemap-videos.xml": 3,
}  # fmt: skip


def test_every_crawler_commons_sitemap(test_data):
    files = (test_data / "crawler-commons/sitemaps").rglob("*.*")
    read = {path.name: parsed(path.read_bytes()) for path in files}
    assert {name: len(sitemap.links) for name, sitemap in read.items()} == LISTED
    assert {sitemap.kind for sitemap in read.values()} == {"sitemap"}
    assert {link.kind for link in read["sitemap.index.xml"].links} == {"sitemap"}
    link = read["xmlSitemap.gz"].links[0]
    assert (link.modified_at, link.changes_every, link.priority) == (1_104_537_600, 30 * 86_400, 0.8)
    images = read["sitemap-images.xml"]
    _, photo = images.images
    assert (photo.page, photo.caption) == (images.links[0].url, "This is the caption.")
    assert photo.licence == "https://creativecommons.org/licenses/by/4.0/legalcode"


@pytest.mark.parametrize("text", FORMS)
@pytest.mark.parametrize("kind", ["page", "sitemap"])
def test_each_form_however_it_is_saved(text, kind):
    plain = text.encode()
    packed = gzip.compress(plain)
    for body in (
        plain,
        f"\n{text}".encode("utf-8-sig"),
        text.encode("utf-16"),
        packed,
        gzip.compress(packed),
    ):
        sitemap = parsed(body, kind=kind)
        assert (sitemap.kind, paths(sitemap.links)) == ("sitemap", ["a?b&c", "%C3%A9"])


def test_ampersands_survive_an_earlier_error():
    body = "<urlset><url><loc>/a</b></url><url><loc>/b?c&amp;d</loc></url></urlset>"
    assert sorted(paths(parsed(body).links)) == ["a", "b?c&d"]


@pytest.mark.parametrize("start", ["<!DOCTYPE html><html>", "Not found <br>", f"{SITE}x\n"])
def test_html_that_answers_a_sitemap_task_is_a_page(start):
    page = parsed(start + "<a href=a>a</a>", kind="sitemap")
    assert (page.kind, paths(page.links)) == ("page", ["a"])


def test_entities_are_not_expanded(tmp_path):
    (tmp_path / "file").write_text("private")
    body = f'<!DOCTYPE urlset [<!ENTITY a "private"><!ENTITY b SYSTEM "{(tmp_path / "file").as_uri()}">]>'
    assert paths(parsed(body + "<urlset><url><loc>/&a;&b;</loc></url></urlset>").links) == ["&a;&b;"]


def test_gzip_is_read_up_to_the_limit_without_half_a_url(monkeypatch):
    monkeypatch.setattr(sitemap_files, "MAX_SITEMAP_BYTES", 40)
    body = gzip.compress(f"{SITE}a\n{SITE}long-name\n".encode())
    assert sitemap_files.sitemap_in(body, expected=True).cut
    assert paths(parsed(body).links) == ["a"]


def test_hints_that_are_wrong_are_left_out():
    hints = "<lastmod>soon</lastmod><changefreq>often</changefreq><priority>nan</priority>"
    (link,) = parsed(f"<urlset><url><loc>/a</loc>{hints}</url></urlset>").links
    assert (link.modified_at, link.changes_every, link.priority) == (None, None, None)
    date = "<pubDate>Sat, 01 Jan 2005 01:00:00 +0100</pubDate>"
    assert parsed(f"<rss><item><link>/a</link>{date}</item></rss>").links[0].modified_at == 1_104_537_600


def test_opt_outs_in_a_sitemaps_header():
    body = "<urlset><url><loc>/a</loc><image:image><image:loc>/b</image:loc></image:image></url></urlset>"
    for said, expected in ("noindex", [None, None]), ("nofollow,noai", ["nofollow", "noai"]):
        sitemap = parsed(body, directives=said.split(","))
        assert [item.refusal for item in (*sitemap.links, *sitemap.images)] == expected


def test_fifty_thousand_urls_come_in_parts():
    names = [str(number) for number in range(50_000)]
    entries = "".join(f"<url><loc>/{n}</loc><i:image><i:loc>/{n}</i:loc></i:image></url>" for n in names)
    parts = parts_of(f"<urlset xmlns:i='urn:i'>{entries}</urlset>")
    assert [(part.part, part.last) for part in parts] == [(n, n == len(parts) - 1) for n in range(len(parts))]
    assert {part.kind for part in parts} == {"sitemap"}
    assert [name for part in parts for name in paths(part.links)] == names
    assert [name for part in parts for name in paths(part.images)] == names
