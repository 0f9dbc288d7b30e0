"""What a pass says at its end about the hosts that held it back."""

import time

from shapecrawl.base.terminal import counted
from shapecrawl_control.host_troubles import troubles_of_crawl
from shapecrawl_control.progress import held_hosts
from shapecrawl_indexer.frontier.pace import PARK_AFTER_FAILURES
from shapecrawl_store.interface import In, Store
from shapecrawl_store.tables import READY_QUEUES, URLS


async def host_warnings(store: Store, name: str) -> list[str]:
    now, troubles = time.time(), await troubles_of_crawl(store, name)
    troubled = {trouble.host for trouble in troubles}
    held = {host.id: host for host in await held_hosts(store, now) if host.blocked or host.id not in troubled}
    where = {"crawl": name, "queue": In([*READY_QUEUES, "retry"]), "host": In(held)}
    backlogs = await store.count(URLS, where, by=["host"])
    # A dead host may have used up all its URLs' tries.
    dead = [host.id for host in held.values() if host.failures >= PARK_AFTER_FAILURES]
    failed = await store.count(URLS, {"crawl": name, "state": "failed", "host": In(dead)}, by=["host"])
    lines = [trouble.sentences for trouble in troubles]
    for (host_name,), waiting in sorted((dict.fromkeys(failed, 0) | backlogs).items()):
        host = held[host_name]
        state = "blocked" if host.blocked else f"parked for {host.held_until - now:,.0f} s ({host.held_for})"
        lines.append(f"{host_name} is {state}, with {counted(waiting, 'URL')} left for a later run.")
        if host.blocked:
            lines[-1] += f" `shapecrawl host unblock {host_name}` lifts the block."
    return lines
