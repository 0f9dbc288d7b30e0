"""The routes and the pages, put together."""

from collections.abc import Awaitable, Callable
from importlib.metadata import version
from pathlib import Path

from fastapi import Depends, FastAPI, Request
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import ASGIApp

from shapecrawl_search.api.auth import Tokens
from shapecrawl_search.api.context import Backend
from shapecrawl_search.api.errors import HANDLERS
from shapecrawl_search.api.limited_routes import check_route
from shapecrawl_search.api.middleware import PREFIX, Guard
from shapecrawl_search.api.routes import (
    additions,
    audit,
    crawls,
    exports,
    hosts,
    images,
    indexes,
    jobs,
    passes,
    pause,
    removals,
    reprocessings,
    reviews,
    search,
    session,
    watches,
    why,
)

_WEB = Path(__file__).parent.parent / "web"
_PAGES = {
    "/": "index.html",
    "/images/{sha256}": "image.html",
    "/crawls": "crawls.html",
    "/crawls/{name}": "crawl.html",
    "/crawls/{name}/urls": "urls.html",
    "/why": "why.html",
    "/watches": "watches.html",
    "/watches/{name}": "watches.html",
    "/hosts": "hosts.html",
    "/review": "review.html",
}


def build_app(backend: Backend) -> ASGIApp:
    app = FastAPI(
        title="shapecrawl",
        version=version("shapecrawl"),
        openapi_url=f"{PREFIX}/openapi.json",
        # Both would load their scripts from another site.
        docs_url=None,
        redoc_url=None,
        dependencies=[Depends(check_route)],
        exception_handlers=HANDLERS,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.backend = backend
    app.state.tokens = Tokens(backend.settings, backend.store)
    for part in (
        search,
        images,
        indexes,
        additions,
        removals,
        crawls,
        passes,
        jobs,
        reprocessings,
        hosts,
        pause,
        reviews,
        exports,
        watches,
        session,
        why,
        audit,
    ):
        app.include_router(part.router)
    for path, name in _PAGES.items():
        app.add_route(path, _page(name), include_in_schema=False)
    app.mount("/static", StaticFiles(directory=_WEB))
    description = app.openapi()
    description["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    description["security"] = [{"token": []}] if backend.settings.token else []
    return Guard(app, app.state.tokens)


def _page(name: str) -> Callable[[Request], Awaitable[FileResponse]]:
    async def send(_request: Request) -> FileResponse:
        return FileResponse(_WEB / name)

    return send
