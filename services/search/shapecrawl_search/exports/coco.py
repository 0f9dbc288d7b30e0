"""COCO's instance segmentation: `annotations.json` beside `images/`."""

import contextlib
import json
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from shapecrawl_schemas.images import Point, Shape
from shapecrawl_search.exports.categories import Label, common_label, label_of
from shapecrawl_search.exports.documents import Document
from shapecrawl_search.exports.interface import Format
from shapecrawl_search.exports.source import Export

_IMAGE_FIELDS = (
    "width",
    "height",
    "sha256",
    "urls",
    "pages",
    "text",
    "faces",
    "licensing",
    "licence_conflict",
    "file_licence",
    "score",
)
_INFO = {"description": "Outlines traced automatically by shapecrawl"}


async def _fill(export: Export, folder: Path) -> None:
    (folder / "images").mkdir()
    licences: dict[str, int] = {}
    common = common_label(export)
    categories = {common.name: {"id": 1, **_category(common, export.model)}}
    images = annotations = 0
    # The file is ASCII, since pycocotools opens it in the system's encoding.
    with (folder / "annotations.json").open("w") as file, tempfile.TemporaryFile("w+", dir=folder) as later:
        file.write(f'{{"info": {json.dumps(_INFO)},\n"images": [')
        async with contextlib.aclosing(export.samples("auto")) as samples:
            async for sample in samples:
                path = folder / "images" / sample.document["file"]
                path.write_bytes(sample.file.data)
                await export.on_file(path)
                images += 1
                listed_with = {name: sample.document[name] for name in export.list_columns.fields}
                file.write(_item(images, _image(sample.document, licences) | listed_with))
                label = await label_of(sample.embedding, export.model, common)
                for shape in sample.file.shapes:
                    new = {"id": len(categories) + 1, **_category(label, export.model)}
                    fields = {"image_id": images, "category_id": categories.setdefault(label.name, new)["id"]}
                    annotations += 1
                    later.write(_item(annotations, fields | _annotation(shape, label)))
        file.write('],\n"annotations": [')
        later.seek(0)
        shutil.copyfileobj(later, file)
        listed = [{"id": number, "name": url, "url": url} for url, number in licences.items()]
        file.write(f'],\n"categories": {json.dumps(list(categories.values()))}')
        file.write(f',\n"licenses": {json.dumps(listed)}}}\n')


def _item(number: int, fields: Document) -> str:
    return ("\n" if number == 1 else ",\n") + json.dumps({"id": number, **fields})


def _image(document: Document, licences: dict[str, int]) -> Document:
    image = {name: document[name] for name in _IMAGE_FIELDS}
    if document["licences"]:
        image["license"] = licences.setdefault(document["licences"][0], len(licences) + 1)
    return {"file_name": document["file"], **image}


def _category(label: Label, model: str) -> Document:
    category = {"name": label.name, "supercategory": "object"}
    if label.source:
        category["source"] = label.source
    if label.source == "model-labelled":
        # A folder's name is enough, and its path is private.
        category["model"] = Path(model).name if Path(model).is_dir() else model
    return category


def _annotation(shape: Shape, label: Label) -> Document:
    xs, ys = zip(*shape.polygon, strict=True)
    area = abs(_signed_area(shape.polygon)) - sum(abs(_signed_area(hole)) for hole in shape.holes)
    return {
        "segmentation": [[number for point in _one_ring(shape) for number in point]],
        "area": round(max(area, 0), 2),
        "bbox": [min(xs), min(ys), round(max(xs) - min(xs), 2), round(max(ys) - min(ys), 2)],
        "iscrowd": 0,
        "confidence": shape.confidence,
        **({} if label.probability is None else {"category_probability": label.probability}),
    }


def _one_ring(shape: Shape) -> list[Point]:
    """COCO unites an object's polygons, so each hole is joined to the outline by a cut of no width."""
    ring = list(shape.polygon)
    for hole in filter(None, shape.holes):
        # Wound the other way, it is a hole by the even-odd rule and by the non-zero rule.
        if _signed_area(hole) * _signed_area(shape.polygon) > 0:
            hole = hole[::-1]
        gaps = np.linalg.norm(np.array(ring)[:, None] - np.array(hole), axis=2)
        outer, inner = divmod(int(gaps.argmin()), len(hole))
        ring[outer:outer] = [ring[outer], *hole[inner:], *hole[: inner + 1]]
    return ring


def _signed_area(ring: Sequence[Point]) -> float:
    return sum(ring[at - 1][0] * y - x * ring[at - 1][1] for at, (x, y) in enumerate(ring)) / 2


# Not originals: readers differ on whether they turn a photograph upright, and few draw SVG.
COCO = Format("coco", fill=_fill, images_as=("auto", "jpeg", "png", "thumbnail"))
