from shapecrawl_parser.parts import encode_in_parts
from shapecrawl_runtime.bus.interface import check_sizes
from shapecrawl_schemas.pages import Link, PageImage, ParsedPage
from shapecrawl_schemas.records import decode
from shapecrawl_schemas.topics import JSON_RECORD_BYTES, PAGES_PARSED
from shapecrawl_schemas.urls import Fetch


def page_with(**content) -> ParsedPage:
    return ParsedPage(url="http://site.test:81/".ljust(4096, "p"), visit=3, fetch=Fetch(at=1), **content)


def split(page: ParsedPage) -> tuple[list[ParsedPage], int]:
    records, left_out = encode_in_parts(page)
    check_sizes(records, JSON_RECORD_BYTES)
    assert {record.key for record in records} == {b"site.test"}
    assert len({record.headers["ce_id"] for record in records}) == len(records)
    return [decode(PAGES_PARSED, record) for record in records], left_out


def test_a_usual_page_is_one_record():
    page = page_with(text="owl", links=[Link("http://site.test/a")])
    assert split(page) == ([page], 0)


def test_overflowing_links_go_first_and_the_content_last():
    links = [Link(f"http://site.test/{number}", 'я"' * 30) for number in range(20_000)]
    page = page_with(
        title="T", text="🦉" * 100_000, links=links, images=[PageImage(url="http://a/", alt="A")]
    )
    (*earlier, last), _ = split(page)
    assert len(earlier) > 1
    assert [link for part in (*earlier, last) for link in part.links] == links
    for number, part in enumerate(earlier):
        assert part == page_with(part=number, last=False, links=part.links)
    assert last == page.model_copy(update={"part": len(earlier), "links": last.links})


def test_all_images_stay_and_lose_their_nearby_text_first():
    images = [PageImage(url=f"http://site.test/{n}.png", alt="An owl", nearby="я" * 300) for n in range(5000)]
    (last,), left_out = split(page_with(images=images))
    assert [(image.url, image.alt) for image in last.images] == [(image.url, "An owl") for image in images]
    assert left_out == 0


def test_images_whose_urls_alone_do_not_fit_are_counted():
    images = [PageImage(url=f"http://site.test/{number}/".ljust(4000, "x")) for number in range(300)]
    (last,), left_out = split(page_with(images=images))
    assert 0 < left_out < 50
    assert last.images == images[:-left_out]
