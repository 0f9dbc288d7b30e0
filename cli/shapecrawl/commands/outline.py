from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from shapecrawl import terminal
from shapecrawl.command import Command, JsonOption
from shapecrawl.terminal import counted

if TYPE_CHECKING:
    from shapecrawl_runtime.settings import Settings
    from shapecrawl_vision.extraction import Extraction


@dataclass(kw_only=True)
class Outline(Command, JsonOption):
    """Trace the shapes in some images, and store nothing. --json gives the polygons."""

    files: Annotated[list[Path], typer.Argument(metavar="FILE", readable=False, help="Image files.")]

    async def run(self, settings: "Settings") -> int:
        from shapecrawl.image_files import Tracer

        async with Tracer(settings) as tracer:
            async for file, traced in tracer.trace(self.files):
                (_show_json if self.json else _show_text)(file, traced)
        return 1 if tracer.failed else 0


def _show_json(file: Path, traced: "Extraction") -> None:
    terminal.show_json(
        {
            "file": str(file),
            "format": traced.format,
            "width": traced.width,
            "height": traced.height,
            "shapes": [shape.model_dump(exclude={"vector"}) for shape in traced.shapes],
        }
    )


def _show_text(file: Path, traced: "Extraction") -> None:
    size = f"{traced.width} x {traced.height}"
    terminal.show(f"{file}: {traced.format.upper()}, {size}, {counted(len(traced.shapes), 'shape')}")
    for number, shape in enumerate(traced.shapes, start=1):
        xs, ys = zip(*shape.polygon, strict=True)
        left, top = min(xs), min(ys)
        terminal.show(
            f"  {number}. {max(xs) - left:.0f} x {max(ys) - top:.0f} at ({left:.0f}, {top:.0f}), "
            f"{len(xs)} points, {counted(len(shape.holes), 'hole')}, confidence {shape.confidence:.2f}"
        )
