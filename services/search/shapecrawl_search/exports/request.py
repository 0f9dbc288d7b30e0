"""What can be asked of an export."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Literal

from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_search.exports.documents import Records
from shapecrawl_search.model.query import Filters
from shapecrawl_web.usage import NO_MINING, NO_TRAINING

ImagesAs = Literal["original", "auto", "jpeg", "png", "thumbnail"]
FaceTreatment = Literal["crop", "blur"]


@dataclass(frozen=True)
class ShardSize:
    """A shard ends at whichever comes first. None is no limit."""

    images: int | None = None
    bytes: int | None = None


@dataclass(frozen=True)
class ExportRequest:
    records: Records
    filters: Filters = field(default_factory=Filters)
    text: str = ""
    unattempted: bool = False
    """Also the pages that are queued or were skipped."""
    images_as: ImagesAs | None = None
    """None leaves it to the format."""
    shard_size: ShardSize | None = None
    faces: FaceTreatment | None = None
    by_owner: bool = False
    """Only the owner gets `file:` URLs in a listing, and originals with their metadata."""
    opt_outs: Collection[str] = (NO_TRAINING, NO_MINING)
    """The refusals that keep an image out of the formats that hold image files."""

    def check(self) -> None:
        if self.unattempted and self.records != "pages":
            raise ShapecrawlError(
                f"Only pages are queued or skipped, so `all` means nothing for {self.records}."
            )
        of_images = self.text.strip() or replace(self.filters, crawl=None, host=None) != Filters()
        if of_images and self.records != "images":
            raise ShapecrawlError(
                f"Words, a format, sizes and faces choose images. Choose {self.records} by crawl and host."
            )
        if self.faces and self.images_as == "original":
            raise ShapecrawlError(
                "An original is never cropped or blurred. Take images as auto, jpeg or png."
            )
