"""What `add` stored for each file."""

import asyncio
import hashlib
from collections.abc import Sequence
from pathlib import Path

from benchmarks.support.product import searching
from shapecrawl_store.tables import IMAGES, ImageRow


def stored_images(data: Path, files: Sequence[Path]) -> list[ImageRow]:
    async def read() -> list[ImageRow]:
        hashes = [hashlib.sha256(file.read_bytes()).hexdigest() for file in files]
        async with searching(data) as searcher:
            rows = await searcher.store.get(IMAGES, hashes)
        return [rows[sha256] for sha256 in hashes]

    return asyncio.run(read())
