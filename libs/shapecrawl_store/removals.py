"""Which images an operator has taken out for good."""

from collections.abc import Collection

from shapecrawl_store.interface import Store
from shapecrawl_store.tables import REMOVALS


async def removed_among(store: Store, hashes: Collection[str]) -> set[str]:
    return {row.id for row in (await store.get(REMOVALS, hashes)).values() if not row.lifted}
