"""What tests need from outside the checkout. Without it a test is skipped, but in CI it fails.

The quick tier may ask for none of it, even if it is there.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

import pytest
from aiokafka.admin import AIOKafkaAdminClient
from pymongo import MongoClient

from scripts.cache import Unavailable
from scripts.debian import unpacked
from tests.support.tiers import QUICK_VARIABLE


def _refuse_if_quick() -> None:
    if os.environ.get(QUICK_VARIABLE):
        pytest.fail(
            "A quick test asked for something from outside the checkout. Mark it `pytest.mark.external`.",
            pytrace=False,
        )


def _missing(reason: str) -> NoReturn:
    if os.environ.get("CI"):
        pytest.fail(f"CI may not skip this test: {reason}", pytrace=False)
    pytest.skip(reason)


def need(present: object, reason: str) -> None:
    """Go on only if `present` is true. `reason` says what is missing."""
    _refuse_if_quick()
    if not present:
        _missing(reason)


def need_program(name: str) -> str:
    _refuse_if_quick()
    return shutil.which(name) or _missing(f"{name} is not on the PATH")


@contextmanager
def needing() -> Iterator[None]:
    """Treat a download that cannot be made as `need` does."""
    _refuse_if_quick()
    try:
        yield
    except Unavailable as error:
        _missing(str(error))


def debian_files(package: str, path: str) -> Path:
    """A folder of a Debian package: under SHAPECRAWL_TEST_DEBIAN if that is set, else downloaded."""
    with needing():
        folder = Path(os.environ.get("SHAPECRAWL_TEST_DEBIAN") or unpacked(package), path).absolute()
    need(folder.is_dir(), f"{folder}, from Debian's {package}, is missing")
    return folder


async def delete_topics(kafka: str, prefix: str) -> None:
    admin = AIOKafkaAdminClient(bootstrap_servers=kafka)
    try:
        await admin.start()
        if topics := [name for name in await admin.list_topics() if name.startswith(prefix)]:
            await admin.delete_topics(topics)
    finally:
        await admin.close()


def drop_database(mongo: str, name: str) -> None:
    with MongoClient(mongo) as client:
        client.drop_database(name)
