import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

from shapecrawl import sample_site
from tests.support.web import Web


class Shell:
    """Runs the real command in a folder of its own."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.env = {"SHAPECRAWL_ALLOW_NETS": "127.0.0.0/8", "SHAPECRAWL_WORKERS": "1"}
        self.started: list[subprocess.Popen[str]] = []

    def start(
        self, *arguments: object, env: dict[str, str] | None = None, **options
    ) -> subprocess.Popen[str]:
        process = subprocess.Popen(
            [sys.executable, "-m", "shapecrawl", *map(str, arguments)],
            cwd=self.folder,
            env=os.environ | self.env | (env or {}),
            encoding="utf-8",
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options,
        )
        self.started.append(process)
        return process

    def finish(self, process: subprocess.Popen[str], status: int = 0) -> subprocess.CompletedProcess[str]:
        out, err = process.communicate(timeout=90)
        assert process.returncode == status, err
        assert "Traceback" not in (err or "") and "unexpected fault" not in (err or ""), err
        return subprocess.CompletedProcess(process.args, status, out, err)

    def __call__(self, *arguments: object, status: int = 0, **options) -> subprocess.CompletedProcess[str]:
        return self.finish(self.start(*arguments, **options), status)

    def documents(self, *arguments: object, **options) -> list[dict]:
        return [json.loads(line) for line in self(*arguments, **options).stdout.splitlines()]

    @staticmethod
    def wait_until(condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.02)


@pytest.fixture
def shell(tmp_path: Path) -> Iterator[Shell]:
    shell = Shell(tmp_path)
    yield shell
    for process in shell.started:
        if process.poll() is None:
            process.kill()
            process.communicate()


@pytest.fixture
def web() -> Iterator[Web]:
    with Web() as web:
        yield web


@pytest.fixture(scope="session")
def samples(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("samples")
    sample_site.write_site(folder)
    sample_site.star_query(folder / "query.jpg")
    return folder


@pytest.fixture(params=["embedded", "cluster"])
def operator(request, shell):
    if request.param == "cluster":
        shell.env |= request.getfixturevalue("cluster_env")
        for name in ("indexer", "fetcher", "parser", "shaper"):
            shell.start("run", name)
    return shell
