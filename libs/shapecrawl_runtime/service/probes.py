"""/metrics, /healthz and /readyz."""

import contextlib
from collections.abc import AsyncIterator, Callable

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from shapecrawl_runtime.telemetry.logs import log
from shapecrawl_schemas.errors import ShapecrawlError


@contextlib.asynccontextmanager
async def serving_probes(
    host: str, port: int, alive: Callable[[], bool], ready: Callable[[], bool]
) -> AsyncIterator[None]:
    """They answer from the service's own event loop, so a blocked loop fails them."""

    async def answer(request: web.Request) -> web.Response:
        if request.path == "/metrics":
            return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_LATEST})
        passed = alive() if request.path == "/healthz" else ready()
        return web.Response(status=200 if passed else 503, text="ok\n" if passed else "not yet\n")

    app = web.Application()
    app.add_routes([web.get(path, answer) for path in ("/metrics", "/healthz", "/readyz")])
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            raise ShapecrawlError(
                f"Cannot listen on {host}:{port} ({error.strerror}). Choose another SHAPECRAWL_METRICS_PORT."
            ) from error
        log.info("probes listening", host=host, port=runner.addresses[0][1])
        yield
    finally:
        await runner.cleanup()
