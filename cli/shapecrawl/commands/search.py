import contextlib
from collections.abc import AsyncIterator, Sequence
from dataclasses import asdict, dataclass, replace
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
    from shapecrawl_search.retrieval.no_results import Cause
    from shapecrawl_search.retrieval.results import Result
    from shapecrawl_search.retrieval.searcher import Prepared


class By(StrEnum):
    auto = "auto"
    words = "words"
    meaning = "meaning"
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
        option("--sketch", "A drawing. May be repeated.", metavar="FILE", readable=False),
    ] = None
    polygon: Annotated[
        str | None, option("--polygon", 'Points, as "0,0 10,0 5,8", or a file of them.', metavar="POINTS")
    ] = None
    text: Annotated[str, option("--text", 'Words, with AND, OR, NOT and "phrases".', metavar="WORDS")] = ""
    by: Annotated[
        By,
        option(
            "--by",
            "What to compare. With models, auto adds meaning for text and sketches.",
            case_sensitive=False,
        ),
    ] = By.auto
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
        from shapecrawl_search.retrieval.no_results import why_nothing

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
        failed, fetched, said = False, False, set[str]()
        async with open_searcher(settings) as searcher, Tracer(settings) as tracer:
            async for name, example in self._examples(tracer):
                asked = replace(query, example=example)
                if not fetched and searcher.needs_model(asked):
                    fetched = True
                    await _fetch_model(settings)
                prepared = searcher.prepared(asked)
                results = await searcher.search(prepared.query)
                cause = None if results else await why_nothing(searcher, prepared.query)
                self._show(name, prepared, results, cause)
                failed |= prepared.failed
                if example and not example.shapes and prepared.query.ranked_by in (["shape"], ["part"]):
                    failed = True
                    terminal.note(f"No outline was found in {name}. Try --by colour, texture or copy.")
                elif cause:
                    terminal.note(f"Nothing was found{name and f' for {name}'}. {cause.message}")
                    if cause.suggestion:
                        terminal.note(f"Did you mean: {cause.suggestion}")
                    if {"crops", "min_faces", "max_faces"} & set(cause.fields):
                        terminal.note("To look for faces, crawl, add or reprocess with --faces.")
                for notice in prepared.notices:
                    if notice not in said:
                        said.add(notice)
                        terminal.note(notice)
        return 1 if tracer.failed or failed else 0

    def _show(
        self, name: str, prepared: "Prepared", results: Sequence["Result"], cause: "Cause | None"
    ) -> None:
        meaning = prepared.query.meaning
        taken_for = list(meaning.taken_for if meaning else ())
        if self.json:
            terminal.show_json(
                {
                    "query": name,
                    "results": [hit.document() for hit in results],
                    "ranked_by": prepared.query.ranked_by,
                    "taken_for": taken_for,
                    "notices": list(prepared.notices),
                    "why_empty": asdict(cause) if cause else None,
                }
            )
            return
        if results:
            terminal.show(f"{counted(len(results), 'result')}{name and f' for {name}'}:")
            show_results(results)
        if taken_for:
            terminal.show(f"The drawing was taken for: {', '.join(taken_for)}.")

    async def _examples(self, tracer: "Tracer") -> AsyncIterator[tuple[str, "Example | None"]]:
        from shapecrawl.inputs.polygons import read_polygon
        from shapecrawl_search.retrieval.example import drawing_in, example_in, sketch_of

        for read, files in ((example_in, self.images), (drawing_in, self.sketches)):
            async for file, example in tracer.run(read, files or ()):
                yield str(file), example
        if self.polygon:
            yield self.polygon, sketch_of(read_polygon(self.polygon))
        elif not (self.images or self.sketches):
            yield self.text, None


async def _fetch_model(settings: "Settings") -> None:
    """Only so that a first download shows its progress. The searcher reports a failure."""
    from shapecrawl.actions.models import fetch_models
    from shapecrawl_models.errors import ModelError

    with contextlib.suppress(ModelError):
        await fetch_models(settings, [settings.embedding_model])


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
