"""Detectors by name: our own, and those that installed packages add. None is imported until it is wanted."""

import functools
import importlib.util
import re
from collections.abc import Iterable
from importlib.metadata import EntryPoint, entry_points

from shapecrawl_schemas.detections import ANY_FACE_DETECTOR, MOST_DETECTORS
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_vision.base.errors import ImageError
from shapecrawl_vision.detectors.interface import FACE, Detector

ENTRY_POINTS = "shapecrawl.detectors"
_BUILT_IN = {
    "haar": "shapecrawl_vision.detectors.haar:Haar",
    "yunet": "shapecrawl_vision.detectors.yunet:YuNet",
}


def default_name() -> str:
    return "yunet" if _has_yunet() else "haar"


def detectors_for(names: Iterable[str]) -> dict[str, Detector]:
    """By their own spelling of their names. Raises `ImageError`."""
    wanted = {name.strip().lower() for name in names}
    chosen = {name: _load(name) for name in sorted(wanted - {ANY_FACE_DETECTOR})}
    of_faces = [name for name, detector in chosen.items() if detector.kind == FACE]
    if len(of_faces) > 1:
        raise ImageError("no_detector", f"choose one face detector, not {' and '.join(of_faces)}")
    if ANY_FACE_DETECTOR in wanted and not of_faces:
        chosen[default_name()] = _load(default_name())
    return chosen


def typed_detectors(typed: Iterable[str], *, faces: bool = False) -> list[str]:
    """Their own spellings, from names that may share a line. Refuses what cannot run here."""
    names = sorted(set(re.findall(r"[^\s,;]+", " ".join(typed).lower())))
    if len(names) > MOST_DETECTORS:
        raise ShapecrawlError(f"Choose at most {MOST_DETECTORS} detectors.")
    try:
        detectors_for(names)
    except ImageError as error:
        raise ShapecrawlError(f"{error.message[0].upper()}{error.message[1:]}.") from None
    return sorted({*names, *[ANY_FACE_DETECTOR] * faces})


@functools.cache
def _has_yunet() -> bool:
    return importlib.util.find_spec("yuface") is not None


@functools.cache
def _load(name: str) -> Detector:
    known = {point.name.lower(): point for point in entry_points(group=ENTRY_POINTS)}
    known |= {own: EntryPoint(own, value, ENTRY_POINTS) for own, value in _BUILT_IN.items()}
    if name not in known:
        raise ImageError("no_detector", f"no detector is named {name!r} (known: {', '.join(sorted(known))})")
    if name == "yunet" and not _has_yunet():
        raise ImageError(
            "no_detector",
            "the detector yunet needs the extra `faces`, which runs on Python 3.11: pip install yuface",
        )
    try:
        detector = known[name].load()()
    except (Exception, SystemExit) as error:
        raise ImageError("no_detector", f"the detector {name} cannot be loaded: {error!r}") from None
    if not isinstance(detector, Detector):
        raise ImageError(
            "no_detector", f"the detector {name} is no subclass of shapecrawl_vision.detectors.Detector"
        )
    return detector
