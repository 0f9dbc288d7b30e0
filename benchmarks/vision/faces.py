"""Each face detector's precision and recall on photographs, and its false finds in clip art of objects."""

import argparse
import io
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from xml.etree import ElementTree

from PIL import ExifTags, Image

from benchmarks.support.clip_art import inked, sample
from benchmarks.support.product import debian_data, public_data
from shapecrawl_vision.detection import examine
from shapecrawl_vision.detectors.registry import detectors_for

Box = Sequence[float]

LEAST_OVERLAP = 0.3
DRAWINGS = 500
OBJECTS = {
    "buildings",
    "computer",
    "containers",
    "electronics",
    "food",
    "office",
    "plants",
    "tools",
    "transportation",
}
# Those folders hold a few drawings of people too, which their paths give away.
_PEOPLE = ("face", "smil", "people", "person", "user", "emoticon")


def labelled(folder: Path) -> dict[Path, list[Box]]:
    """From dlib's XML files."""
    return {
        folder / image.attrib["file"]: [
            [int(box.attrib[name]) for name in ("left", "top", "width", "height")] for box in image
        ]
        for labels in sorted(folder.glob("*.xml"))
        for image in ElementTree.parse(labels).iter("image")
    }


def _jpeg(image: Image.Image, orientation: int = 1) -> bytes:
    file, exif = io.BytesIO(), Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    image.save(file, "JPEG", quality=90, exif=exif)
    return file.getvalue()


VARIANTS: dict[str, tuple[float, Callable[[Path], bytes]]] = {
    "as they are": (1, Path.read_bytes),
    "half size": (0.5, lambda file: _jpeg(Image.open(file).reduce(2))),
    "sideways, with EXIF": (1, lambda file: _jpeg(Image.open(file).transpose(Image.Transpose.ROTATE_90), 6)),
}


def overlap(one: Box, other: Box) -> float:
    across, down = (
        max(0, min(one[at] + one[at + 2], other[at] + other[at + 2]) - max(one[at], other[at]))
        for at in (0, 1)
    )
    return across * down / (one[2] * one[3] + other[2] * other[3] - across * down)


def count_right(found: Sequence[Box], faces: Sequence[Box]) -> int:
    """Each face makes one find right at most."""
    left = list(faces)
    for box in found:
        best = max(left, key=lambda face: overlap(box, face), default=None)
        if best and overlap(box, best) >= LEAST_OVERLAP:
            left.remove(best)
    return len(faces) - len(left)


def boxes_in(data: bytes, detector: str) -> list[Box]:
    return [face.box for face in examine(data, detectors_for([detector])).findings.faces]


def accuracy(photographs: dict[Path, list[Box]], detector: str, variant: str) -> tuple[float, float]:
    (zoom, made), right, finds = VARIANTS[variant], 0, 0
    for file, faces in photographs.items():
        found = [[number / zoom for number in box] for box in boxes_in(made(file), detector)]
        right, finds = right + count_right(found, faces), finds + len(found)
    return right / max(finds, 1), right / sum(map(len, photographs.values()))


def drawings_of_objects(seed: int) -> Iterator[Path]:
    folder = debian_data("openclipart-png", "usr/share/openclipart/png")

    def is_object(file: Path) -> bool:
        path = file.relative_to(folder)
        return path.parts[0] in OBJECTS and not any(word in str(path).lower() for word in _PEOPLE)

    return (file for file, _ in sample(folder, seed, inked, is_object))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks faces", description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="of the sample of clip art")
    parser.add_argument("--detectors", nargs="+", default=["haar", "yunet"], metavar="NAME")
    options, photographs = parser.parse_args(), labelled(public_data("faces"))
    drawings = list(islice(drawings_of_objects(options.seed), DRAWINGS))
    faces = sum(map(len, photographs.values()))
    print(
        f"Precision / recall at IoU {LEAST_OVERLAP}, on {len(photographs)} photographs with {faces} faces.\n"
    )
    print(f"| detector | {' | '.join(VARIANTS)} | finds in {len(drawings)} drawings | CPU ms a photograph |")
    print("|---" * (len(VARIANTS) + 3) + "|")
    for detector in options.detectors:
        false = sum(bool(boxes_in(file.read_bytes(), detector)) for file in drawings)
        start = time.process_time()
        cells = ["{:.2f} / {:.2f}".format(*accuracy(photographs, detector, variant)) for variant in VARIANTS]
        each = (time.process_time() - start) / (len(VARIANTS) * len(photographs))
        print(f"| `{detector}` | {' | '.join(cells)} | {false / len(drawings):.1%} | {each * 1000:.0f} |")
