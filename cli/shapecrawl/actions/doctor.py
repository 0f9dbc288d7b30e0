"""Checking MongoDB, the data folder and the file of logins."""

import os
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_store.backends.sqlite import DATABASE_FILE, SqliteStore
from shapecrawl_store.interface import FORMAT_VERSION
from shapecrawl_store.migrations.runner import NotMigrated


@dataclass(frozen=True)
class Finding:
    check: str
    ok: bool
    message: str
    """Of a fault: what is wrong, and what to do."""


def verdict(check: str, faults: Iterable[str], all_well: str) -> list[Finding]:
    return [Finding(check, False, fault) for fault in faults] or [Finding(check, True, all_well)]


_LEAST_FREE_BYTES = 100 * 10**6
_CURRENT = f"It has format {FORMAT_VERSION}, this release's."


async def check_mongo(url: str, database: str, *, write: bool) -> list[Finding]:
    from shapecrawl_store.backends.mongo import MongoStore

    denied, behind = [], []
    try:
        store = MongoStore(url, database, write=False)
        try:
            if write and not await store.may_write():
                denied.append(f"The user may not write to {database}. Give it the role readWrite there.")
            if not await store.is_migrated():
                behind.append(
                    f"The database {database} is new, or from an earlier release. "
                    "Check SHAPECRAWL_DATABASE, then run `shapecrawl setup`."
                )
        finally:
            await store.close()
    except ShapecrawlError as error:
        return [Finding("mongodb", False, str(error))]
    return verdict("mongodb", denied, f"Connected to {database}.") + verdict("store", behind, _CURRENT)


async def check_folder(folder: Path) -> list[Finding]:
    findings = [_room_in(folder.absolute())]
    if not os.path.exists(folder / DATABASE_FILE):
        return [*findings, Finding("store", True, "There is none yet. The first crawl makes it.")]
    try:
        await (await SqliteStore.open(folder, write=False)).close()
    except NotMigrated:
        earlier = "It is from an earlier release. The next command that opens it migrates it."
        return [*findings, Finding("store", True, earlier)]
    except ShapecrawlError as error:
        return [*findings, Finding("store", False, str(error))]
    return [*findings, Finding("store", True, _CURRENT)]


def check_credentials(path: Path) -> Finding:
    from shapecrawl_fetcher.http.credentials import read_credentials

    try:
        origins = ", ".join(read_credentials(path))
    except ShapecrawlError as error:
        return Finding("credentials", False, str(error))
    return Finding("credentials", True, f"{path} has logins for {origins}.")


def _room_in(folder: Path) -> Finding:
    nearest = next(path for path in (folder, *folder.parents) if os.path.exists(path))
    free = shutil.disk_usage(nearest).free
    if not nearest.is_dir():
        fault = f"{nearest} is not a folder. Move it"
    elif not os.access(nearest, os.W_OK | os.X_OK):
        fault = f"This user may not write to {nearest}. Allow it"
    elif free < _LEAST_FREE_BYTES:
        fault = f"The disk of {folder} has only {free // 10**6} MB free. Make room"
    else:
        return Finding("folder", True, f"{folder} can be written, with {free / 10**9:,.1f} GB free.")
    return Finding("folder", False, f"{fault}, or set SHAPECRAWL_DATA to another place.")
