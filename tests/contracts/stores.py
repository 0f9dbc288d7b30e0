"""Reaching a store's database without going through the store."""

import contextlib
import shutil
import sqlite3

import pymongo
from bson import json_util

from shapecrawl_store.backends.sqlite import DATABASE_FILE


@contextlib.contextmanager
def directly(settings):
    """The database through its own driver."""
    if settings.mongo:
        with pymongo.MongoClient(settings.mongo.get_secret_value()) as client:
            yield client[settings.database]
    else:
        with contextlib.closing(sqlite3.connect(settings.data / DATABASE_FILE)) as connection:
            yield connection


def restore(released, settings):
    """From a folder with the dumps of a released format."""
    if not settings.mongo:
        shutil.copytree(released / "images", settings.data / "images")
    with directly(settings) as database:
        if settings.mongo:
            for line in map(json_util.loads, (released / "mongo.jsonl").read_text().splitlines()):
                database[line["collection"]].insert_one(line["document"])
        else:
            database.executescript((released / "sqlite.sql").read_text())
