"""What breaks those who rely on a released contract.

Both directions count. New services read old records, so nothing may narrow. Old consumers check new
records against the old schema, so nothing may widen, not even by a value of an enum. That leaves new
topics, new optional fields and wording. A keyword that is not known here may not change either.
"""

import json
from collections.abc import Iterator, Mapping

from scripts.contract.examples import EXAMPLES
from scripts.contract.schemas import content_type, event_schema, headers_schema
from shapecrawl_schemas.topics import Topic

_WORDING = {"title", "description", "examples", "definitions"}
_NESTED = {"properties", "required", "anyOf", "enum", "items", "additionalProperties"}
_TOPIC_FACTS = ("key", "content type", "compacted", "single partition", "most bytes")


def snapshot(topics: Mapping[str, Topic]) -> dict:
    """What a release promises."""
    return {
        name: {
            "key": topic.key,
            "content type": content_type(topic),
            "compacted": topic.compacted,
            "single partition": topic.single_partition,
            "most bytes": topic.max_record_bytes,
            "headers": headers_schema(topic),
            "event": event_schema(topic),
            "example": EXAMPLES[name].model_dump(mode="json", exclude_none=True),
            "example id": EXAMPLES[name].event_id(),
        }
        for name, topic in topics.items()
    }


def breaks(released: dict, topics: Mapping[str, Topic]) -> list[str]:
    found = [f"{name}: the topic is gone" for name in released if name not in topics]
    for name, new in snapshot({name: topics[name] for name in released if name in topics}).items():
        old = released[name]
        found += [_changed(name, fact, old, new) for fact in _TOPIC_FACTS if old[fact] != new[fact]]
        for part in ("headers", "event"):
            found += schema_breaks(f"{name} {part}", old[part], new[part])
        try:
            event = topics[name].event.model_validate_json(json.dumps(old["example"]))
        except ValueError:
            found.append(f"{name}: the released example is refused")
        else:
            if event.event_id() != old["example id"]:
                found.append(f"{name}: the same event gets another id")
    return found


def schema_breaks(place: str, old: dict, new: dict) -> list[str]:
    return list(_compare(place, _inlined(old, old), _inlined(new, new)))


def _inlined(node, root: dict):
    """Without references, since the name of a nested model is not on the wire."""
    if isinstance(node, list):
        return [_inlined(one, root) for one in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        target = root["definitions"][node["$ref"].rpartition("/")[2]]
        node = target | {word: value for word, value in node.items() if word != "$ref"}
    return {word: _inlined(value, root) for word, value in node.items()}


def _compare(place: str, old, new) -> Iterator[str]:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        if old != new:
            yield f"{place}: was {old!r}, is {new!r}"
        return
    before, after = _types(old), _types(new)
    if before != after:
        yield f"{place}: type was {' or '.join(before)}, is {' or '.join(after)}"
        return
    for word in sorted((old.keys() | new.keys()) - _WORDING - _NESTED):
        if old.get(word) != new.get(word):
            yield _changed(place, word, old, new)
    yield from _compare_enums(place, old, new)
    yield from _compare_fields(place, old, new)
    for pair in zip(_branches(old), _branches(new), strict=True):
        yield from _compare(place, *pair)
    for word in ("items", "additionalProperties"):
        yield from _compare(f"{place}[]", old.get(word, True), new.get(word, True))


def _compare_enums(place: str, old: dict, new: dict) -> Iterator[str]:
    if ("enum" in old) != ("enum" in new):
        yield _changed(place, "enum", old, new)
    elif "enum" in old:
        yield from (f"{place}: the value {one!r} is gone" for one in old["enum"] if one not in new["enum"])
        yield from (f"{place}: the value {one!r} is new" for one in new["enum"] if one not in old["enum"])


def _compare_fields(place: str, old: dict, new: dict) -> Iterator[str]:
    was_required, is_required = set(old.get("required", ())), set(new.get("required", ()))
    yield from (f"{place}.{name}: is now required" for name in sorted(is_required - was_required))
    for name, field in old.get("properties", {}).items():
        if name not in new.get("properties", {}):
            yield f"{place}.{name}: the field is gone"
            continue
        if name in was_required - is_required:
            yield f"{place}.{name}: is no longer required"
        yield from _compare(f"{place}.{name}", field, new["properties"][name])


def _branches(schema: dict) -> list[dict]:
    return sorted(schema.get("anyOf", ()), key=_types)


def _types(schema: dict) -> list[str]:
    return [kind for branch in _branches(schema) for kind in _types(branch)] or [schema.get("type", "any")]


def _changed(place: str, word: str, old: dict, new: dict) -> str:
    before, after = (repr(side[word]) if word in side else "not set" for side in (old, new))
    return f"{place}: {word} was {before}, is {after}"
