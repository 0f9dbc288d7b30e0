"""Images a second of one shaper process and of two, on a filled topic with no other service running."""

import asyncio
import hashlib
import statistics
import time

from benchmarks.support import image_sets
from benchmarks.support.servers import Servers, own_servers, scratch
from benchmarks.support.usage import ROUNDS
from shapecrawl_runtime.bus.kafka.bus import KafkaBus
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.images import FoundImage
from shapecrawl_schemas.records import Record, encode
from shapecrawl_schemas.topics import IMAGES_FOUND, SHAPES_EXTRACTED
from shapecrawl_schemas.urls import Fetch
from shapecrawl_vision.files.header import probe
from tests.support.deployment import Deployment

COUNT = 500
_POLL_SECONDS = 0.2


def record_of(path: str, data: bytes) -> Record:
    sha256 = hashlib.sha256(data).hexdigest()
    event = FoundImage(url=f"file://{path}", sha256=sha256, fetch=Fetch(at=0), **probe(data)._asdict())
    return encode(IMAGES_FOUND, sha256, event, data)


async def rate_of(cluster: Deployment, records: list[Record], processes: int) -> float:
    """From when all have joined until four fifths are done, after which one may have none left."""
    bus = await KafkaBus.connect(Settings(**cluster.settings))

    async def done() -> int:
        return sum((await bus.end_offsets([SHAPES_EXTRACTED.name])).values())

    await bus.publish(records)
    await asyncio.to_thread(cluster.start, processes, ["shaper"])
    async with asyncio.timeout(600):
        await asyncio.sleep(1)  # For the workers to start.
        first, start = await done(), time.monotonic()
        while (last := await done()) < 0.8 * len(records):
            await asyncio.sleep(_POLL_SECONDS)
    rate = (last - first) / (time.monotonic() - start)
    await bus.close()
    return rate


def measure(servers: Servers, records: list[Record], processes: int) -> float:
    with scratch() as folder, servers.cluster(folder) as cluster:
        return asyncio.run(rate_of(cluster, records, processes))


def main() -> None:
    records = [record_of(*file) for file in image_sets.photographs(COUNT).items()]
    with own_servers() as servers:
        rounds = [[measure(servers, records, processes) for processes in (1, 2)] for _ in range(ROUNDS)]
    one, two = map(statistics.median, zip(*rounds, strict=True))
    print(f"Photographs a second: {one:.1f} with one shaper, {two:.1f} with two; {two / one:.2f} times.")
