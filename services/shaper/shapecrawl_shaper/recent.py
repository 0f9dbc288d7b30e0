"""The latest results, so that equal bytes are traced once, whatever their URL or crawl.

A result follows from its key alone, so none can be out of date. Whether an image may be stored is for the
indexer to say, each time that it arrives.
"""

import asyncio
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable

from shapecrawl_schemas.images import FoundImage, ImageEvent
from shapecrawl_schemas.records import Record, decode
from shapecrawl_schemas.topics import SHAPES_EXTRACTED
from shapecrawl_shaper.results import shapes_record

# Some 1,500 results.
_MOST_BYTES = 16 * 2**20
_OF_THE_VISIT = ImageEvent.model_fields.keys() - {"format", "width", "height"}


class RecentResults:
    def __init__(self, most_bytes: int = _MOST_BYTES) -> None:
        self._room = most_bytes
        self._records: OrderedDict[Hashable, Record] = OrderedDict()
        self._under_way: dict[Hashable, asyncio.Event] = {}

    async def result(
        self, key: Hashable, image: FoundImage, trace: Callable[[], Awaitable[Record]]
    ) -> Record:
        """`key` holds all that `trace` depends on, but for where and when the image was found."""
        while key in self._under_way:
            await self._under_way[key].wait()
        if key in self._records:
            self._records.move_to_end(key)
            earlier = decode(SHAPES_EXTRACTED, self._records[key])
            own = {name: getattr(image, name) for name in _OF_THE_VISIT}
            return shapes_record(earlier.model_copy(update=own))
        self._under_way[key] = asyncio.Event()
        try:
            record = await trace()
        finally:
            self._under_way.pop(key).set()
        if record.topic == SHAPES_EXTRACTED.name:
            self._records[key] = record
            self._room -= record.size
            while self._room < 0:
                self._room += self._records.popitem(last=False)[1].size
        return record
