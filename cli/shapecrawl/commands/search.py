from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Annotated

from shapecrawl.base import terminal
from shapecrawl.base.command import Command, JsonOption, option
from shapecrawl.base.terminal import counted
from shapecrawl.options.search import SearchOptions
from shapecrawl_schemas.errors import ShapecrawlError

if TYPE_CHECKING:
    from shapecrawl_runtime.settings import Settings
    from shapecrawl_search.retrieval.no_results import Cause
    from shapecrawl_search.retrieval.results import Result
    from shapecrawl_search.retrieval.searcher import Prepared


@dataclass(kw_only=True)
class Search(Command, JsonOption, SearchOptions):
    """Find images by an example, a sketch, a polygon or words.

    Each image, sketch and polygon is a query of its own, and --text and the filters narrow down each.
    """

    top: Annotated[
        int | None,
        option(
            "--top", "Results for each query. Default: 10, or all that reach --min-score.", metavar="N", min=1
        ),
    ] = None

    async def run(self, settings: "Settings") -> int:
        from shapecrawl.actions.search import fetch_model, queries
        from shapecrawl.inputs.images import Tracer
        from shapecrawl.modes.readers import open_searcher
        from shapecrawl_search.retrieval.asking import results_of
        from shapecrawl_search.retrieval.no_results import why_nothing

        if self.question().is_empty and not self.example_count:
            raise ShapecrawlError(
                "Say what to search with: --image FILE, --sketch FILE, --polygon or --text."
            )
        failed, fetched, said = False, False, set[str]()
        async with open_searcher(settings) as searcher, Tracer(settings) as tracer:
            async for name, query in queries(self, searcher.store, tracer):
                asked, example = replace(query, top=self.depth(self.top)), query.example
                if not fetched and searcher.needs_model(asked):
                    fetched = True
                    await fetch_model(settings)
                prepared = searcher.prepared(asked)
                results = await results_of(searcher, prepared.query)
                cause = (
                    None
                    if results
                    else await why_nothing(searcher, prepared.query, bad_marks=bool(query.bad))
                )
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
