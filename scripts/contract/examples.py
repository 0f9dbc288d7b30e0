"""One event for each topic. Together they follow a page and its image through a crawl."""

import hashlib

from shapecrawl_schemas.crawls import Command, CrawlConfig, CrawlSettings
from shapecrawl_schemas.dead_letters import DeadLetter
from shapecrawl_schemas.images import Descriptor, ExtractedShapes, FoundImage, IndexedImage, Shape
from shapecrawl_schemas.jobs import Embedding, Enrichment, ImageJob
from shapecrawl_schemas.pages import Link, PageImage, ParsedPage, RawPage
from shapecrawl_schemas.rendering import ResourceReply, ResourceRequest, UnrenderedPage
from shapecrawl_schemas.urls import Fetch, Resource, Task, UrlStatus
from shapecrawl_schemas.watches import Call, WatchMatch, WatchReport

_AT = 1_790_000_000.0
_SITE = "https://example.org"
_CRAWL = {"crawl": "signs", "visit": 0, "revision": 1}
_PAGE = {"url": f"{_SITE}/signs", **_CRAWL}
_PAGE_FETCH = Fetch(at=_AT, seconds=0.12, http_status=200, content_type="text/html", size=2140, etag='"7f"')
_FILE = {"sha256": hashlib.sha256(b"example").hexdigest(), "format": "png", "width": 120, "height": 100}
_IMAGE_URL, _WORDS = f"{_SITE}/give-way.png", "Give way"
_IMAGE = {
    "url": _IMAGE_URL,
    **_CRAWL,
    **_FILE,
    "fetch": Fetch(at=_AT + 1, seconds=0.08, http_status=200, content_type="image/png", size=1893),
    "page": _PAGE["url"],
    "text": _WORDS,
}
_TRIANGLE = Shape(
    polygon=[(8, 6), (112, 6), (60, 94)], holes=[[(30, 18), (90, 18), (60, 70)]], confidence=0.98
)
_MODEL = "google/siglip-base-patch16-224"
_JOB = {"sha256": _FILE["sha256"], "job": "embedding", "version": _MODEL, "asked_at": _AT + 2}

EXAMPLES = {
    "urls.todo": Task(**_PAGE, delay=1, expires=_AT + 60),
    "pages.raw": RawPage(**_PAGE, fetch=_PAGE_FETCH),
    "images.found": FoundImage(**_IMAGE),
    "pages.parsed": ParsedPage(
        **_PAGE,
        fetch=_PAGE_FETCH,
        title="Road signs",
        text="Road signs. A triangle on its tip means give way.",
        keywords=["signs", "triangle"],
        links=[Link(f"{_SITE}/old", "Older signs")],
        images=[PageImage(url=_IMAGE_URL, alt=_WORDS)],
    ),
    "shapes.extracted": ExtractedShapes(
        **_IMAGE, shapes=[_TRIANGLE], descriptors={"colour": Descriptor(version=1, values=[0.6, 0, 0.8])}
    ),
    "urls.status": UrlStatus(
        url=f"{_SITE}/old",
        **_CRAWL,
        outcome="redirected",
        at=_AT + 2,
        fetch=Fetch(at=_AT + 2, seconds=0.05, http_status=301),
        location=f"{_SITE}/archive",
    ),
    "images.indexed": IndexedImage(
        **_FILE,
        urls=[_IMAGE_URL],
        pages=[_PAGE["url"]],
        crawls=["signs"],
        text=_WORDS,
        shapes=[_TRIANGLE],
        changed_at=_AT + 2,
    ),
    "images.todo": ImageJob(**_JOB, width=120, height=100),
    "images.enriched": Enrichment(**_JOB, embedding=Embedding(model=_MODEL, vector=b"\xcd\x38\x66\x3a")),
    "pages.unrendered": UnrenderedPage(**_PAGE, fetch=_PAGE_FETCH, expires=_AT + 300),
    "resources.todo": ResourceRequest(
        url=f"{_SITE}/app.js",
        crawl="signs",
        revision=1,
        resource=Resource(id="5f1c", reply_to="example.org", headers={"accept": "*/*"}),
        expires=_AT + 120,
    ),
    "resources.fetched": ResourceReply(
        id="5f1c", http_status=200, headers={"content-type": "text/javascript"}
    ),
    "watches.reports": WatchReport(at=_AT, calls=[Call(match="9c1e5a7b3d204f68a1b2c3d4", attempt=1)]),
    "watches.matched": WatchMatch(
        id="9c1e5a7b3d204f68a1b2c3d4",
        watch="triangles",
        score=0.97,
        url=_IMAGE_URL,
        page=f"{_SITE}/signs",
        crawl="signs",
        text=_WORDS,
        at=_AT,
        **_FILE,
    ),
    "crawls.config": CrawlConfig(
        name="signs", revision=1, settings=CrawlSettings(max_pages=500), changed_at=_AT - 1
    ),
    "index.commands": Command(action="slow", subject="example.org", at=_AT + 5, delay=10),
    "dead.letters": DeadLetter(
        topic="pages.raw",
        partition=3,
        offset=41,
        service="parser",
        reason="worker_lost",
        detail="it took more than 30 s (SHAPECRAWL_WORK_TIMEOUT)",
        at=_AT + 33,
        headers={"ce_subject": f"{_SITE}/archive", "ce_crawl": "signs", "ce_visit": "0"},
    ),
}
