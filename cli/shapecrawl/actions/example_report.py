"""Telling what became of the pages given with `--like`."""

from shapecrawl.base import terminal
from shapecrawl_control.reports.seeds import explain, unfetched
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_store.interface import Store
from shapecrawl_store.tables import CRAWLS, URLS, url_id


async def report_examples(store: Store, name: str) -> None:
    stored = (await store.get(CRAWLS, [name])).get(name)
    if not stored:
        return
    like, learned = stored.config.settings.like, stored.config.classifier
    if not like or not learned:
        return
    lines = [f"The example {explain(url, end)}" for url, end in (await unfetched(store, name, like)).items()]
    rows = await store.get(URLS, [url_id(name, url) for url in like])
    lines += [f"The example {row.url} is not a page." for row in rows.values() if row.kind != "page"]
    if not learned.weights:
        verdict = "No page given with --like had text to learn from"
        if stored.config.settings.awaits_examples(learned):
            lines = [f"{verdict}, so the crawl did not go on.", *map(terminal.harmless, lines)]
            raise ShapecrawlError("\n".join(lines))
        lines.append(f"{verdict}, so the crawl went by --topic alone.")
    for line in lines:
        terminal.warn(line)
