"""Faults for the optional services. These are often idle, so each fault waits until it meets work."""

import random
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, Self

from pymongo import MongoClient
from pymongo.errors import PyMongoError

from benchmarks.support.web import LoopbackWeb
from scripts.chaos.faults import Faults
from scripts.chaos.site import is_for_browser
from tests.support.deployment import Deployment
from tests.support.webhooks import Receiver

OPTIONAL_SERVICES = ("embedder", "renderer", "watcher")
_POLL_SECONDS = 0.1


class Ambushes:
    """One of the services gets SIGTERM, and the others SIGKILL."""

    def __init__(
        self, faults: Faults, cluster: Deployment, web: LoopbackWeb, webhook: Receiver, chance: random.Random
    ) -> None:
        self._faults, self._over = faults, threading.Event()
        self._client = MongoClient[Any](cluster.settings["mongo"], serverSelectionTimeoutMS=500)
        self._database = self._client[cluster.settings["database"]]
        self._left = dict.fromkeys(OPTIONAL_SERVICES, signal.SIGKILL)
        self._left[chance.choice(OPTIONAL_SERVICES)] = signal.SIGTERM
        self._errors: list[str] = []
        calls = chance.randint(1, 3)
        webhook.statuses += [204] * (calls - 1) + [None]  # The last stays unanswered.
        # A count that grows only while the service has more in hand, and the count at which it is hit.
        signs: dict[str, tuple[Callable[[], int], int]] = {
            "embedder": (self._embedded_while_more_are_out, chance.randint(1, 2)),
            "renderer": (lambda: sum(is_for_browser(hit.path) for hit in web.log), chance.randint(1, 4)),
            "watcher": (lambda: len(webhook.calls), calls),
        }
        self._threads = [threading.Thread(target=self._lurk, args=(name, *signs[name])) for name in signs]

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        for thread in self._threads:
            thread.join()
        self._client.close()

    def problems(self) -> Iterator[str]:
        yield from self._errors
        for name, number in self._left.items():
            yield f"{number.name} never met the {name} at work"

    def _lurk(self, name: str, sign: Callable[[], int], least: int) -> None:
        try:
            while sign() < least:
                if self._over.wait(_POLL_SECONDS):
                    return
            number = self._left.pop(name)
            self._faults.note(f"{number.name} {name}")
            self._faults.end(name, number)
        except Exception as error:
            self._errors.append(f"ending the {name} failed: {error!r}")

    def _embedded_while_more_are_out(self) -> int:
        with suppress(PyMongoError):
            if self._database["jobs"].find_one({"worker": "embedder", "state": "leased"}):
                return int(self._database["images"].count_documents({"embedding": {"$ne": None}}))
        return 0
