"""The table of services, held against the topics and against the stages that `run` builds."""

import contextlib

import pytest

from shapecrawl.modes.services import Stages
from shapecrawl_runtime.bus.memory import MemoryBus
from shapecrawl_runtime.service.crawl_configs import CrawlConfigs
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.services import FAILURE_TOPICS, GROUPS, SERVICES
from shapecrawl_schemas.topics import TOPICS
from shapecrawl_store.factory import open_store


def test_it_names_every_topic_and_no_other():
    named = set(FAILURE_TOPICS)
    for service in SERVICES.values():
        named.update(service.writes)
        for group in service.groups:
            named.update(group.reads, group.writes)
    assert named == TOPICS.keys()


def test_no_two_services_share_a_group():
    assert len(GROUPS) == sum(len(service.groups) for service in SERVICES.values())


@pytest.mark.parametrize("name", [name for name, service in SERVICES.items() if service.groups])
async def test_a_service_s_stages_read_what_its_row_says(name, tmp_path):
    settings = Settings(data=tmp_path, warc_folder=tmp_path / "warc")
    await (await open_store(settings, write=True)).close()  # The watcher only reads one.
    bus = MemoryBus(settings)
    async with contextlib.AsyncExitStack() as held:
        stages = await Stages(settings, bus, CrawlConfigs(bus)).of_service(name, held)
        for stage in stages:
            held.push_async_callback(stage.close)
    built = {stage.name: {topic.name for topic in stage.topics} for stage in stages}
    assert built == {group.name: set(group.reads) for group in SERVICES[name].groups}
