"""The product, as benchmarks drive it, and the data that they run on."""

import contextlib
import os
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Iterable, Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

from scripts.debian import unpacked
from shapecrawl.modes.readers import open_searcher
from shapecrawl_runtime.settings import Settings
from shapecrawl_search.retrieval.results import Result
from shapecrawl_search.retrieval.searcher import Searcher


def public_data(name: str) -> Path:
    folder = Path(os.environ.get("SHAPECRAWL_TEST_DATA", ""), name)
    if not folder.is_dir():
        sys.exit(
            f"SHAPECRAWL_TEST_DATA must name a folder that holds {name}/; see docs/internals/testing.md."
        )
    return folder


def debian_data(package: str, path: str) -> Path:
    return Path(os.environ.get("SHAPECRAWL_TEST_DEBIAN") or unpacked(package), path)


def embedded_environment(data: Path, *, models: bool = False) -> dict[str, str]:
    """This process's variables, without any that would point the command elsewhere.

    Models are off unless asked for, so that no figure depends on whether they happen to be installed.
    """
    others = {name: value for name, value in os.environ.items() if not name.startswith("SHAPECRAWL_")}
    return others | {
        "SHAPECRAWL_DATA": str(data),
        "SHAPECRAWL_ALLOW_NETS": "127.0.0.0/8",
        "SHAPECRAWL_MODELS": "on" if models else "off",
    }


@contextlib.contextmanager
def added(paths: Iterable[Path], *options: str, models: bool = False) -> Iterator[Path]:
    """A temporary data folder into which the real command has added these files and folders."""
    with tempfile.TemporaryDirectory(prefix="shapecrawl-benchmark-") as folder:
        command = [sys.executable, "-m", "shapecrawl", "add", *options, *map(str, paths)]
        subprocess.run(command, env=embedded_environment(Path(folder), models=models), check=True)
        yield Path(folder)


@contextlib.asynccontextmanager
async def searching(data: Path, *, models: bool = False) -> AsyncIterator[Searcher]:
    """What `shapecrawl search` asks: `await searcher.search(Query(example=example_of(extract(file))))`."""
    settings = Settings(data=data, kafka=None, mongo=None, models="on" if models else "off")
    async with open_searcher(settings) as searcher:
        yield searcher


def files_of(result: Result) -> list[Path]:
    """The added files that a result stands for; equal files are one image."""
    return [Path(unquote(urlsplit(url).path)) for url in result.listed.appearances.urls]
