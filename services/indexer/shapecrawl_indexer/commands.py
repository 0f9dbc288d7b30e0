"""What operators ask about a host."""

from dataclasses import replace

from shapecrawl_indexer.contents import Contents
from shapecrawl_indexer.ledger import Ledger
from shapecrawl_schemas.crawls import Command
from shapecrawl_store.tables import FINGERPRINTS, PAGES, URLS


async def obey(command: Command, ledger: Ledger) -> None:
    await ledger.hosts.load([command.subject])
    host = ledger.hosts[command.subject]
    if command.at <= host.commanded_at:
        return  # A replay.
    match command.action:
        case "block":
            host = replace(host, blocked=True)
        case "unblock":
            host = replace(host, blocked=False, failures=0, held_until=0, held_for="")
        case "slow":
            host = replace(host, least_delay=command.delay)
        case "purge":
            # The marker goes first, so that no file arrives behind the purge's back.
            host = replace(host, blocked=True, purged_at=command.at)
            ledger.hosts.set(host)
            await ledger.save()
            await Contents(ledger.store).remove_host(host.id)
            for table in (URLS, PAGES, FINGERPRINTS):
                await ledger.store.delete(table, {"host": host.id})
            ledger.outdated = True
    ledger.hosts.set(replace(host, commanded_at=command.at))
