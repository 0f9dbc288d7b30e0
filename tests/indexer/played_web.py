"""A web of plain values, which answers an indexer's tasks as the other services would."""

import asyncio
from collections import Counter
from dataclasses import dataclass

from shapecrawl_indexer.content.originals import OriginalsStage
from shapecrawl_runtime.service.stage import Delivery
from shapecrawl_schemas import topics
from shapecrawl_schemas.images import FoundImage
from shapecrawl_schemas.pages import Link, PageImage, ParsedPage
from shapecrawl_schemas.records import decode, encode
from tests.indexer.workbench import fetch, image, sha, status

OFTEN = {"budget": 1e9, "min_revisit": 0.01}


@dataclass(frozen=True)
class Page:
    images: tuple = ()
    """Each a URL, the URLs of a picture's renditions, or a `PageImage`."""
    links: tuple = ()
    refusal: str | None = None
    licence: str | None = None
    login: bool = False


@dataclass(frozen=True)
class Picture:
    content: str
    damaged: bool = False


@dataclass(frozen=True)
class Redirect:
    to: str
    code: int = 302


CHALLENGE, BARRED = "challenge", "robots"
_STATUSES = {
    404: {"outcome": "gone", "reason": "not_found"},
    410: {"outcome": "gone", "reason": "gone"},
    403: {"outcome": "failed", "reason": "forbidden"},
    500: {"outcome": "failed", "reason": "server_error"},
}


def renditions(shown):
    return (shown,) if isinstance(shown, str) else shown


def _shown(one, fields):
    if isinstance(one, PageImage):
        return one
    url, *others = renditions(one)
    return PageImage(url=url, alternatives=others or None, **fields)


class PlayedWeb:
    def __init__(self, indexer, answers):
        self.indexer = indexer
        self.answers = answers
        self.instead = None
        """A function of the URL, whose answer stands in for the usual one unless it is None."""
        self.asked = Counter()
        self.unanswered = set()
        """The URLs whose tasks wait for as long as they are in here."""
        self._waiting = []
        self._originals = OriginalsStage(indexer.store, indexer.settings)

    async def until(self, condition):
        """Answers tasks until the coroutine function gives something true."""
        async with asyncio.timeout(60):
            while not await condition():
                await self.step()

    async def times(self, number, *urls):
        """Until each URL has been asked for so many more times."""
        before = self.asked.copy()

        async def enough():
            return all(self.asked[url] >= before[url] + number for url in urls)

        await self.until(enough)

    async def step(self):
        records = await self.indexer.readers[topics.URLS_TODO].poll(1000, 0.05)
        tasks = self._waiting + [decode(topics.URLS_TODO, record) for record in records]
        self._waiting = [task for task in tasks if task.url in self.unanswered]
        tasks = [task for task in tasks if task.url not in self.unanswered]
        self.asked.update(task.url for task in tasks)
        if tasks:
            await self.indexer.send(*[await self._result(task) for task in tasks])

    async def _result(self, task):
        url = task.written or task.url
        answer = (self.instead and self.instead(url)) or self.answers.get(url, 404)
        if isinstance(answer, dict):
            return status(task, **answer)
        if answer == BARRED:
            return status(task, "refused", reason="robots")
        if answer == CHALLENGE:
            return status(task, "failed", reason="challenge", fetch=fetch(202))
        if isinstance(answer, int):
            return status(task, **_STATUSES[answer], fetch=fetch(answer))
        if isinstance(answer, Redirect):
            return status(task, "redirected", location=answer.to, fetch=fetch(answer.code))
        digest = sha(answer.content if isinstance(answer, Picture) else repr(answer))
        if digest == task.last_hash:
            return status(task, "unchanged", fetch=fetch(body_hash=digest))
        if isinstance(answer, Picture):
            return await self._picture(task, answer)
        if task.kind == "image":
            return status(task, "filtered", reason="type", fetch=fetch(content_type="text/html"))
        shown = {"refusal": answer.refusal, "licence": answer.licence, "alt": f"words of {task.url}"}
        return ParsedPage(
            **task.reference(),
            fetch=fetch(body_hash=digest),
            content_hash=digest,
            refusal=answer.refusal if answer.refusal == "noindex" else None,
            login=answer.login,
            links=[Link(url) for url in answer.links],
            images=[_shown(one, shown) for one in answer.images],
        )

    async def _picture(self, task, picture):
        traced = image(task, picture.content)
        found = FoundImage.model_validate(traced.model_dump())
        record = encode(topics.IMAGES_FOUND, found.sha256, found, picture.content.encode())
        await self._originals.handle([Delivery(found, record)])
        if picture.damaged:
            return status(task, "failed", reason="bad_image", fetch=traced.fetch)
        return traced

    async def files(self):
        return {sha256 async for batch in self.indexer.store.blobs.scan() for sha256 in batch}
