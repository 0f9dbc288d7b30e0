"""Runs the steps that a store has not had, in their order.

A position is recorded only after its batch is written, so a kill repeats a batch and skips none.
Several writers may migrate at once: a position moves only from the value that its writer last saw,
and a writer that has been overtaken goes on from the recorded one. The store is marked with the new
format before the first step, so that an earlier release refuses it from then on.

An earlier release's indexer that is already running does not notice, and in a cluster it may write
rows of the old format until it is replaced. So what `setup` has run ahead of the new indexers, they
run once more. Readers do not wait for that.
"""

from dataclasses import dataclass

from shapecrawl_runtime.telemetry.logs import warn_seldom
from shapecrawl_store.interface import Change, Store, StoreRefused
from shapecrawl_store.migrations.steps import STEPS, Migratable
from shapecrawl_store.table import Row, Table
from shapecrawl_store.tables import TABLES

_AGAIN = "again "


class NotMigrated(StoreRefused):
    """A reader would get wrong answers from the store as it is."""


@dataclass(slots=True)
class StepRow(Row):
    """How far a step has come. The id is its number, with `_AGAIN` before it for its second run."""

    position: str = ""
    done: bool = False


MIGRATIONS = Table("migrations", StepRow)


async def pending_steps(store: Store) -> list[int]:
    rows = await store.get(MIGRATIONS, [str(number) for number in STEPS])
    done = {int(row.id) for row in rows.values() if row.done}
    return [number for number in STEPS if number not in done]


async def migrate(store: Migratable, *, ahead: bool = False) -> None:
    """`ahead` says that indexers of an earlier release may still be running."""
    pending = await pending_steps(store)
    if ahead:
        await store.insert(MIGRATIONS, [StepRow(f"{_AGAIN}{number}") for number in pending])
    await store.insert(MIGRATIONS, [StepRow(str(number)) for number in pending])
    runs = [(number, str(number)) for number in pending]
    if not ahead:
        repeats = {f"{_AGAIN}{number}": number for number in STEPS}
        asked = await store.get(MIGRATIONS, repeats)
        runs += [(number, run) for run, number in repeats.items() if run in asked and not asked[run].done]
    # A new store takes the steps too, but nobody needs to hear of that.
    aloud = bool(runs) and any([await store.ids(table, "", 1) for table in TABLES])
    for number, run in runs:
        while not await _run_step(store, number, run, aloud):
            pass


async def _run_step(store: Migratable, number: int, run: str, aloud: bool) -> bool:
    """Returns False if another writer has overtaken this one."""
    row = (await store.get(MIGRATIONS, [run]))[run]
    if row.done:
        return True
    step, recorded = STEPS[number], row.position
    async for position in step(store, recorded):
        if position == recorded:
            continue
        advance = Change(row.id, {"position": position}, when={"position": recorded, "done": False})
        if not await store.update(MIGRATIONS, [advance]):
            return False
        recorded = position
        if aloud:
            log_progress(step=f"{number} of {len(STEPS)}", name=step.__name__, position=position)
    await store.update(MIGRATIONS, [Change(row.id, {"done": True})])
    return True


def log_progress(**fields: str) -> None:
    # As a warning, so that a command says why it takes long.
    warn_seldom("migrating the store", **fields)
