"""Distinct drawings and photographs, as files of the web."""

import io
import random
from itertools import cycle, islice

from PIL import Image

from benchmarks.support.clip_art import inked, sample
from benchmarks.support.product import debian_data, public_data

_LEAST_SIDE = 32


def drawings(count: int) -> dict[str, bytes]:
    """Open Clip Art's PNG files, unchanged, that a crawl keeps by default."""
    folder = debian_data("openclipart-png", "usr/share/openclipart/png")
    kept = (file for file, drawing in sample(folder, 1, inked) if min(drawing.size) >= _LEAST_SIDE)
    return {f"/{number}.png": file.read_bytes() for number, file in enumerate(islice(kept, count))}


def photographs(count: int) -> dict[str, bytes]:
    """The GrabCut photographs, each time with up to a tenth cut from each side."""
    originals = [Image.open(file).convert("RGB") for file in sorted(public_data("grabcut").rglob("*.jpg"))]
    chance, files = random.Random(1), dict[bytes, None]()
    for original in cycle(originals):
        if len(files) == count:
            break
        left, top, right, bottom = (chance.randrange(side // 10) for side in original.size * 2)
        cut = original.crop((left, top, original.width - right, original.height - bottom))
        cut.save(file := io.BytesIO(), "JPEG", quality=85)
        files[file.getvalue()] = None
    return {f"/{number}.jpg": data for number, data in enumerate(files)}
