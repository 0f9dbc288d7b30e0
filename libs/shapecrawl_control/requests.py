"""What an operator can ask for."""

from typing import Any

from pydantic import Field

from shapecrawl_schemas.access import Actor, Deed
from shapecrawl_schemas.base import Binary, CrawlName, Model
from shapecrawl_schemas.crawls import Command, CrawlConfig, CrawlSettings, CrawlState
from shapecrawl_schemas.images import FoundImage
from shapecrawl_schemas.urls import UrlStatus


class _Request(Model):
    by: Actor | None = None
    """By default, the user of the process that sends it."""


class CrawlChange(_Request):
    """What is None stays as it is."""

    name: CrawlName
    state: CrawlState | None = None
    settings: CrawlSettings | None = None
    amendments: dict[str, Any] = Field(default_factory=dict)
    """Single settings, so that another sender's change to the others is kept."""
    seeds: list[str] = Field(default_factory=list)
    """Canonical URLs."""
    bandwidth: int | None = Field(default=None, ge=0)
    """0 lifts the cap."""

    @property
    def starts(self) -> bool:
        return self.state == "running" and self.settings is not None

    def made_to(self, config: CrawlConfig, now: float) -> CrawlConfig:
        revision = config.revision + 1
        deleted = config.deleted_revision
        if config.state == "deleted":
            deleted = deleted or config.revision
        elif self.state == "deleted":
            deleted = revision
        new = CrawlConfig(name=self.name, revision=revision, changed_at=now, deleted_revision=deleted)
        if "deleted" in (self.state, config.state) and not self.starts:
            return new.model_copy(update={"state": "deleted"})
        settings = self.settings
        if self.amendments:
            whole = (settings or config.settings).model_dump() | self.amendments
            settings = CrawlSettings.model_validate(whole)
        new.state, new.settings = self.state or config.state, settings or config.settings
        if self.bandwidth is None:
            new.bandwidth = config.bandwidth
        else:
            new.bandwidth = self.bandwidth or None  # 0 lifts the cap.
        new.classifier = config.classifier_for(settings)
        new.sight = config.sight_for(settings)
        anew = self.state == "running" or new.settings.max_time != config.settings.max_time
        new.started_at = now if anew else config.started_at or config.changed_at
        return new


class Replay(_Request):
    """Events that are sent as they stand: removals, or what queues the URLs of dead letters again."""

    events: list[Command | UrlStatus]


class ListRows(_Request):
    """Rows of an imported list, each as the discovery of its image."""

    rows: list[UrlStatus]


class NewImage(_Request):
    """A file to add."""

    image: FoundImage
    body: Binary


class Note(_Request):
    """Only an entry in the audit log, for a change that is made in another way."""

    noted: Deed


Request = CrawlChange | Command | Replay | ListRows | NewImage | Note
