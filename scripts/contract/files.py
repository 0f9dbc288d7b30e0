"""The files under schemas/."""

import json
import tomllib
from collections.abc import Mapping
from pathlib import Path

import yaml

from scripts.contract import asyncapi
from scripts.contract.compatibility import breaks, snapshot
from scripts.contract.examples import EXAMPLES
from scripts.contract.schemas import event_schema
from shapecrawl_schemas.topics import TOPICS, Topic

FOLDER = Path(__file__).parents[2] / "schemas"
BASELINE = "released.json"


class Refused(Exception):
    pass


class _WithoutAliases(yaml.SafeDumper):
    def ignore_aliases(self, data) -> bool:
        return True


def version() -> str:
    return tomllib.loads((FOLDER.parent / "pyproject.toml").read_text())["project"]["version"]


def generated() -> dict[str, str]:
    """By their paths in the folder. The baseline is not among them."""
    text = yaml.dump(asyncapi.document(version()), Dumper=_WithoutAliases, sort_keys=False, width=110)
    files = {"asyncapi.yaml": f"# `python -m scripts.contract` writes this file.\n{text}"}
    for name, topic in TOPICS.items():
        files[f"json/{name}.json"] = _json(event_schema(topic))
        files[f"examples/{name}.json"] = _json(EXAMPLES[name].model_dump(mode="json", exclude_none=True))
    return files


def published(folder: Path) -> dict[str, str]:
    paths = [*folder.glob("asyncapi.yaml"), *folder.glob("json/*"), *folder.glob("examples/*")]
    return {path.relative_to(folder).as_posix(): path.read_text() for path in paths}


def baseline(folder: Path) -> dict:
    return json.loads((folder / BASELINE).read_text())


def write(
    folder: Path, topics: Mapping[str, Topic] = TOPICS, *, release: bool = False, breaking: bool = False
) -> list[str]:
    """Returns the breaks that were let through."""
    found = breaks(baseline(folder)["topics"], topics)
    if found and not (release and breaking):
        raise Refused(
            "\n  ".join(["Nothing was written, since this breaks the released contract:", *found])
            + "\nSee 'The contract of the events' in docs/internals/contributing.md."
        )
    files = generated()
    for name in published(folder).keys() - files.keys():
        (folder / name).unlink()
    if release:
        files[BASELINE] = _json({"version": version(), "topics": snapshot(topics)})
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    return found


def _json(document: dict) -> str:
    return json.dumps(document, indent=2) + "\n"
