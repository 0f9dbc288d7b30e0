"""The published files under schemas/, read as an outsider does: without the models."""

import json
from functools import cache, reduce
from pathlib import Path

import yaml
from jsonschema import Draft7Validator

FOLDER = Path(__file__).parents[2] / "schemas"


@cache
def asyncapi():
    return yaml.safe_load((FOLDER / "asyncapi.yaml").read_text())


def followed(node):
    """What a reference in the AsyncAPI file leads to."""
    if "$ref" not in node:
        return node
    if node["$ref"].startswith("#/"):
        return reduce(dict.__getitem__, node["$ref"].split("/")[1:], asyncapi())
    return json.loads((FOLDER / node["$ref"]).read_text())


def faults(schema, value):
    return [
        f"{error.json_path}: {error.message[:200]}" for error in Draft7Validator(schema).iter_errors(value)
    ]


def event_faults(topic, event):
    return faults(followed({"$ref": f"json/{topic}.json"}), event)


def closed(schema):
    """The schema, but refusing fields that it does not name."""
    if isinstance(schema, list):
        return [closed(one) for one in schema]
    if not isinstance(schema, dict):
        return schema
    inner = {word: closed(value) for word, value in schema.items()}
    return {"additionalProperties": False} | inner if "properties" in schema else inner
