"""The topics as an AsyncAPI 3 document, seen from the cluster, which sends on all of them."""

import json

from scripts.contract.examples import EXAMPLES
from scripts.contract.schemas import content_type, headers_schema
from shapecrawl_schemas.records import encode
from shapecrawl_schemas.topics import DEAD_LETTERS, IMAGES_INDEXED, TOPICS, URLS_TODO, Topic

_KAFKA = {"bindingVersion": "0.5.0"}


def document(version: str) -> dict:
    channels = {topic.name: _channel(topic) for topic in TOPICS.values()}
    operations = {
        f"send.{name}": _operation("send", name, list(channel["messages"]))
        for name, channel in channels.items()
    }
    channels[URLS_TODO.name]["messages"] |= _seeds()
    operations["receive.seeds"] = _operation("receive", URLS_TODO.name, list(_seeds()))
    return {
        "asyncapi": "3.0.0",
        "info": {
            "title": "shapecrawl",
            "version": version,
            "description": "The Kafka topics of a cluster. SHAPECRAWL_PREFIX goes before each address. "
            "docs/reference/topics.md is the guide.",
        },
        "defaultContentType": "application/json",
        "channels": channels,
        "operations": operations,
    }


def _operation(action: str, channel: str, messages: list[str]) -> dict:
    return {
        "action": action,
        "channel": {"$ref": f"#/channels/{channel}"},
        "messages": [{"$ref": f"#/channels/{channel}/messages/{name}"} for name in messages],
    }


def _channel(topic: Topic) -> dict:
    messages = {topic.event.__name__: _message(topic)}
    if topic.name == IMAGES_INDEXED.name:
        messages["Tombstone"] = {
            "summary": "The image has left. The record has a key, but no value and no headers.",
            "payload": {"type": "null"},
            "bindings": _key(topic),
        }
    configuration = {
        "cleanup.policy": ["compact" if topic.compacted else "delete"],
        "max.message.bytes": topic.max_record_bytes,
    }
    partitions = {"partitions": 1} if topic.single_partition else {}
    return {
        "address": topic.name,
        "summary": topic.summary,
        "messages": messages,
        "bindings": {"kafka": {**partitions, "topicConfiguration": configuration, **_KAFKA}},
    }


def _message(topic: Topic) -> dict:
    record, event = encode(topic, "", EXAMPLES[topic.name]), {"$ref": f"./json/{topic.name}.json"}
    example = {"headers": {name: value.decode() for name, value in record.headers.items()}}
    if topic.carries_body:
        value = {"payload": {"type": "string", "format": "binary"}, "x-event": event}
    else:
        value, example["payload"] = {"payload": event}, json.loads(record.value)
    return {
        "summary": topic.event.__doc__,
        "contentType": content_type(topic),
        "headers": headers_schema(topic),
        **value,
        "bindings": _key(topic),
        "examples": [example],
    }


def _key(topic: Topic) -> dict:
    kind = ["string", "null"] if topic.name == DEAD_LETTERS.name else "string"
    return {"kafka": {"key": {"type": kind, "description": topic.key}, **_KAFKA}}


def _seeds() -> dict:
    return {
        "Seed": {
            "summary": "A seed from anyone, with any key and no headers. It must have no `visit`.",
            "payload": {"$ref": f"./json/{URLS_TODO.name}.json"},
            "examples": [{"payload": {"url": "https://example.org/", "crawl": "signs"}}],
        },
        "BareSeed": {
            "summary": "A URL alone, as a seed of the crawl `default`.",
            "contentType": "text/plain",
            "payload": {"type": "string"},
            "examples": [{"payload": "https://example.org/"}],
        },
    }
