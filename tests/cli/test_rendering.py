import asyncio
import time

import pytest

from shapecrawl.actions import rendering
from shapecrawl_runtime.bus.memory import MemoryBus
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.records import encode
from shapecrawl_schemas.rendering import UnrenderedPage
from shapecrawl_schemas.topics import PAGES_UNRENDERED
from shapecrawl_schemas.urls import Fetch


async def test_a_missing_renderer_is_named_once_a_page_waits_for_it(monkeypatch, capsys):
    monkeypatch.setattr(rendering, "_PATIENCE_SECONDS", 0.02)
    bus = MemoryBus(Settings())
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(rendering.tell_of_missing_renderer(bus), 0.2)
    page = UnrenderedPage(url="http://a.test/", visit=0, fetch=Fetch(at=time.time()))
    await bus.publish([encode(PAGES_UNRENDERED, "a.test", page, b"<script></script>")])
    await rendering.tell_of_missing_renderer(bus)
    assert "shapecrawl run renderer" in " ".join(capsys.readouterr().err.split())
