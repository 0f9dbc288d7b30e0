"""Finding faces and other objects. A package adds a `Detector` by the entry point `shapecrawl.detectors`."""

from shapecrawl_vision.detectors.interface import FACE, Detector, Find

__all__ = ["FACE", "Detector", "Find"]
