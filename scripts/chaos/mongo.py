"""MongoDB as it is run in production: a replica set, or shards behind a `mongos`."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import bson
from pymongo import MongoClient
from pymongo.errors import PyMongoError

from scripts.servers import HOST, START_SECONDS, Mongo, Server, mongod
from tests.support.deployment import eventually

# Both are 10 s by default. An election still outlasts the 3 s for which the services look for a primary.
_ELECTION_MS = 4000
_CONFIRMATION_MS = 2000
_SPREAD_COLLECTIONS = (
    "urls",
    "pages",
    "sightings",
    "images",
    "listings",
    "originals.files",
    "originals.chunks",
)


class Member(Mongo):
    cache_gigabytes = 0.25

    def __init__(self, folder: Path, set_name: str, *options: str) -> None:
        super().__init__(folder)
        self.set_name, self.host = set_name, f"{HOST}:{self.port}"
        self._options = options

    def _prepare(self) -> list[str | Path]:
        return [
            *super()._prepare(),
            *("--replSet", self.set_name, "--oplogSize", "200", *self._options),
            *("--setParameter", "enableTestCommands=1"),
            *("--setParameter", "diagnosticDataCollectionEnabled=false"),
        ]

    def client(self) -> MongoClient[Any]:
        return MongoClient(self.address, directConnection=True, serverSelectionTimeoutMS=10_000)

    def command(self, name: str, value: object = 1, **arguments: object) -> dict[str, Any]:
        with self.client() as client:
            return client.admin.command(name, value, **arguments)

    def role(self) -> str:
        hello = self.command("hello")
        return "primary" if hello["isWritablePrimary"] else "secondary" if hello.get("secondary") else ""


class Router(Server):
    def __init__(self, folder: Path, config: Member) -> None:
        super().__init__(folder)
        self._config = config

    @property
    def address(self) -> str:
        return f"mongodb://{HOST}:{self.port}"

    def _prepare(self) -> list[str | Path]:
        return [
            mongod().with_name("mongos"),
            *("--configdb", f"{self._config.set_name}/{self._config.host}"),
            *("--bind_ip", HOST, "--port", str(self.port), "--nounixsocket", "--quiet"),
        ]

    def _ready(self) -> bool:
        return b"Waiting for connections" in self.log.read_bytes()


def _start(servers: list[Any], running: ExitStack) -> None:
    for server in servers:
        running.callback(server.kill)
        server.launch()
    for server in servers:
        server.wait_until_ready()


def _initiate(members: list[Member]) -> None:
    first = members[0]
    config = {
        "_id": first.set_name,
        "members": [{"_id": number, "host": member.host} for number, member in enumerate(members)],
        "settings": {"electionTimeoutMillis": _ELECTION_MS, "heartbeatIntervalMillis": 1000},
    }
    first.command("replSetInitiate", config)
    eventually(lambda: any(member.role() == "primary" for member in members), START_SECONDS)


class ReplicaSet:
    def __init__(self, folder: Path, running: ExitStack) -> None:
        self._members = [Member(folder / f"mongo-{number}", "trial") for number in range(3)]
        _start(self._members, running)
        _initiate(self._members)
        hosts = ",".join(member.host for member in self._members)
        self.address = f"mongodb://{hosts}/?replicaSet=trial&wTimeoutMS={_CONFIRMATION_MS}"

    def primary(self) -> Member:
        """Waits until the set is whole."""

        def found() -> Member | None:
            with suppress(PyMongoError):
                roles = [member.role() for member in self._members]
                if sorted(roles) == ["primary", "secondary", "secondary"]:
                    return self._members[roles.index("primary")]
            return None

        for member in self._members:
            member.wait_until_ready()
        primary: Member = eventually(found, START_SECONDS)
        return primary

    def step_down(self) -> None:
        self.primary().command("replSetStepDown", 20, secondaryCatchUpPeriodSecs=15)

    def kill_primary(self) -> None:
        """After the others have stopped following it for a while, so that it has writes to roll back."""
        primary = self.primary()
        others = [member for member in self._members if member is not primary]
        for member in others:
            member.command("configureFailPoint", "stopReplProducer", mode="alwaysOn")
        time.sleep(_CONFIRMATION_MS / 1000 + 1)
        primary.kill()
        for member in others:
            member.command("configureFailPoint", "stopReplProducer", mode="off")
        # Back any sooner, it would hand its writes on.
        eventually(lambda: any(member.role() == "primary" for member in others), START_SECONDS)
        primary.launch()

    def rolled_back(self) -> int:
        """Documents, of which MongoDB keeps a copy."""
        self.primary()
        files = [file for member in self._members for file in member.folder.glob("data/rollback/*/*.bson")]
        return sum(len(bson.decode_all(file.read_bytes())) for file in files)


class Sharded:
    def __init__(self, folder: Path, running: ExitStack) -> None:
        config = Member(folder / "config", "config", "--configsvr")
        self._shards = [Member(folder / name, name, "--shardsvr") for name in ("first", "second")]
        _start([config, *self._shards], running)
        for member in (config, *self._shards):
            _initiate([member])
        _start([router := Router(folder / "mongos", config)], running)
        self.address = router.address
        with MongoClient[Any](self.address) as client:
            for shard in self._shards:
                client.admin.command("addShard", f"{shard.set_name}/{shard.host}")

    def unspread(self, database: str) -> Iterator[str]:
        with MongoClient[Any](self.address) as client:
            for name in client[database].list_collection_names():
                about = client.config.collections.find_one({"_id": f"{database}.{name}"})
                if not about or "hashed" not in about["key"].values():
                    yield f"{name} is not sharded"
        for shard in self._shards:
            with shard.client() as client:
                for name in _SPREAD_COLLECTIONS:
                    if not client[database][name].find_one():
                        yield f"the {shard.set_name} shard holds none of {name}"
