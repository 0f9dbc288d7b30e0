from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from shapecrawl.base import terminal
from shapecrawl.base.command import Command, JsonOption, option
from shapecrawl.base.terminal import counted
from shapecrawl.options.search import FilterOptions
from shapecrawl_schemas.errors import ShapecrawlError

if TYPE_CHECKING:
    from shapecrawl.inputs.images import Tracer
    from shapecrawl_runtime.settings import Settings
    from shapecrawl_search.model.query import Example
    from shapecrawl_search.retrieval.results import Result


class By(StrEnum):
    shape = "shape"
    part = "part"
    colour = "colour"
    texture = "texture"
    copy = "copy"


@dataclass(kw_only=True)
class Search(Command, JsonOption, FilterOptions):
    """Find images by an example, a sketch, a polygon or words.

    Each image, sketch and polygon is a query of its own, and --text and the filters narrow down each.
    """

    images: Annotated[
        list[Path] | None, option("--image", "An example. May be repeated.", metavar="FILE", readable=False)
    ] = None
    sketches: Annotated[
        list[Path] | None,
        option("--sketch", "A drawing, of which only the outline counts.", metavar="FILE", readable=False),
    ] = None
    polygon: Annotated[
        str | None, option("--polygon", 'Points, as "0,0 10,0 5,8", or a file of them.', metavar="POINTS")
    ] = None
    text: Annotated[str, option("--text", 'Words, with AND, OR, NOT and "phrases".', metavar="WORDS")] = ""
    by: Annotated[By, option("--by", "What to compare.", case_sensitive=False)] = By.shape
    crops: Annotated[bool, option("--crops", "Compare with the crops of faces, by colour or texture.")] = (
        False
    )
    matcher: Annotated[str, option("--matcher", "How to compare shapes.", metavar="NAME")] = "default"
    neighbours: Annotated[
        bool, option("--neighbours/--no-neighbours", "Let shapes that are alike vouch for each other.")
    ] = True
    fold: Annotated[bool, option("--fold/--no-fold", "Make one result of an image's copies.")] = True
    top: Annotated[int, option("--top", "Results for each query.", metavar="N", min=1)] = 10

    async def run(self, settings: "Settings") -> int:
        from shapecrawl.inputs.images import Tracer
        from shapecrawl.modes.readers import open_searcher
        from shapecrawl_search.model.query import Filters, Query

        query = Query(
            text=self.text,
            by=self.by.value,
            matcher=self.matcher.lower(),
            neighbours=self.neighbours,
            fold_copies=self.fold,
            filters=self.filters(),
            top=self.top,
            crops=self.crops,
        )
        if not (
            self.images or self.sketches or self.polygon or self.text.strip() or query.filters != Filters()
        ):
            raise ShapecrawlError(
                "Say what to search with: --image FILE, --sketch FILE, --polygon or --text."
            )
        shapeless = False
        async with open_searcher(settings) as searcher, Tracer(settings) as tracer:
            async for name, example in self._examples(tracer):
                results = await searcher.search(replace(query, example=example))
                if self.json:
                    terminal.show_json({"query": name, "results": [hit.document() for hit in results]})
                elif results:
                    terminal.show(f"{counted(len(results), 'result')}{name and f' for {name}'}:")
                    show_results(results)
                if example and not example.shapes and self.by in (By.shape, By.part):
                    shapeless = True
                    terminal.note(f"No outline was found in {name}. Try --by colour, texture or copy.")
                elif not results:
                    terminal.note(f"Nothing was found{name and f' for {name}'}.")
                    if self.crops or query.filters.counts_faces:
                        terminal.note("Only images that were crawled or added with --faces count here.")
        return 1 if tracer.failed or shapeless else 0

    async def _examples(self, tracer: "Tracer") -> AsyncIterator[tuple[str, "Example | None"]]:
        from shapecrawl.inputs.polygons import read_polygon
        from shapecrawl_search.model.query import Example
        from shapecrawl_search.retrieval.example import example_of, sketch_of

        async for file, traced in tracer.trace(self.images or ()):
            yield str(file), example_of(traced)
        async for file, traced in tracer.trace(self.sketches or ()):
            yield str(file), Example(traced.shapes, sketch=True)
        if self.polygon:
            yield self.polygon, sketch_of(read_polygon(self.polygon))
        elif not (self.images or self.sketches):
            yield self.text, None


def show_results(results: Sequence["Result"]) -> None:
    scores = [round(result.score, 3) for result in results]
    lifted = [score < max(scores[place:]) for place, score in enumerate(scores)]
    for place, result in enumerate(results):
        seen = result.listed.appearances
        name = seen.urls[0] if seen.urls else result.listed.image.id
        terminal.show(f"{place + 1:>3}. {result.score:6.3f}{'*' if lifted[place] else ' '} {name}")
        copies = result.copies and f"and {len(result.copies):,} more of the same picture"
        face = result.face is not None and f"the face at {result.listed.image.faces[result.face].box[:2]}"
        for line in filter(None, (face, seen.text[:100], seen.pages and f"on {seen.pages[0]}", copies)):
            terminal.show(f"{'':13}{line}")
    if any(lifted):
        terminal.show("* Placed ahead of a higher score by its neighbours. --no-neighbours orders by score.")
