import json
from dataclasses import replace

import pytest

from scripts.contract.examples import EXAMPLES
from shapecrawl_schemas.crawls import Command, CrawlConfig
from shapecrawl_schemas.dead_letters import DeadLetter
from shapecrawl_schemas.images import ExtractedShapes, FoundImage, IndexedImage, Shape
from shapecrawl_schemas.jobs import Embedding, Enrichment, ImageJob
from shapecrawl_schemas.pages import Link, PageImage, ParsedPage, RawPage
from shapecrawl_schemas.records import EVENT_HEADER, BadRecord, Record, decode, encode, task_of
from shapecrawl_schemas.rendering import ResourceReply, ResourceRequest
from shapecrawl_schemas.topics import PAGES_PARSED, PAGES_RAW, SHAPES_EXTRACTED, TOPICS, URLS_TODO
from shapecrawl_schemas.urls import Discovery, Fetch, Resource, Task, UrlStatus

URL = "http://a.test/"
VISIT = {"url": URL, "crawl": "bücher", "visit": 0}
FETCHED = {**VISIT, "fetch": Fetch(at=1.5, http_status=200)}
IMAGE = {"sha256": "a" * 64, "format": "png", "width": 2, "height": 3}
JOB = {"sha256": "a" * 64, "job": "embedding", "version": "a/model", "asked_at": 1}
SHAPES = [Shape(polygon=[(0, 0), (2, 0), (0, 2.5)], confidence=0.5)]
EVENTS = {
    "watches.reports": EXAMPLES["watches.reports"],
    "watches.matched": EXAMPLES["watches.matched"],
    "pages.unrendered": EXAMPLES["pages.unrendered"],
    "resources.todo": ResourceRequest(
        url="http://a.test/a.js", resource=Resource(id="1", reply_to="a.test"), expires=1
    ),
    "resources.fetched": ResourceReply(id="1", http_status=200),
    "urls.todo": Task(**VISIT, etag='"é"'),
    "pages.raw": RawPage(**FETCHED),
    "images.found": FoundImage(**FETCHED, **IMAGE),
    "pages.parsed": ParsedPage(**FETCHED, links=[Link(URL, "日本語")], images=[PageImage(url=URL)]),
    "shapes.extracted": ExtractedShapes(**FETCHED, **IMAGE, shapes=SHAPES, thumbnail=b"\xff\xfe\0"),
    "urls.status": UrlStatus(url=URL, outcome="discovered", at=1, discovery=Discovery(page=URL)),
    "images.indexed": IndexedImage(
        **IMAGE, urls=[], pages=[], crawls=[], text="", shapes=SHAPES, changed_at=1
    ),
    "images.todo": ImageJob(**JOB, width=2, height=3),
    "images.enriched": Enrichment(**JOB, embedding=Embedding(model="a/model", vector=b"\xff\xfe")),
    "crawls.config": CrawlConfig(name="c", revision=1),
    "index.commands": Command(action="block", subject="a.test", at=1),
    "dead.letters": DeadLetter(topic="t", partition=0, offset=1, service="s", reason="r", detail="", at=1),
}


def with_document(topic, record, document):
    if topic.carries_body:
        return replace(record, headers={**record.headers, EVENT_HEADER: document})
    return replace(record, value=document)


@pytest.mark.parametrize("name", TOPICS)
def test_every_topic_carries_a_cloudevent_that_an_older_reader_accepts(name):
    topic, event = TOPICS[name], EVENTS[name]
    record = encode(topic, "key", event, b"\xff body")
    assert decode(topic, record) == event
    assert (record.value == b"\xff body") == topic.carries_body
    assert {
        "ce_specversion": b"1.0",
        "ce_id": event.event_id().encode(),
        "ce_source": b"shapecrawl",
        "ce_type": b"shapecrawl." + name.encode(),
        "content-type": b"application/octet-stream" if topic.carries_body else b"application/json",
    }.items() <= record.headers.items()

    # The empty objects are mappings, where any name is data.
    newer = json.loads(
        event.model_dump_json(), object_hook=lambda fields: fields | {"newer": [1]} if fields else fields
    )
    assert decode(topic, with_document(topic, record, json.dumps(newer).encode())) == event


@pytest.mark.parametrize("name", TOPICS)
@pytest.mark.parametrize(
    "document", [b"", b" ", b"{}", b'{"url": 1}', b"{\xff", b"\xff", b'"', b'{"a":' * 9999]
)
def test_rubbish_is_a_bad_record_with_a_short_message(name, document):
    topic = TOPICS[name]
    with pytest.raises(BadRecord, match=r"^.{10,300}$"):
        decode(topic, with_document(topic, Record(name, None, None), document))


def test_an_id_is_the_same_on_a_replay_and_differs_between_events():
    page = EVENTS["pages.parsed"]
    assert page.model_copy(update={"fetch": Fetch(at=99)}).event_id() == page.event_id()
    changes = [{"visit": 1}, {"part": 1}, {"crawl": "other"}, {"url": URL + "x"}]
    events = [*EVENTS.values(), *(page.model_copy(update=change) for change in changes)]
    assert len({event.event_id() for event in events}) == len(events)
    # Consumers may have stored ids, so they outlive a process and a release.
    assert page.event_id() == "2a26eb7e30f3cc25ef059477bdda9147"


@pytest.mark.parametrize(
    "value", ["{}", " {}\r\n", "\ufeff{}", '"{}"', '{{"url": "{}"}}', '\ufeff\n{{"url": "{}"}}\r']
)
def test_a_seed_is_read_however_it_was_written(value):
    assert decode(URLS_TODO, Record(URLS_TODO.name, None, value.format(URL).encode())) == Task(url=URL)


def test_a_task_is_known_from_the_headers_of_an_unreadable_record():
    record = replace(encode(PAGES_PARSED, "k", EVENTS["pages.parsed"]), value=b"junk")
    assert task_of(record).reference() == VISIT | {"revision": 0}
    for header, value in [
        ("ce_visit", b"x"),
        ("ce_visit", b"-1"),
        ("ce_crawl", b""),
        ("ce_subject", b"\xff"),
    ]:
        assert task_of(replace(record, headers={**record.headers, header: value})) is None
    assert task_of(encode(URLS_TODO, "k", Task(url=URL))) is None


@pytest.mark.parametrize(
    ("topic", "fields", "fault"),
    [
        (PAGES_RAW, {"fetch": {"at": float("nan")}}, "fetch.at"),
        (PAGES_PARSED, {"links": [{"url": URL, "score": float("inf")}]}, "links.0.score"),
        (PAGES_PARSED, {"crawl": "a\n"}, "crawl"),
        (SHAPES_EXTRACTED, {"sha256": "../" + "a" * 61}, "sha256"),
        (SHAPES_EXTRACTED, {"thumbnail": "not base64"}, "thumbnail"),
    ],
)
def test_a_bad_field_is_named(topic, fields, fault):
    document = json.dumps(EVENTS[topic.name].model_dump(mode="json") | fields).encode()
    with pytest.raises(BadRecord, match=f"^{fault}: "):
        decode(topic, with_document(topic, Record(topic.name, None, None), document))
