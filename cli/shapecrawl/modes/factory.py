"""Opens the pipeline of the mode that the settings name. Only that mode's libraries are loaded."""

from collections.abc import Collection
from contextlib import AbstractAsyncContextManager

from shapecrawl.modes.pipeline import Pipeline
from shapecrawl_runtime.settings import Settings


def open_pipeline(
    settings: Settings, crawls: Collection[str] | None, *, fetching: bool = False, enriching: bool = False
) -> AbstractAsyncContextManager[Pipeline]:
    """Embedded, only these crawls run, or all for None. A cluster runs all that it knows.

    With no crawls nothing is fetched, unless `fetching` says that some will be taken on. A process that
    fetches also works on stored images, and so does one that is `enriching`.
    """
    if settings.clustered:
        from shapecrawl.modes.cluster import cluster_pipeline

        return cluster_pipeline(settings)
    from shapecrawl.modes.embedded import embedded_pipeline

    return embedded_pipeline(settings, crawls, fetching=fetching, enriching=enriching)
