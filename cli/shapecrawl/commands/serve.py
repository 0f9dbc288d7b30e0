import asyncio
import contextlib
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

from shapecrawl.base.command import Command

if TYPE_CHECKING:
    from shapecrawl_runtime.settings import Settings


@dataclass(kw_only=True)
class Serve(Command):
    """Offer the web pages and the API. Without a cluster, also run the data folder's crawls."""

    # Not `option`: these are settings, and Kubernetes sets SHAPECRAWL_PORT for a service of that name.
    port: Annotated[
        int | None,
        typer.Option("--port", help="0 picks a free one. Default: 8000.", metavar="N", min=0, max=65535),
    ] = None
    host: Annotated[
        str | None,
        typer.Option("--host", help="Any but loopback needs SHAPECRAWL_TOKEN.", metavar="ADDRESS"),
    ] = None

    def fixed_settings(self) -> dict[str, Any]:
        given = {"serve_port": self.port, "serve_host": self.host}
        return {name: value for name, value in given.items() if value is not None}

    async def run(self, settings: "Settings") -> int:
        from shapecrawl.actions.models import prepare_models
        from shapecrawl.actions.serve import mention_work_left, run_search_service

        with contextlib.suppress(asyncio.CancelledError):  # A signal is how it is meant to end.
            await prepare_models(settings)
            await run_search_service(settings)
        if not settings.clustered:
            await mention_work_left(settings)
        return 0

    def farewell(self, settings: "Settings") -> str:
        return "" if settings.clustered else "Stopping."
