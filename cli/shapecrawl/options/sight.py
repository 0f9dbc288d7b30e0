"""Whether a crawl's subject can be looked for with the models that are at hand."""

from typing import TYPE_CHECKING

from shapecrawl_schemas.errors import ShapecrawlError

if TYPE_CHECKING:
    from shapecrawl_runtime.settings import Settings
    from shapecrawl_schemas.crawls import CrawlConfig, CrawlSettings


def check_sight(wanted: "CrawlSettings", settings: "Settings", stored: "CrawlConfig | None" = None) -> None:
    from shapecrawl_control.validation import NEEDS_MODELS

    # A cluster's models need not be installed where the command runs.
    if settings.clustered or settings.has_models or not wanted.visual_subject:
        return
    if wanted.like_images:
        raise ShapecrawlError(f"A crawl with --like-image or --like-sketch {NEEDS_MODELS}")
    if stored and stored.sees:
        raise ShapecrawlError(
            f"The crawl {stored.name} judges pictures by sight, and that {NEEDS_MODELS} "
            "With --no-sight it goes by words, and loses the images that only sight has kept."
        )
