"""What a limited token may ask of the indexer. A kind of request that is not named here is refused."""

from shapecrawl_control.requests import CrawlChange, Replay, Request
from shapecrawl_schemas.access import CrawlSet
from shapecrawl_schemas.crawls import Command
from shapecrawl_search.access.store import Forbidden
from shapecrawl_store.interface import Store
from shapecrawl_store.tables import LISTINGS
from shapecrawl_store.tables.watches import WATCHES


async def check_request(request: Request, crawls: CrawlSet, whole: Store) -> None:
    """Raises `Forbidden`."""
    match request:
        case CrawlChange(name=name, bandwidth=None):
            _check_crawl(name, crawls)
        case Replay(events=events):
            for event in events:
                if not isinstance(event, Command):
                    raise Forbidden
                await check_request(event, crawls, whole)
        case Command(token=None, deed=None, seed=None):
            await _check_command(request, crawls, whole)
        case _:
            raise Forbidden


async def _check_command(command: Command, crawls: CrawlSet, whole: Store) -> None:
    if command.reprocess:
        _check_crawl(command.reprocess.crawl, crawls)
    elif command.watch:
        replaced = [row.watch for row in (await whole.get(WATCHES, [command.subject])).values()]
        for watch in filter(None, [command.watch.watch, *replaced]):
            _check_crawl(watch.crawl, crawls)
    elif command.action == "requeue" and command.visit:
        _check_crawl(command.visit.crawl, crawls)
    elif command.action == "review" or (command.action == "purge" and command.image):
        listing = (await whole.get(LISTINGS, [command.subject])).get(command.subject)
        seen = listing.appearances if listing else None
        if not seen or not seen.crawls or seen.is_added or not all(name in crawls for name in seen.crawls):
            raise Forbidden("Others have this image too, so this needs a token for all crawls.")
    else:
        raise Forbidden


def _check_crawl(name: str | None, crawls: CrawlSet) -> None:
    if name not in crawls:
        raise Forbidden(f"This token is only for these crawls: {crawls}. Name one of them.")
