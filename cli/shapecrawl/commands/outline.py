import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from shapecrawl.base import terminal
from shapecrawl.base.command import Command, JsonOption, option
from shapecrawl.base.terminal import counted
from shapecrawl.options.images import OutlinesOption, check_level
from shapecrawl_schemas.errors import ShapecrawlError

if TYPE_CHECKING:
    from shapecrawl_runtime.settings import Settings
    from shapecrawl_vision.extraction import Extraction


@dataclass(kw_only=True)
class Outline(Command, JsonOption, OutlinesOption):
    """Trace the shapes in some images, and store nothing. --json gives the polygons."""

    files: Annotated[list[Path], typer.Argument(metavar="FILE", readable=False, help="Image files.")]
    svg: Annotated[
        Path | None,
        option("--svg", "Draw the outlines over the image, in this file or folder.", metavar="PATH"),
    ] = None
    geojson: Annotated[Path | None, option("--geojson", "Write the polygons as GeoJSON.", metavar="FILE")] = (
        None
    )
    pdb: Annotated[Path | None, option("--pdb", "Write them as a polygon database.", metavar="FILE")] = None

    async def run(self, settings: "Settings") -> int:
        from shapecrawl.actions.outline import Outliner
        from shapecrawl_vision.outline_files import Traced, geojson, pdb

        # The work is done here, whatever a cluster has installed.
        check_level(self.outlines, settings.model_copy(update={"kafka": None}))
        overlays = self._overlay_paths()
        self._spare_inputs([*overlays.values(), self.geojson, self.pdb])
        show, images = _show_json if self.json else _show_text, []
        async with Outliner(settings, self.outlines.value) as tracer:
            outlined = tracer.outline(self.files, self.wanted_detectors(), overlays=bool(overlays))
            async for file, (traced, overlay) in outlined:
                show(file, traced)
                images.append(Traced(str(file), traced.shapes))
                if overlay:
                    _write(overlays[file], overlay)
        for path, written in ((self.geojson, geojson), (self.pdb, pdb)):
            if path and images:
                _write(path, written(images))
        return 1 if tracer.failed else 0

    def _overlay_paths(self) -> dict[Path, Path]:
        if self.svg is None:
            return {}
        if self.svg.suffix.lower() == ".svg":
            if len(self.files) > 1:
                raise ShapecrawlError("With several images, --svg takes a folder.")
            return {self.files[0]: self.svg}
        return {file: self.svg / f"{file.name}.svg" for file in self.files}

    def _spare_inputs(self, outputs: list[Path | None]) -> None:
        taken = {os.path.realpath(file) for file in self.files}
        for path in filter(None, outputs):
            if os.path.realpath(path) in taken:
                raise ShapecrawlError(f"Writing {path} would replace an image or another output.")
            taken.add(os.path.realpath(path))


def _write(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8", "surrogateescape")
    except OSError as error:
        raise ShapecrawlError(f"Cannot write {path}: {error.strerror}.") from None


def _show_json(file: Path, traced: "Extraction") -> None:
    from shapecrawl_search.model.catalogue import findings_of

    terminal.show_json(
        {
            "file": str(file),
            "format": traced.format,
            "width": traced.width,
            "height": traced.height,
            "shapes": [shape.model_dump(exclude={"vector"}) for shape in traced.shapes],
            **findings_of(traced),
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
    if traced.face_detector:
        terminal.show(f"  {counted(len(traced.faces), 'face')}, by {traced.face_detector}")
    for found in (*traced.faces, *traced.objects):
        x, y, width, height = found.box
        kind = getattr(found, "kind", "face")
        terminal.show(f"  {kind}: {width} x {height} at ({x}, {y}), score {found.score:.2f}")
