"""Getting the models before a data folder is opened, so that a failed download leaves it untouched."""

import asyncio
import concurrent.futures
import threading
from collections.abc import Callable

from shapecrawl.base import terminal
from shapecrawl.base.live_line import live_line
from shapecrawl_models import hub
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.crawls import OutlineLevel


async def prepare_models(settings: Settings, outlines: OutlineLevel = "fine") -> None:
    """A cluster's embedders get their own."""
    if settings.clustered or not settings.has_models:
        return
    names = [settings.embedding_model]
    if outlines != "fast":
        names.append(settings.subject_model)
    if outlines == "best":
        names.append(settings.edge_model)
    await fetch_models(settings, names)


async def fetch_models(settings: Settings, names: list[str]) -> None:
    announced: set[str] = set()
    with live_line() as show:

        def report(what: str, done: int, total: int) -> None:
            if what not in announced:
                announced.add(what)
                terminal.note(f"{what}{f' ({total / 1e6:,.0f} MB)' if total else ''}. This happens once.")
            show(f"{what}: {done / 1e6:,.0f} of {total / 1e6:,.0f} MB" if total else what)

        await _in_daemon_thread(lambda: hub.prepare(settings, names, report))


async def _in_daemon_thread(work: Callable[[], None]) -> None:
    """Unlike the threads of `asyncio.to_thread`, this one does not hold up Ctrl-C."""
    outcome: concurrent.futures.Future[None] = concurrent.futures.Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            work()
        except Exception as error:
            outcome.set_exception(error)
        else:
            outcome.set_result(None)

    threading.Thread(target=run, daemon=True).start()
    await asyncio.wrap_future(outcome)
