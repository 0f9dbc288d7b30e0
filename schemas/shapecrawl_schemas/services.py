"""The table of services.

The choices of `run` and `--role`, the ACLs, lag, backlogs, metrics and the scripts all come from it. Tests
hold the stages, the Helm chart and the Compose file against it.

Topics are given by name, so that `--help` can read the table without loading pydantic and the events.
"""

from dataclasses import dataclass

# Any group may give up on a record. It then writes a dead letter, and the failure of the record's URL.
FAILURE_TOPICS = ("urls.status", "dead.letters")
# The command and the API send their requests on these.
REQUEST_TOPICS = ("crawls.config", "index.commands", "urls.status")


@dataclass(frozen=True)
class Group:
    """A consumer group. The stage that does its work has the same name."""

    name: str
    reads: tuple[str, ...]
    writes: tuple[str, ...] = ()
    """Besides `FAILURE_TOPICS`."""


@dataclass(frozen=True)
class Service:
    """What `shapecrawl run NAME` starts."""

    name: str
    groups: tuple[Group, ...] = ()
    writes: tuple[str, ...] = ()
    """What it writes outside its groups."""
    follows: tuple[str, ...] = ()
    """What each of its processes reads whole, outside any group. All follow `crawls.config` too."""
    optional: bool = False
    """A cluster is whole without it, so its groups have no lag until they have first run."""


SERVICES: dict[str, Service] = {
    service.name: service
    for service in (
        Service(
            "fetcher",
            (
                Group(
                    "fetcher",
                    reads=("urls.todo",),
                    writes=("pages.raw", "images.found", "pages.unrendered", "resources.fetched"),
                ),
            ),
        ),
        Service("parser", (Group("parser", reads=("pages.raw",), writes=("pages.parsed",)),)),
        Service(
            "shaper",
            (
                Group(
                    "shaper",
                    reads=("images.found", "images.todo"),
                    writes=("shapes.extracted", "images.enriched"),
                ),
            ),
        ),
        Service(
            "indexer",
            (
                Group(
                    "indexer",
                    reads=(
                        "urls.status",
                        "pages.parsed",
                        "shapes.extracted",
                        "index.commands",
                        "crawls.config",
                        "images.enriched",
                        "resources.todo",
                        "watches.reports",
                    ),
                    writes=(
                        "urls.todo",
                        "images.indexed",
                        "images.todo",
                        "crawls.config",
                        "resources.fetched",
                        "watches.matched",
                    ),
                ),
                Group("originals", reads=("images.found",)),
            ),
        ),
        Service("search", writes=(*REQUEST_TOPICS, "images.found"), follows=("images.indexed",)),
        Service(
            "embedder",
            (Group("embedder", reads=("images.todo",), writes=("images.enriched",)),),
            optional=True,
        ),
        Service(
            "renderer",
            (
                Group(
                    "renderer",
                    reads=("pages.unrendered", "resources.fetched"),
                    writes=("pages.raw", "resources.todo"),
                ),
            ),
            optional=True,
        ),
        Service(
            "watcher",
            (Group("watcher", reads=("watches.matched",), writes=("watches.reports",)),),
            optional=True,
        ),
        Service("warc", (Group("warc", reads=("pages.raw", "images.found")),), optional=True),
    )
}

GROUPS: dict[str, Group] = {group.name: group for service in SERVICES.values() for group in service.groups}
OPTIONAL_GROUPS = frozenset(
    group.name for service in SERVICES.values() if service.optional for group in service.groups
)

OPERATOR = "operator"
"""The role of whoever runs the commands. Each service is a role too."""
ROLES = (*SERVICES, OPERATOR)
