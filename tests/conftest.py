import asyncio
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import hypothesis
import pytest

from scripts.cache import Unavailable
from scripts.s3_server import BUCKET, S3
from scripts.servers import Kafka, Mongo, Server
from shapecrawl_models import hub
from shapecrawl_runtime.settings import Settings
from tests.support.servers import debian_files, delete_topics, drop_database, need, needing
from tests.support.tiers import QUICK_VARIABLE, marks_of

hypothesis.settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("repeatable")


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--quick", action="store_true", help="leave out the tests marked external or slow")


def pytest_configure(config: pytest.Config) -> None:
    # A shell that is set up for a real cluster must not point the tests at it.
    for name in list(os.environ):
        if name.upper().startswith(("SHAPECRAWL_", "AWS_")) and not name.startswith("SHAPECRAWL_TEST_"):
            del os.environ[name]
    # A test that wants the models says so.
    os.environ["SHAPECRAWL_MODELS"] = "off"
    os.environ[QUICK_VARIABLE] = "true" if config.getoption("quick") else ""


# First, so that `-m` sees the marks.
@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Function]) -> None:
    quick, others = [], []
    for test in items:
        for mark in marks_of(test):
            test.add_marker(mark)
        left_out = test.get_closest_marker("external") or test.get_closest_marker("slow")
        (others if left_out else quick).append(test)
    if config.getoption("quick"):
        config.hook.pytest_deselected(items=others)
        items[:] = quick


@pytest.fixture(scope="session", autouse=True)
def _programs_hash_at_random() -> None:
    """Unlike the tests' own processes: services that agreed only through a shared seed must fail."""
    os.environ.pop("PYTHONHASHSEED", None)


def _memory_folder() -> Path | None:
    """The shared servers make and sync thousands of files, which costs far less there than on a disk."""
    folder = Path("/dev/shm")
    return folder if os.access(folder, os.W_OK) and shutil.disk_usage(folder).free > 8 * 2**30 else None


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes(config: pytest.Config) -> None:
    """Parallel test processes share one pair of servers. If it cannot start, their fixtures say why."""
    if config.getoption("quick"):
        return
    servers = ExitStack()
    config.add_cleanup(servers.close)
    for variable, kind in (("SHAPECRAWL_TEST_KAFKA", Kafka), ("SHAPECRAWL_TEST_MONGO", Mongo)):
        if not os.environ.get(variable):
            server = kind(Path(servers.enter_context(tempfile.TemporaryDirectory(dir=_memory_folder()))))
            with suppress(Unavailable):
                server.start()
                servers.callback(server.kill)
                os.environ[variable] = server.address


def _named_or_started(variable: str, server: Server) -> Iterator[str]:
    with needing():
        address = os.environ.get(variable)
        if not address:
            server.start()
    yield address or server.address
    server.kill()


@pytest.fixture(scope="session")
def kafka(tmp_path_factory: pytest.TempPathFactory) -> Iterator[str]:
    """A broker's `host:port`. It is shared: a test that stops a server starts its own."""
    yield from _named_or_started("SHAPECRAWL_TEST_KAFKA", Kafka(tmp_path_factory.mktemp("kafka")))


@pytest.fixture(scope="session")
def mongo(tmp_path_factory: pytest.TempPathFactory) -> Iterator[str]:
    """A shared MongoDB's connection string."""
    yield from _named_or_started("SHAPECRAWL_TEST_MONGO", Mongo(tmp_path_factory.mktemp("mongo")))


@pytest.fixture(scope="session")
def s3(tmp_path_factory: pytest.TempPathFactory) -> Iterator[S3]:
    server = S3(tmp_path_factory.mktemp("s3"))
    with needing():
        server.start()
    yield server
    server.kill()


@pytest.fixture
def s3_place(s3: S3, monkeypatch: pytest.MonkeyPatch) -> str:
    """An address in S3 that is this test's alone. The AWS_* variables lead to it."""
    for name, value in s3.environment().items():
        monkeypatch.setenv(name, value)
    return f"s3://{BUCKET}/test-{uuid.uuid4().hex[:12]}"


@pytest.fixture
def cluster_env(kafka: str, mongo: str) -> Iterator[dict[str, str]]:
    """The variables of a cluster whose topics, groups and database are this test's alone."""
    name = f"test-{uuid.uuid4().hex[:12]}"
    yield {
        "SHAPECRAWL_KAFKA": kafka,
        "SHAPECRAWL_MONGO": mongo,
        "SHAPECRAWL_PREFIX": f"{name}.",
        "SHAPECRAWL_DATABASE": name,
        "SHAPECRAWL_PARTITIONS": "4",
    }
    # In a thread, since asyncio.run would unset the event loop of an async test's other fixtures.
    with ThreadPoolExecutor(1) as thread:
        thread.submit(asyncio.run, delete_topics(kafka, f"{name}.")).result()
    drop_database(mongo, name)


@pytest.fixture(scope="session")
def test_data(pytestconfig: pytest.Config) -> Path:
    """The public data sets that docs/internals/testing.md lists."""
    named = os.environ.get("SHAPECRAWL_TEST_DATA", "")
    need(named, "SHAPECRAWL_TEST_DATA does not name the public test data; see docs/internals/testing.md")
    folder = (pytestconfig.invocation_params.dir / named).resolve()
    need(folder.is_dir(), f"SHAPECRAWL_TEST_DATA names {folder}, which is not a folder")
    return folder


@pytest.fixture(scope="session")
def models() -> dict[str, str]:
    """The variables that turn the models on. The default ones are downloaded and converted by then."""
    settings = Settings(models="on")
    with needing():
        try:
            hub.prepare(settings, [settings.embedding_model, settings.subject_model, settings.edge_model])
        except hub.ModelError as error:
            raise Unavailable(str(error)) from error
    return {"SHAPECRAWL_MODELS": "on"}


@pytest.fixture(scope="session")
def gimp_manual() -> Path:
    """The folder of the GIMP manual's index.html."""
    return debian_files("gimp-help-en", "usr/share/gimp/2.0/help/en")
