import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from shapecrawl.base import terminal
from shapecrawl.base.command import Command, option
from shapecrawl.commands.search import show_results
from shapecrawl_schemas.errors import ShapecrawlError

if TYPE_CHECKING:
    from shapecrawl_runtime.settings import Settings
    from shapecrawl_schemas.images import Shape

_RESULTS = 3
_SKETCH_SIDE = 16
_NEXT = """
Now try it on pictures of your own:
  shapecrawl crawl https://your.site/ --max-pages 50
  shapecrawl add ~/Pictures
  shapecrawl search --image drawing.png
  shapecrawl export images --out images.jsonl"""


@dataclass(kw_only=True)
class Demo(Command):
    """Crawl a generated sample site on this machine, and search it by shape. Nothing is kept."""

    write: Annotated[
        Path | None,
        option("--write", "Only write the sample site and query.jpg into this folder.", metavar="FOLDER"),
    ] = None

    def fixed_settings(self) -> dict[str, Any]:
        return {
            "kafka": None,
            "mongo": None,
            "allow_nets": ["127.0.0.1/32"],
            "metrics_port": None,
            "models": "off",
        }

    async def run(self, settings: "Settings") -> int:
        from shapecrawl import sample_site
        from shapecrawl.actions.crawl_report import crawl_pass
        from shapecrawl.modes.factory import open_pipeline
        from shapecrawl_schemas.crawls import CrawlSettings

        if self.write:
            _write_samples(self.write)
            return 0
        with tempfile.TemporaryDirectory(prefix="shapecrawl-demo-") as temporary:
            site, query = _write_samples(Path(temporary))
            settings = settings.model_copy(update={"data": Path(temporary, "data")})
            async with sample_site.serving(site) as address, open_pipeline(settings, ["demo"]) as pipeline:
                terminal.note(f"Crawling a sample site at {address}")
                await crawl_pass(pipeline, "demo", CrawlSettings(delay=0), [address])
            await _search(settings, query)
        for line in _NEXT.split("\n"):
            terminal.show(line)
        return 0


def _write_samples(folder: Path) -> tuple[Path, Path]:
    from shapecrawl import sample_site

    site, query = folder / "site", folder / "query.jpg"
    for path in (site, query):
        if path.exists():
            raise ShapecrawlError(f"{path} exists already. Name another folder.")
    sample_site.write_site(site)
    sample_site.star_query(query)
    return site, query


async def _search(settings: "Settings", query: Path) -> None:
    from shapecrawl.modes.readers import open_searcher
    from shapecrawl_search.model.query import Query
    from shapecrawl_search.retrieval.example import example_of
    from shapecrawl_vision.extraction import extract

    example = example_of(extract(query.read_bytes()))
    async with open_searcher(settings) as searcher:
        results = await searcher.search(Query(example=example, top=_RESULTS))
    if not results:
        raise ShapecrawlError(
            "The demo's crawl stored no shapes. SHAPECRAWL_LOG_LEVEL=debug shows each step."
        )
    terminal.show()
    terminal.show("Searching with a star that is not on the site: plumper, turned, and light on dark.")
    terminal.show()
    _sketch([example.shapes[0], *(result.shape for result in results if result.shape)])
    terminal.show()
    show_results(results)


def _sketch(shapes: Sequence["Shape"]) -> None:
    """The traced outlines side by side, two pixels to a character."""
    from shapecrawl.sample_site.drawing import silhouette

    blocks = " ▀▄█" if sys.stdout.encoding.lower() == "utf-8" else " '.#"
    side = _SKETCH_SIDE
    masks = [silhouette(shape.polygon, shape.holes, side, margin=0).tobytes() for shape in shapes]
    rows = [[label.center(side) for label in ("query", *(f"{n}." for n in range(1, len(shapes))))]]
    for start in range(0, side * side, 2 * side):
        cells = range(start, start + side)
        rows.append(["".join(blocks[(m[n] > 110) + 2 * (m[n + side] > 110)] for n in cells) for m in masks])
    for row in rows:
        terminal.show(("  " + "   ".join(row)).rstrip())
