"""The embedder's stage: each job on images.todo that needs a model ends in a record on images.enriched."""

from shapecrawl_runtime.bus.interface import Bus
from shapecrawl_runtime.service.stage import Stage
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.topics import IMAGES_TODO


class EmbedderStage(Stage):
    name = "embedder"
    topics = (IMAGES_TODO,)

    def __init__(self, bus: Bus, settings: Settings) -> None:
        self._bus = bus
        self._settings = settings
