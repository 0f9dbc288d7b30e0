"""An exported file with its record."""

from dataclasses import dataclass

from shapecrawl_search.exports.documents import Document
from shapecrawl_search.exports.image_files import ImageFile
from shapecrawl_vision.boxes import scaled


@dataclass(frozen=True)
class Sample:
    key: str
    """The file's name without its extension."""
    document: Document
    """With the `file` name, and with sizes, outlines and boxes in pixels of that file."""
    file: ImageFile


def sample(document: Document, file: ImageFile) -> Sample:
    sizes = (document["width"], document["height"]), (file.width, file.height)
    moved = {
        name: [found | {"box": box} for found in document[name] if (box := scaled(found["box"], *sizes))]
        for name in ("faces", "objects")
    }
    return _sample(document["sha256"], document | moved, file)


def crop_sample(document: Document, file: ImageFile, number: int) -> Sample:
    """Its `face` is in pixels of the image that it was cut from."""
    own = {"face": document["faces"][number], "faces": [], "objects": []}
    return _sample(f"{document['sha256']}-{number}", document | own, file)


def _sample(key: str, document: Document, file: ImageFile) -> Sample:
    shapes = [shape.model_dump(exclude={"vector"}) for shape in file.shapes]
    own = {"file": f"{key}.{file.extension}", "width": file.width, "height": file.height, "shapes": shapes}
    return Sample(key, document | own, file)
