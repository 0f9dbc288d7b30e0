from collections.abc import AsyncIterator, Iterator

import pytest

from tests.fetcher.rig import Rig, Start
from tests.support.web import Web


@pytest.fixture
def web() -> Iterator[Web]:
    with Web() as servers:
        yield servers


@pytest.fixture
async def start(web: Web) -> AsyncIterator[Start]:
    """Starts a fetcher with the given settings."""
    rigs: list[Rig] = []

    async def started(**settings: object) -> Rig:
        rigs.append(Rig(**settings))
        await rigs[-1].start()
        return rigs[-1]

    yield started
    for rig in rigs:
        await rig.stop()


@pytest.fixture
async def rig(start: Start) -> Rig:
    return await start()
