"""How many copies that are cropped by a tenth are folded, and how many different pictures are."""

import argparse
import asyncio
import io
import random
import tempfile
import time
from pathlib import Path

from PIL import Image

from benchmarks.search.meaning import add, gallery, photographs, sha256_of
from benchmarks.support.product import searching
from shapecrawl_models.embedding import load_embedder, picture_for_model, to_embedding
from shapecrawl_search.retrieval.folding import picture_groups
from shapecrawl_store.tables import IMAGES, ImageRow
from shapecrawl_vision.descriptors.copies import copy_groups
from shapecrawl_vision.extraction import extract
from shapecrawl_vision.files.decoding import decode

CROPPED = 40
# A tenth goes from one side, from two, from all round, and from every side.
FRAMES = ((0.1, 0, 1, 1), (0, 0, 0.9, 0.9), (0.05, 0.05, 0.95, 0.95), (0.1, 0.1, 0.9, 0.9))


def cropped(file: Path, frame: tuple[float, ...], model: str) -> ImageRow:
    whole, saved = Image.fromarray(decode(file.read_bytes()).rgb), io.BytesIO()
    part = whole.crop([round(share * side) for share, side in zip(frame, whole.size * 2, strict=True)])
    part.save(saved, "JPEG", quality=80)
    traced = extract(saved.getvalue(), "fast")
    [vector] = load_embedder(model).embed_images([picture_for_model(saved.getvalue())])
    known = {"descriptors": traced.descriptors, "thumbnail": traced.thumbnail}
    return ImageRow("", "jpeg", *part.size, 0, embedding=to_embedding(model, vector), **known)


async def measure(data: Path, files: dict[str, Path]) -> None:
    async with searching(data, models=True) as searcher:
        stored, model = await searcher.store.get(IMAGES, list(files)), searcher.indexes.model
    images = [stored[sha256] for sha256 in sorted(stored)]
    pairs = [
        (image, cropped(files[image.id], FRAMES[number % len(FRAMES)], model))
        for number, image in enumerate(random.Random(0).sample(images, CROPPED))
    ]
    found = sum(picture_groups(pair) == [0, 0] for pair in pairs)
    plain = sum(copy_groups([one.descriptors for one in pair]) == [0, 0] for pair in pairs)
    print(f"{data.name}: {found} of {CROPPED} crops are folded, and {plain} without embeddings")
    start = time.process_time()
    groups = picture_groups(images)
    print(f"  Folding all {len(images)} takes {1000 * (time.process_time() - start):.0f} ms.")
    copies = copy_groups([one.descriptors for one in images])
    for image, first, copied in zip(images, groups, copies, strict=True):
        if first != copied:
            print(f"  {files[image.id].name} is taken for a crop of {files[images[first].id].name}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="the folder of stores that the benchmark `meaning` keeps")
    keep = parser.parse_args().keep
    with tempfile.TemporaryDirectory(prefix="shapecrawl-benchmark-") as temporary:
        folder = keep or Path(temporary)
        add(folder / "gallery", gallery())
        add(folder / "photos", photographs())
        for name, files in {"gallery": gallery(), "photos": photographs()}.items():
            asyncio.run(measure(folder / name, {sha256_of(file): file for file in files}))
