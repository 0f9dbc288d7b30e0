"""Why an image could not be used."""

from typing import Literal

Reason = Literal[
    "not_an_image", "bad_image", "too_large", "too_many_pixels", "no_detector", "detector_failed"
]


class ImageError(ValueError):
    """`reason` is a fixed word, fit for a metric's label; the message is for people."""

    def __init__(self, reason: Reason, message: str) -> None:
        # Pickle rebuilds an exception from these arguments.
        super().__init__(reason, message)
        self.reason = reason
        self.message = message

    def __str__(self) -> str:
        return self.message
