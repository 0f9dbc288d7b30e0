"""A site with photographs of people, and a package that adds detectors."""

import sys

from tests.support.pictures import blob_png

DETECTORS = ["haar", "yunet"] if sys.version_info < (3, 12) else ["haar"]
PORTRAITS = {"two.jpg": "2008_001009.jpg", "three.jpg": "2008_001322.jpg"}
PLUG_IN = "more_detectors"

_SOURCE = """
from shapecrawl_vision.detectors import Detector, Find

class Corners(Detector):
    kind, threshold = "corner", 0.5

    def detect(self, rgb):
        return [Find(-10, -10, 110, 60, 0.75), Find(300, 300, 9, 9, 0.25), Find(-50, 0, 9, 9, 1)]

class Crowd(Detector):
    def detect(self, rgb):
        return [Find(at % 50 * 15, at // 50 * 15, 14, 14, 0.9) for at in range(1500)]

class Faulty(Detector):
    def detect(self, rgb):
        return 1 / 0
"""


def install_plug_in(folder):
    (folder / f"{PLUG_IN}.py").write_text(_SOURCE)
    (info := folder / f"{PLUG_IN}-1.dist-info").mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {PLUG_IN}\nVersion: 1\n")
    lines = [f"{name.lower()} = {PLUG_IN}:{name}" for name in ("Corners", "Crowd", "Faulty", "Absent")]
    (info / "entry_points.txt").write_text("\n".join(["[shapecrawl.detectors]", *lines]))
    return folder


def family_album(test_data):
    """File names and contents: two faces, three faces, and none."""
    photographs = {name: (test_data / "faces" / file).read_bytes() for name, file in PORTRAITS.items()}
    return photographs | {"none.png": blob_png("no face")}
