"""JSON Schemas of a topic's event and headers, in draft 7, which AsyncAPI builds on."""

import re

from pydantic.json_schema import GenerateJsonSchema

from shapecrawl_schemas.records import EVENT_HEADER
from shapecrawl_schemas.topics import URLS_STATUS, Topic
from shapecrawl_schemas.urls import UrlEvent

DRAFT = "http://json-schema.org/draft-07/schema#"
_WORD_CLASS = re.compile(r"\[[^\]]*\\w[^\]]*\]|\\w")


class _Draft7(GenerateJsonSchema):
    def field_title_should_be_set(self, schema) -> bool:
        return False

    def tuple_schema(self, schema) -> dict:
        described = super().tuple_schema(schema)
        places = described.pop("prefixItems", None)
        if places:
            described["items"] = places[0] if places.count(places[0]) == len(places) else places
        return described

    def generate_inner(self, schema) -> dict:
        described = super().generate_inner(schema)
        if "pattern" in described and "x7f" not in described["pattern"]:
            # For pydantic \w is a letter of any script, for JSON Schema only an ASCII one.
            return described | {"pattern": _WORD_CLASS.sub(r"(?:\g<0>|[^\\x00-\\x7f])", described["pattern"])}
        return described


def event_schema(topic: Topic) -> dict:
    schema = topic.event.model_json_schema(ref_template="#/definitions/{model}", schema_generator=_Draft7)
    parts = schema.pop("$defs", None)
    heading = {"$schema": DRAFT, "title": schema.pop("title"), "description": schema.pop("description")}
    return heading | schema | ({"definitions": parts} if parts else {})


def content_type(topic: Topic) -> str:
    return "application/octet-stream" if topic.carries_body else "application/json"


def headers_schema(topic: Topic) -> dict:
    sources = ["shapecrawl", *(["shapecrawl/dead-letters"] if topic.name == URLS_STATUS.name else [])]
    always = {
        "ce_specversion": {"const": "1.0"},
        "ce_id": {"pattern": "^[0-9a-f]{32}$", "description": "The same each time the event is produced."},
        "ce_source": {"enum": sources},
        "ce_type": {"const": f"shapecrawl.{topic.name}"},
        "content-type": {"const": content_type(topic)},
    }
    sometimes = {}
    if issubclass(topic.event, UrlEvent):
        always["ce_subject"] = {"description": "The event's `url`."}
        always["ce_crawl"] = {"description": "The event's `crawl`."}
        sometimes["ce_visit"] = {"pattern": "^[0-9]+$", "description": "The event's `visit`, if it has one."}
    if topic.carries_body:
        always[EVENT_HEADER] = {
            "contentMediaType": "application/json",
            "description": f"The event, as json/{topic.name}.json describes it.",
        }
    properties = {name: {"type": "string", **rules} for name, rules in (always | sometimes).items()}
    return {"type": "object", "properties": properties, "required": list(always)}
