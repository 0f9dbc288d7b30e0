from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from shapecrawl import terminal
from shapecrawl.command import Command, JsonOption, option
from shapecrawl_runtime.errors import ShapecrawlError

if TYPE_CHECKING:
    from shapecrawl_runtime.settings import Settings
    from shapecrawl_search.searcher import Result


@dataclass(kw_only=True)
class Search(Command, JsonOption):
    """Find the images that hold a shape like the main one in yours."""

    images: Annotated[
        list[Path] | None,
        option(
            "--image", "The image to search with. Repeat it for more queries.", metavar="FILE", readable=False
        ),
    ] = None
    top: Annotated[int, option("--top", "Results for each query.", metavar="N", min=1)] = 10

    async def run(self, settings: "Settings") -> int:
        from shapecrawl.image_files import Tracer
        from shapecrawl.reading import reading_store
        from shapecrawl_search.searcher import Searcher

        if not self.images:
            raise ShapecrawlError("Say what to search with, as in `shapecrawl search --image star.png`.")
        shapeless = False
        async with reading_store(settings) as store, Tracer(settings) as tracer:
            searcher = await Searcher.load(store)
            async for file, traced in tracer.trace(self.images):
                results = await searcher.by_shape(traced.shapes[0], self.top) if traced.shapes else []
                if self.json:
                    terminal.show_json({"query": str(file), "results": [hit.document() for hit in results]})
                elif results:
                    terminal.show(f"Shapes like {file}:")
                    show_results(results)
                if not traced.shapes:
                    shapeless = True
                    terminal.note(f"No outline was found in {file}. Try one object on a plain background.")
                elif not results:
                    terminal.note("The store holds no shapes to compare. `crawl` or `add` some images first.")
        return 1 if tracer.failed or shapeless else 0


def show_results(results: Sequence["Result"]) -> None:
    for rank, result in enumerate(results, start=1):
        seen = result.listed.appearances
        terminal.show(
            f"{rank:>3}. {result.score:6.3f}  {seen.urls[0] if seen.urls else result.listed.image.id}"
        )
        for line in filter(None, (seen.text[:100], seen.pages and f"on {seen.pages[0]}")):
            terminal.show(f"{'':13}{line}")
