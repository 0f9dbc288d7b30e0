"""A Kafka with TLS, SCRAM and ACLs, and a MongoDB with TLS and passwords."""

import asyncio
import json
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, aclosing
from dataclasses import dataclass

import pytest
from aiokafka import AIOKafkaProducer
from aiokafka.admin import NewTopic
from pymongo import MongoClient

from scripts.cluster import Service
from scripts.servers import free_ports
from shapecrawl.actions.doctor import check_mongo
from shapecrawl.actions.doctor_kafka import check_kafka
from shapecrawl.options.roles import Role
from shapecrawl_runtime.bus.kafka.bus import KafkaBus
from shapecrawl_runtime.settings import load_settings
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_schemas.records import Record
from shapecrawl_schemas.services import GROUPS
from shapecrawl_schemas.topics import TOPICS
from tests.support.deployment import Deployment, eventually
from tests.support.pictures import blob_png
from tests.support.secured_servers import PASSWORD, Certificate, SecuredKafka, SecuredMongo
from tests.support.servers import needing
from tests.support.serving import answer, serving
from tests.support.web import Web

pytestmark = pytest.mark.xdist_group("secured")

ROLES = [role.value for role in Role]
PREFIX = "team."


@dataclass
class Platform:
    kafka: SecuredKafka
    mongo: SecuredMongo
    server: Certificate
    client: Certificate

    def options(self, user="shapecrawl", **changes):
        usual = {
            "kafka": self.kafka.listeners["sasl_ssl"],
            "kafka_security": "SASL_SSL",
            "kafka_user": user,
            "kafka_password": PASSWORD,
            "kafka_ca": self.server.cert,
            "mongo": self.mongo.url("writer"),
            "prefix": PREFIX,
            "partitions": 2,
            "create_topics": False,
        }
        return {name: value for name, value in (usual | changes).items() if value is not None}

    def settings(self, user="shapecrawl", **changes):
        return load_settings(**self.options(user, **changes))

    def variables(self, user="shapecrawl", **changes):
        options = self.options(user, **changes)
        return {f"SHAPECRAWL_{name.upper()}": str(value) for name, value in options.items()}


def wait(coroutine):
    # In a thread, since asyncio.run would unset the event loop of async tests.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, coroutine).result()


@pytest.fixture(scope="module")
def platform(tmp_path_factory):
    """Each user has exactly the ACLs that `topics` prints, and `setup` has run."""
    folder = tmp_path_factory.mktemp("secured")
    server, client = Certificate(folder, "server"), Certificate(folder, "shapecrawl")
    users = ["shapecrawl", "onlooker", *(f"shapecrawl-{role}" for role in ROLES)]
    kafka, mongo = (
        SecuredKafka(folder / "kafka", server, client, users),
        SecuredMongo(folder / "mongo", server),
    )
    made = Platform(kafka, mongo, server, client)
    with ExitStack() as running:
        for each in (mongo, kafka):
            running.callback(each.kill)
            with needing():
                each.launch()
        job = Deployment(folder, made.variables())
        acls = job.lines("topics", "--json", "--may-create") + job.lines("topics", "--json", "--per-service")
        mongo.wait_until_ready()
        mongo.add_users("shapecrawl", writer="readWrite", reader="read")
        kafka.wait_until_ready()
        wait(kafka.allow(acls))
        # The broker learns of ACLs a moment after the controller has taken them.
        last = made.settings("shapecrawl-operator")
        eventually(lambda: [f.check for f in wait(check_kafka(last, ["operator"])) if not f.ok] == ["topics"])
        job.run("setup")
        yield made


async def publish_rubbish(kafka, topics):
    async with AIOKafkaProducer(bootstrap_servers=kafka.address) as producer:
        for topic in topics:
            await producer.send_and_wait(PREFIX + topic, b"\xff{")


def test_the_services_crawl_with_no_more_than_the_printed_acls(platform, tmp_path):
    def variables(role):
        mongo = platform.mongo.url("writer" if role == "indexer" else "reader")
        return platform.variables(f"shapecrawl-{role}", mongo=mongo, log_level="debug")

    names = ("fetcher", "parser", "shaper", "indexer", "warc")
    with Web() as web, Deployment(tmp_path, variables("operator")) as operator:
        search = Deployment(tmp_path, variables("search") | {"SHAPECRAWL_LEAST_DELAY": "0"})
        for name, port in zip(names, free_ports(len(names)), strict=True):
            operator.services.append(
                Service(name, tmp_path / name, port, operator.variables | variables(name))
            )
            operator._running.callback(operator.services[-1].kill)
            operator.services[-1].launch()
        site = web.site(
            {
                "/": "<img src=a.png alt=otter><a href=more>more</a><a href=lost>lost</a>",
                "/more": "<img src=b.png alt=heron>",
                "/a.png": blob_png(1),
                "/b.png": blob_png(2),
            }
        )
        other = web.site({"/": "<title>Asked for through the API</title>"})
        (tmp_path / "own.png").write_bytes(blob_png(3))
        with search, serving(search, "run", "search") as api:
            for service in operator.services:
                service.wait_until_ready()
            operator.run("crawl", site.url("/"), "--delay", 0, timeout=90)
            operator.run("add", tmp_path / "own.png", timeout=60)
            eventually(lambda: answer(api.get("images"))["total"] == 3)

            asked = {"name": "second", "seeds": [other.url("/")], "settings": {"delay": 0}}
            assert api.post("crawls", json=asked).status_code in (201, 202)
            eventually(lambda: api.get("crawls/second").json().get("done"))
        operator.run("host", "block", "blocked.test", timeout=60)

        # Each of the six groups gives up on one record.
        wait(publish_rubbish(platform.kafka, ["urls.todo", "pages.raw", "images.found", "pages.parsed"]))
        eventually(lambda: operator.lines("status", "--json")[0]["dead_letters"] >= 5)
        assert len(operator.lines("export", "images")) == 3
        assert all(finding["ok"] for finding in operator.lines("doctor", "--json", "--role", "operator"))

        for log in [api.log, *(service.log for service in operator.services)]:
            assert "denies" not in log.read_text()
            assert "s3cret" not in log.read_text()


@pytest.mark.parametrize("role", ROLES)
async def test_every_role_can_report_lag_and_passes_the_doctor(platform, role):
    settings = platform.settings(f"shapecrawl-{role}")
    bus = await KafkaBus.connect(settings)
    try:
        ends = await bus.end_offsets(list(TOPICS))
        for group in GROUPS:
            assert (await bus.committed(group, list(TOPICS))).keys() == ends.keys()
    finally:
        await bus.close()
    assert [finding for finding in await check_kafka(settings, [role]) if not finding.ok] == []


def test_setup_can_be_repeated_and_the_doctor_passes_for_one_user(platform, tmp_path):
    team = Deployment(tmp_path, platform.variables())
    team.run("setup")
    assert {finding["check"]: finding["ok"] for finding in team.lines("doctor", "--json")} == dict.fromkeys(
        ["kafka", "acls", "topics", "partitions", "cleanup", "sizes", "retention", "mongodb", "store"], True
    )


NO_LOGIN = {"kafka_user": None, "kafka_password": None}
PLAINTEXT = {"kafka_security": "plaintext", "kafka_ca": None, **NO_LOGIN}


async def test_every_way_of_logging_in_works(platform):
    listeners, client = platform.kafka.listeners, platform.client
    mutual = {"kafka_cert": client.cert, "kafka_key": client.key, **NO_LOGIN}
    for security, changes in [
        ("sasl_ssl", {"kafka_mechanism": "SCRAM-SHA-256", "kafka_password": PASSWORD + "\n"}),
        ("sasl_plaintext", {"kafka_mechanism": "plain", "kafka_ca": None}),
        ("ssl", mutual),
    ]:
        settings = platform.settings(kafka=listeners[security], kafka_security=security, **changes)
        await (await KafkaBus.connect(settings)).close()


@pytest.mark.parametrize(
    ("listener", "changes", "cause"),
    [
        ("sasl_ssl", {"kafka_password": "s3cret but wrong"}, "refused the user shapecrawl or its password"),
        ("sasl_ssl", {"kafka_mechanism": "plain"}, "does not offer plain"),
        ("sasl_ssl", {"kafka_ca": None}, "not trusted: self.signed.*SHAPECRAWL_KAFKA_CA"),
        ("sasl_ssl", PLAINTEXT, "speaks TLS, but SHAPECRAWL_KAFKA_SECURITY is plaintext"),
        ("sasl_ssl", {"kafka_security": "ssl", **NO_LOGIN}, "wants a login.* to sasl_ssl"),
        ("sasl_plaintext", PLAINTEXT, "wants a login.* to sasl_plaintext"),
        ("sasl_plaintext", {}, "does not speak TLS"),
        ("ssl", {"kafka_security": "ssl", **NO_LOGIN}, "wants a client certificate"),
        (None, {"kafka_security": "sasl_plaintext", "kafka_ca": None}, "does not use SASL"),
        ("sasl_ssl", {"prefix": "typo."}, r"lacks typo\.urls\.todo.*CREATE_TOPICS is false"),
        ("sasl_ssl", {"prefix": "typo.", "create_topics": True}, r"no topic typo\..* denies creating"),
    ],
)
async def test_a_refusal_by_kafka_names_its_cause_and_no_secret(platform, listener, changes, cause):
    address = platform.kafka.listeners.get(listener, platform.kafka.address)
    with pytest.raises(ShapecrawlError, match=cause) as caught:
        await KafkaBus.connect(platform.settings(kafka=address, **changes))
    assert "s3cret" not in "".join(traceback.format_exception(caught.value))


class Unconcerned:
    async def revoked(self):
        pass

    async def assigned(self, partitions):
        pass


async def test_a_missing_acl_is_named_where_it_is_met(platform):
    settings = platform.settings("shapecrawl-search")
    bus = await KafkaBus.connect(settings)
    try:
        async with asyncio.timeout(30):
            with pytest.raises(ShapecrawlError, match=r"denies shapecrawl-search .*topic \(team.pages.raw"):
                await bus.publish([Record("pages.raw", b"key", b"value")])
            with pytest.raises(ShapecrawlError, match=r"denies .*topic \(team.pages.raw"):
                async with aclosing(bus.follow("pages.raw")) as batches:
                    async for _ in batches:
                        pass
            with pytest.raises(ShapecrawlError, match=r"denies .*group \(team.fetcher"):
                subscription = await bus.subscribe("fetcher", ["urls.todo"], Unconcerned())
                try:
                    await subscription.poll(1, 20)
                finally:
                    await subscription.close()
    finally:
        await bus.close()
    assert {finding.message for finding in await check_kafka(settings, ["parser"]) if not finding.ok} == {
        "Allow this user Read on the topic team.pages.raw.",
        "Allow this user Write on the topic team.pages.parsed.",
        "Allow this user Write on the topic team.dead.letters.",
        "Allow this user Read on the group team.parser.",
    }


async def test_a_refusal_by_mongodb_names_its_cause_and_no_secret(platform):
    mongo, server = platform.mongo, platform.server
    right = mongo.url("writer") + "&serverSelectionTimeoutMS=1000"
    causes = {
        mongo.url("writer", "s3cret but wrong"): "user and password",
        mongo.url(None): "user and password",
        mongo.url("reader"): "may not write",
        right.replace(str(server.cert), str(platform.client.cert)): "certificate is not trusted: self",
        right.replace(str(server.cert), "/no/such.pem"): "A TLS file that SHAPECRAWL_MONGO names",
        right.replace(f"tls=true&tlsCAFile={server.cert}&", ""): "tls=true",
    }
    checks = await asyncio.gather(*(check_mongo(url, "shapecrawl", write=True) for url in causes))
    for cause, (finding, *_) in zip(causes.values(), checks, strict=True):
        assert not finding.ok
        assert cause in finding.message
        assert "s3cret" not in finding.message


def test_the_doctor_names_each_fault_and_changes_nothing(platform, tmp_path):
    variables = platform.variables(
        "onlooker", prefix="bad.", database="new", mongo=platform.mongo.url("root")
    )
    team = Deployment(tmp_path, variables)
    lines = team.lines("topics", "--json")
    topics = {line["name"]: line for line in lines if line["kind"] == "topic"}
    acls = {line["name"]: line for line in lines if line["kind"] == "acl"}
    del topics["bad.images.indexed"]
    topics["bad.urls.status"]["partitions"] = topics["bad.dead.letters"]["partitions"] = 3
    topics["bad.crawls.config"]["config"]["cleanup.policy"] = "compact,delete"
    topics["bad.pages.parsed"]["config"]["cleanup.policy"] = "compact"
    topics["bad.urls.todo"]["config"]["segment.ms"] = "604800000"
    del topics["bad.pages.raw"]["config"]["max.message.bytes"]
    acls["bad.urls.todo"]["operations"].remove("Write")
    del acls["bad.shaper"]

    async def existing():
        async with platform.kafka.admin() as admin:
            return {name for name in await admin.list_topics() if name.startswith("bad.")}

    async def make():
        await platform.kafka.allow(acls.values())
        async with platform.kafka.admin() as admin:
            await admin.create_topics(
                [NewTopic(name, t["partitions"], 1, topic_configs=t["config"]) for name, t in topics.items()]
            )

    wait(make())
    eventually(lambda: wait(existing()) == topics.keys())
    done = team.run("doctor", "--json", check=False)
    faults = [(f["check"], f["message"]) for f in map(json.loads, done.stdout.splitlines()) if not f["ok"]]
    expected = [
        ("acls", "Write on the topic bad.urls.todo"),
        ("acls", "Describe, Read on the group bad.shaper"),
        ("topics", "lacks bad.images.indexed."),
        ("partitions", "bad.urls.status has 3"),
        ("partitions", "bad.dead.letters has 3"),
        ("cleanup", "bad.crawls.config has cleanup.policy=compact,delete"),
        ("cleanup", "bad.pages.parsed has cleanup.policy=compact"),
        ("sizes", "bad.pages.raw takes only 1,048,588 bytes. Set max.message.bytes to 16777216"),
        ("retention", "bad.urls.todo keeps old records too long"),
        ("store", "run `shapecrawl setup`"),
    ]
    assert done.returncode == 1
    assert len(faults) == len(expected), faults
    for check, words in expected:
        assert any(check == found and words in message for found, message in faults), (words, faults)
    assert wait(existing()) == topics.keys()
    with MongoClient(platform.mongo.url("root")) as client:
        assert "new" not in client.list_database_names()
