"""A site's bad hour, a block and a purge, with the real services."""

import asyncio
import hashlib

import pytest

from shapecrawl_runtime.settings import Settings
from shapecrawl_store.factory import open_store
from shapecrawl_store.interface import scan
from shapecrawl_store.tables import TABLES
from tests.support.deployment import eventually
from tests.support.pictures import blob_png
from tests.support.web import Reply, redirect

OFTEN = ("--delay", 0, "--budget", 10**6, "--min-revisit", 0.5, "--max-revisit", 1)


async def contents(deployment):
    """The hashes of the store's files, and all its rows as text."""
    store = await open_store(Settings(**deployment.settings), write=False)
    try:
        files = {sha256 async for batch in store.blobs.scan() for sha256 in batch}
        return files, " ".join([repr(rows) for table in TABLES async for rows in scan(store, table)])
    finally:
        await store.close()


@pytest.mark.parametrize("mode", ["embedded", "cluster"])
def test_a_block_is_resumed_an_outage_takes_nothing_and_a_purge_takes_all(mode, request, web):
    deployment = request.getfixturevalue(mode)
    deployment.variables["SHAPECRAWL_RETRY_DELAY"] = "0.1"
    if deployment.clustered:
        deployment.add("indexer")
    deployment.start()
    cdns = [web.site({f"/{n}.png": blob_png(f"{host} {n}") for n in range(4)}) for host in range(2)]
    rooms = {
        f"/room{n}": f'Room {n}<img src="{cdns[n % 2].url(f"/{n // 2}.png")}" alt="zzword">' for n in range(6)
    }
    home = "".join(f'<a href="{path}">room</a>' for path in rooms) + '<img src="/moved"><img src="/cut.png">'
    others = {"/": home, "/moved": redirect(cdns[0].url("/3.png")), "/cut.png": blob_png("cut")[:200]}
    site = web.site(others | dict.fromkeys(rooms, Reply(status=403, headers={"cf-mitigated": "challenge"})))
    kept = web.site({"/": f'<img src="{cdns[1].url("/0.png")}">'})

    crawl = ("crawl", site.url(), kept.url(), "--delay", 0)
    assert deployment.run(*crawl, check=False).returncode == 1
    site.routes |= rooms
    deployment.run(*crawl)
    assert len(deployment.lines("export", "images")) == 7

    site.routes |= dict.fromkeys([*rooms, *others], '<meta name="robots" content="noindex">Back soon')
    asked = len(site.log)
    deployment.launch("crawl", site.url(), "--follow", *OFTEN)
    eventually(lambda: site.paths()[asked:].count("/room0") > 1)
    (status,) = deployment.lines("status", "--json")
    assert status["crawls"][0]["in_doubt"] and "ailing" in str(status["crawls"][0]["troubled_hosts"])
    assert len(deployment.lines("export", "images")) == 7

    deployment.run("host", "purge", site.host, "--yes")
    files, rows = asyncio.run(contents(deployment))
    assert files == {hashlib.sha256(cdns[1].routes["/0.png"]).hexdigest()}
    assert site.url() not in rows and "zzword" not in rows and cdns[0].url() not in rows
