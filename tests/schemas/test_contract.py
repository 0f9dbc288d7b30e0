import copy
import json
import shutil
from dataclasses import replace
from typing import Literal

import pytest
from jsonschema import Draft7Validator
from pydantic import Field, create_model

from scripts.contract.compatibility import breaks, schema_breaks, snapshot
from scripts.contract.files import BASELINE, FOLDER, Refused, baseline, generated, published, write
from shapecrawl_schemas.images import Shape
from shapecrawl_schemas.topics import TOPICS
from tests.support.contract import asyncapi, event_faults, followed

TODAY = snapshot(TOPICS)
SHAPES = "shapes.extracted"


def with_fields(name, **fields):
    topic = TOPICS[name]
    event = create_model(topic.event.__name__, __base__=topic.event, __doc__="Changed.", **fields)
    return TOPICS | {name: replace(topic, event=event)}


def test_the_published_files_are_those_of_the_models():
    found, wanted = published(FOLDER), generated()
    stale = sorted(name for name in found | wanted if found.get(name) != wanted.get(name))
    assert not stale, "run `python -m scripts.contract`"


def test_nothing_breaks_the_released_contract():
    assert breaks(baseline(FOLDER)["topics"], TOPICS) == []


@pytest.mark.parametrize("name", TOPICS)
def test_each_example_meets_its_schema_and_an_empty_event_does_not(name):
    Draft7Validator.check_schema(json.loads((FOLDER / f"json/{name}.json").read_text()))
    example = json.loads((FOLDER / f"examples/{name}.json").read_text())
    assert event_faults(name, example) == []
    assert event_faults(name, example | {"of_a_later_release": 1}) == []
    assert event_faults(name, {})


@pytest.mark.parametrize(("crawl", "valid"), [("vögel-2", True), ("鳥", True), ("a b", False), ("-a", False)])
def test_a_crawl_may_be_named_in_any_script(crawl, valid):
    assert (event_faults("urls.todo", {"url": "https://example.org/", "crawl": crawl}) == []) == valid


def test_the_asyncapi_file_has_every_topic_and_its_examples_fit():
    document = asyncapi()
    assert [channel["address"] for channel in document["channels"].values()] == list(TOPICS)
    messages = [
        followed(one) for operation in document["operations"].values() for one in operation["messages"]
    ]
    assert len(messages) == sum(len(channel["messages"]) for channel in document["channels"].values())
    for message in messages:
        for example in message.get("examples", []):
            for part, value in example.items():
                Draft7Validator(followed(message[part])).validate(value)


@pytest.mark.parametrize(
    ("topics", "complaint"),
    [
        (with_fields(SHAPES, depth=(int, ...)), "event.depth: is now required"),
        (with_fields(SHAPES, text=(str, ...)), "event.text: is now required"),
        (with_fields(SHAPES, format=(str, "png")), "event.format: is no longer required"),
        (with_fields(SHAPES, text=(int, 0)), "event.text: type was string, is integer"),
        (with_fields(SHAPES, text=(str | None, "")), "event.text: type was string, is null or string"),
        (with_fields(SHAPES, text=(str, "none")), "event.text: default was '', is 'none'"),
        (with_fields(SHAPES, text=(str, Field("", max_length=9))), "maxLength was not set, is 9"),
        (with_fields(SHAPES, text=(str, Field("", alias="words"))), "event.text: the field is gone"),
        (
            with_fields(SHAPES, shapes=(list[create_model("S", __base__=Shape, method=(int, 0))], [])),
            "event.shapes[].method: type was string, is integer",
        ),
        (with_fields("urls.todo", kind=(Literal["page", "image"], "page")), "the value 'sitemap' is gone"),
        (
            with_fields("urls.todo", kind=(Literal["page", "image", "sitemap", "feed"], "page")),
            "the value 'feed' is new",
        ),
        (TOPICS | {SHAPES: replace(TOPICS[SHAPES], key="URL")}, "key was 'host', is 'URL'"),
        (TOPICS | {SHAPES: replace(TOPICS[SHAPES], compacted=True)}, "compacted was False, is True"),
        (TOPICS | {SHAPES: replace(TOPICS[SHAPES], carries_body=True)}, "headers.ce_event: is now required"),
        ({name: topic for name, topic in TOPICS.items() if name != SHAPES}, "the topic is gone"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_breaking_change_is_named(topics, complaint):
    assert any(complaint in line for line in breaks(TODAY, topics)), breaks(TODAY, topics)


def test_another_id_for_the_same_event_breaks(monkeypatch):
    monkeypatch.setattr(TOPICS[SHAPES].event, "identity", lambda event: (event.sha256,))
    assert breaks(TODAY, TOPICS) == [f"{SHAPES}: the same event gets another id"]


def test_optional_fields_new_topics_and_wording_break_nothing():
    outline = create_model("Outline", __base__=Shape, corners=(int, 0))
    shapes = list[outline], Field(default_factory=list, description="Other words.")
    grown = with_fields(SHAPES, depth=(int | None, None), shapes=shapes)
    assert breaks(TODAY, grown | {"new": replace(TOPICS[SHAPES], name="new")}) == []


def test_a_field_named_like_wording_still_counts():
    old = TODAY["pages.parsed"]["event"]
    new = copy.deepcopy(old)
    del new["properties"]["title"]
    assert schema_breaks("page", old, new) == ["page.title: the field is gone"]


def test_regenerating_mends_drift_but_lets_no_break_through(tmp_path):
    shutil.copy(FOLDER / BASELINE, tmp_path)
    (tmp_path / "json").mkdir()
    (tmp_path / "json/forgotten.json").write_text("{}")
    broken = with_fields(SHAPES, text=(int, 0))
    for options in ({}, {"release": True}):
        with pytest.raises(Refused, match="type was string"):
            write(tmp_path, broken, **options)
    assert list(published(tmp_path)) == ["json/forgotten.json"]

    write(tmp_path)
    assert published(tmp_path) == generated()
    assert baseline(tmp_path) == baseline(FOLDER)

    assert write(tmp_path, broken, release=True, breaking=True)
    assert baseline(tmp_path)["topics"] == snapshot(broken)
