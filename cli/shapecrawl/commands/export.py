import contextlib
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO

import typer

from shapecrawl import terminal
from shapecrawl.command import Command, option
from shapecrawl_runtime.errors import ShapecrawlError

if TYPE_CHECKING:
    from shapecrawl_runtime.settings import Settings


class Records(StrEnum):
    pages = "pages"
    images = "images"
    broken_links = "broken-links"


class Format(StrEnum):
    jsonl = "jsonl"


@dataclass(kw_only=True)
class Export(Command):
    """Write out the stored pages, images or broken links."""

    records: Annotated[Records, typer.Argument(metavar="|".join(Records), case_sensitive=False)]
    format: Annotated[Format, option("--format", "The file format.", case_sensitive=False)] = Format.jsonl
    out: Annotated[Path | None, option("--out", "Default: standard output.", metavar="PATH")] = None
    all: Annotated[bool, option("--all", "Also the pages that are queued or were skipped.")] = False

    async def run(self, settings: "Settings") -> int:
        from shapecrawl.reading import reading_store
        from shapecrawl_search.broken_links import broken_link_documents
        from shapecrawl_search.exports import image_documents, page_documents

        written = 0
        async with reading_store(settings) as store:
            documents = {
                Records.pages: partial(page_documents, unattempted=self.all),
                Records.images: partial(image_documents),
                Records.broken_links: partial(broken_link_documents),
            }[self.records](store)
            with _output(self.out) as file:
                async for document in documents:
                    file.write(terminal.json_line(document))
                    written += 1
        if self.out or not written:
            noun = self.records.removesuffix("s").replace("-", " ")
            terminal.note(f"Exported {terminal.counted(written, noun)}.")
        return 0


@contextlib.contextmanager
def _output(path: Path | None) -> Iterator[BinaryIO]:
    """A file is replaced only once the export is whole."""
    if path is None or str(path) == "-":
        yield sys.stdout.buffer
    elif path.is_symlink() or (path.exists() and not path.is_file()):
        with path.open("wb") as file:
            yield file
    else:
        partial = path.with_name(f".shapecrawl-{os.getpid()}.part")
        try:
            with partial.open("wb") as file:
                yield file
            partial.replace(path)
        except OSError as error:
            raise ShapecrawlError(f"Cannot write {path}: {error.strerror}.") from error
        finally:
            with contextlib.suppress(OSError):
                partial.unlink()
