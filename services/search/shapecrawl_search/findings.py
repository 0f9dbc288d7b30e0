"""An image's faces and other objects, as results and exports show them."""

from collections.abc import Sequence
from typing import Any, Protocol

from shapecrawl_schemas.detections import Face, FoundObject


class _Examined(Protocol):
    @property
    def faces(self) -> Sequence[Face]: ...

    @property
    def face_detector(self) -> str | None: ...

    @property
    def objects(self) -> Sequence[FoundObject]: ...


def findings_of(image: _Examined) -> dict[str, Any]:
    return {
        "faces": [{"box": list(face.box), "score": face.score} for face in image.faces],
        "face_detector": image.face_detector,
        "objects": [found.model_dump(mode="json") for found in image.objects],
    }
