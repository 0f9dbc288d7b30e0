"""/api/v1/why"""

import time
from typing import Annotated

from fastapi import Query

from shapecrawl_control.explain_url import UrlReport, explain_typed
from shapecrawl_search.api.context import Served
from shapecrawl_search.api.errors import blaming
from shapecrawl_search.api.routing import router_for
from shapecrawl_web.image_urls import typed_url

router = router_for("why")


@router.get("")
async def explain_url(url: Annotated[str, Query(max_length=8192)], backend: Served) -> UrlReport:
    """Why a URL was or was not fetched, in each crawl."""
    with blaming("url"):
        typed_url(url)
    return await backend.report_executor.run(lambda store: explain_typed(store, url, time.time()))
