"""What operators ask about a host."""

from dataclasses import replace

from shapecrawl_indexer import health
from shapecrawl_indexer.ledger import Ledger
from shapecrawl_indexer.purging import purge_host
from shapecrawl_schemas.crawls import Command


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
            ledger.hosts.forget_turn(host.id)
        case "purge":
            # The marker goes first, so that no file arrives behind the purge's back.
            host = replace(host, blocked=True, purged_at=command.at, answers=[], ailing_since=0)
            host = health.after_access(host, command.at)
            ledger.hosts.set(host)
            await ledger.save()
            await purge_host(ledger.store, host.id)
            ledger.outdated = True
    ledger.hosts.set(replace(host, commanded_at=command.at))
