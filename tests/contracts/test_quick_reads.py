"""The embedded store's reads that skip its thread."""

import asyncio
import threading
import time

from shapecrawl_store.backends import sql, sqlite
from shapecrawl_store.backends.sqlite import SqliteStore
from shapecrawl_store.tables import HOSTS, HostRow


async def test_a_long_read_leaves_the_event_loop_and_no_read_overtakes_a_write(tmp_path, monkeypatch):
    store, rows = await SqliteStore.open(tmp_path, write=True), [HostRow(f"{n:04}", n) for n in range(900)]
    on_the_loop, loaded = [], sql.loaded

    def noting(*arguments):
        found = loaded(*arguments)
        on_the_loop.append(threading.current_thread() is threading.main_thread())
        return found

    monkeypatch.setattr(sql, "loaded", noting)
    try:
        await store.put(HOSTS, rows)
        for seconds in (60, -1):
            monkeypatch.setattr(sqlite, "_QUICK_SECONDS", seconds)
            assert await store.find(HOSTS, {}, order=["id"], limit=900) == rows
        assert on_the_loop == [True, False]

        late = HostRow("late", 1)
        _, _, found = await asyncio.gather(
            store._call(lambda: time.sleep(0.05)), store.put(HOSTS, [late]), store.get(HOSTS, ["late"])
        )
        assert found == {"late": late}
    finally:
        await store.close()
