"""An export's destination, and its format from its name or its path."""

import sys
from pathlib import Path

from shapecrawl_runtime.s3_address import S3Address, is_s3
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_search.exports import FORMATS, Format

_BY_EXTENSION = {format.file.extension: format for format in FORMATS.values() if format.file}
_BY_EXTENSION[".ndjson"] = FORMATS["jsonl"]
_OF_OTHER_FILES = {".json", ".gz", ".tgz"}


def destination(typed: str | None) -> Path | S3Address | None:
    """None for standard output."""
    if typed is None or typed == "-":
        return None
    if not is_s3(typed):
        return Path(typed).expanduser()
    try:
        return S3Address.parse(typed)
    except ValueError as error:
        raise ShapecrawlError(f"--out: {error}.") from None


def chosen_format(named: str | None, path: Path | S3Address | None) -> tuple[Format, bool]:
    """The format, and whether it goes into a single file."""
    is_folder = path.is_folder if isinstance(path, S3Address) else path is not None and path.is_dir()
    extension = Path(str(path)).suffix.lower() if path and not is_folder else ""
    implied = _BY_EXTENSION.get(extension)
    if named is None and (is_folder or (extension and not implied)):
        raise ShapecrawlError(
            f"The name {path} does not tell the format. Give --format {'|'.join(FORMATS)}, "
            f"or a file that ends in one of {', '.join(_BY_EXTENSION)}."
        )
    format = FORMATS[named] if named else implied or FORMATS["jsonl"]
    if implied not in (None, format):
        raise ShapecrawlError(f"--format is {format.name}, but {path} is named as a {extension} file.")
    if format.fill and extension in _OF_OTHER_FILES:
        raise ShapecrawlError(
            f"The format {format.name} makes a folder, but {path} is named as a {extension} file."
        )
    if is_folder and not format.fill:
        raise ShapecrawlError(f"{path} is a folder, and the format {format.name} is a single file.")
    if path is None and format.file and format.file.binary and sys.stdout.isatty():
        raise ShapecrawlError(f"The format {format.name} is not text. Name a file with --out, or use a pipe.")
    return format, path is None or implied is not None or not format.fill
