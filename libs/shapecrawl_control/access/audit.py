"""The log of who changed what: how a request is put into words, and reading the log.

An entry holds no URL and no free text of a request, since either may hold a password or a key.
"""

import getpass
import os
import socket
import time
import uuid
from typing import Any, TypeVar

from pydantic import BaseModel

from shapecrawl_control.requests import CrawlChange, ListRows, NewImage, Note, Replay, Request
from shapecrawl_schemas.access import Actor, Deed
from shapecrawl_schemas.crawls import ALL_CRAWLS, Command
from shapecrawl_store.interface import Store
from shapecrawl_store.tables.access import AuditRow
from shapecrawl_store.tables.watches import WATCHES

R = TypeVar("R", bound=Request)

_VERBS = {"running": "resume", "paused": "pause", "stopped": "stop", "deleted": "delete"}
_FREE_TEXT = ("topic", "like", "include", "exclude")
_MOST_NAMED = 100


class Entry(BaseModel):
    id: str
    at: float
    who: str
    via: str
    action: str
    subject: str
    crawl: str | None
    detail: str

    @classmethod
    def of(cls, row: AuditRow) -> "Entry":
        deed = row.deed.model_dump() | {"crawl": row.of_crawl or None}
        return cls(id=row.id, at=row.at, who=row.by.name, via=row.by.via, **deed)


def local_user() -> Actor:
    try:
        user = getpass.getuser()
    except (KeyError, OSError):  # A container's user often has no name.
        user = f"uid-{os.getuid()}"
    name = f"{user[:100]}@{socket.gethostname()}"
    return Actor(name=name.encode(errors="replace").decode(), via="command")


def signed(request: R, by: Actor | None = None) -> R:
    """Unless it already names who asks."""
    return request if request.by else request.model_copy(update={"by": by or local_user()})  # type: ignore[return-value]


async def entry_for(request: Request, store: Store) -> Command | None:
    deed = deed_of(request)
    if deed is None:
        return None
    if deed.action == "watch.remove":  # The request does not say whose it is.
        row = (await store.get(WATCHES, [deed.subject])).get(deed.subject)
        deed.crawl = (row.watch.crawl or "") if row and row.watch else ""
    return Command(action="requeue", subject=uuid.uuid4().hex, at=time.time(), deed=deed, by=request.by)


def deed_of(request: Request) -> Deed | None:
    match request:
        case Note():
            return request.noted
        case CrawlChange():
            return _of_crawl(request)
        case Command():
            return _of_command(request)
        case Replay():
            return _of_replay(request)
        case NewImage():
            return Deed(action="image.add", subject=request.image.sha256)
        case ListRows():
            return None  # An import comes in thousands of these, after the start of its crawl.


def _of_crawl(change: CrawlChange) -> Deed:
    verb = "start" if change.starts else _VERBS[change.state] if change.state else "change"
    if change.name == ALL_CRAWLS:
        if change.bandwidth is None:
            return Deed(action=f"all.{verb}")
        return Deed(action="all.bandwidth", detail=str(change.bandwidth or "off"))
    given = change.settings.model_dump(exclude_defaults=True) if change.settings else {}
    seeds = {"seeds": len(change.seeds)} if change.seeds else {}
    given |= change.amendments
    if "like_images" in given:
        given["like_images"] = len(given["like_images"])
    detail = _listed(seeds | given)
    return Deed(action=f"crawl.{verb}", subject=change.name, crawl=change.name, detail=detail)


def _of_command(command: Command) -> Deed:
    subject = command.subject
    if command.token:
        grant = command.token.grant
        if not grant:
            return Deed(action="token.revoke", subject=subject)
        detail = _listed({"role": grant.role, "crawls": grant.crawls or "(all)"})
        return Deed(action="token.add", subject=subject, detail=detail)
    if command.watch:
        watch = command.watch.watch
        action = "watch.add" if watch else "watch.remove"
        return Deed(action=action, subject=subject, crawl=(watch and watch.crawl) or "")
    if command.reprocess:
        crawl = command.reprocess.crawl or ""
        detail = _listed(command.reprocess.model_dump(exclude={"crawl"}, exclude_defaults=True))
        return Deed(action="images.reprocess", subject=crawl, crawl=crawl, detail=detail)
    if command.image:
        return Deed(action="image.remove" if command.action == "purge" else "image.allow", subject=subject)
    match command.action:
        case "rank":
            return Deed(action="crawl.rank", subject=subject, crawl=subject)
        case "review":
            return Deed(action="review.withdraw" if command.withdraw else "review.add", subject=subject)
        case "requeue":
            target = command.visit or command.seed
            action = "seed.remove" if command.withdraw else "url.requeue"
            return Deed(action=action, subject=subject, crawl=target.crawl if target else "")
        case "slow" if command.at_once:
            return Deed(action="host.parallel", subject=subject, detail=f"requests={command.at_once}")
        case "slow":
            return Deed(action="host.slow", subject=subject, detail=f"delay={command.delay:g}")
        case _:
            return Deed(action=f"host.{command.action}", subject=subject)


def _of_replay(replay: Replay) -> Deed | None:
    deeds = [
        _of_command(event) if isinstance(event, Command) else Deed(action="url.requeue", crawl=event.crawl)
        for event in replay.events
    ]
    if len(deeds) < 2:
        return next(iter(deeds), None)
    subjects = list(dict.fromkeys(deed.subject for deed in deeds if deed.subject))
    crawls = {deed.crawl for deed in deeds}
    return Deed(
        action=deeds[0].action,
        crawl=crawls.pop() if len(crawls) == 1 else "",
        detail=_listed({"count": len(deeds), "subjects": subjects[:_MOST_NAMED]}),
    )


def _listed(values: dict[str, Any]) -> str:
    def shown(name: str, value: Any) -> str:
        if name in _FREE_TEXT:
            return "(given)" if value else "(none)"
        return ",".join(map(str, value)) if isinstance(value, list) else str(value)

    return " ".join(f"{name}={shown(name, value)}" for name, value in values.items())[:10_000]
