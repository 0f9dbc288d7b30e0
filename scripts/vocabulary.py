"""Writes the default model's vectors for libs/shapecrawl_models/nouns.txt. It needs SHAPECRAWL_TEST_DATA.

The two means come from sketches of other classes than the benchmark's, and from clip art outside its gallery.
"""

import random
from dataclasses import replace
from pathlib import Path

from benchmarks.search.meaning import doodles, gallery
from benchmarks.support.product import debian_data
from shapecrawl_models.embedding import load_embedder, picture_for_model
from shapecrawl_models.vocabulary import SHIPPED, SHIPPED_MODEL, Vocabulary
from shapecrawl_vision.sketches import draw

_PICTURES = 40
_MOST_BYTES = 100_000


def clip_art() -> list[Path]:
    """One file from each of many folders, so that no large folder weighs more."""
    folder = debian_data("openclipart-png", "usr/share/openclipart/png")
    used = {file.resolve() for file in gallery()}
    files = sorted({file.resolve() for file in folder.rglob("*.png")} - used)
    random.Random(1).shuffle(files)
    return list({file.parent: file for file in files if file.stat().st_size < _MOST_BYTES}.values())[
        :_PICTURES
    ]


def main() -> None:
    embedder = load_embedder(SHIPPED_MODEL)
    drawn = [draw(each[0]) for each in list(doodles("others").values())[::2]]
    pictures = [picture_for_model(file.read_bytes()) for file in clip_art()]
    replace(
        Vocabulary.made_by(embedder),
        mean_sketch=embedder.embed_images(drawn).mean(axis=0),
        mean_picture=embedder.embed_images(pictures).mean(axis=0),
    ).write(SHIPPED)


if __name__ == "__main__":
    main()
