"""What can be asked of an export."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_search.exports.documents import Records
from shapecrawl_search.model.query import MOST_RESULTS, Filters
from shapecrawl_web.usage import NO_MINING, NO_TRAINING

ImagesAs = Literal["original", "auto", "jpeg", "png", "thumbnail"]
FaceTreatment = Literal["crop", "blur"]

CUT_SHORT = (
    f"A search ends at {MOST_RESULTS:,} results, and more images may match. "
    "Narrow it down, or export by words and filters alone."
)


class Pick(NamedTuple):
    sha256: str
    score: float | None = None
    copies: tuple[str, ...] = ()
    """Those that a search has folded into this result."""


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
    picks: Sequence[Pick] | None = None
    """Only these images, in this order."""
    searched: bool = False
    """The picks are the results of a search for `text`, so they need not have its words."""
    unique: bool = False
    """One picture for each group of copies."""
    resize: int | None = None
    """The most pixels of a file's longer side."""
    reports_inside: bool = False
    """Nobody will be told what was left out, so a tar lists it, as a zip always does."""
    indexes_are_current: bool = False
    """They hold all that was listed before the export began, so they may answer `indexed_filters`."""

    @property
    def needs_indexes(self) -> bool:
        return self.unique or (bool(self.text.strip()) and not self.searched)

    @property
    def indexed_filters(self) -> Filters | None:
        """Those by which only the search indexes can spare it reading every image.

        Faces are not among them, as the export has to name each image that nobody has examined.
        """
        filters = replace(self.filters, min_faces=None, max_faces=None)
        if filters.crawl or filters.host or self.text.strip() or self.picks is not None:
            return None
        return None if replace(filters, since=None, before=None) == Filters() else filters

    def check(self) -> None:
        if self.unattempted and self.records != "pages":
            raise ShapecrawlError(
                f"Only pages are queued or skipped, so `all` means nothing for {self.records}."
            )
        of_images = self.text.strip() or replace(self.filters, crawl=None, host=None) != Filters()
        if (of_images or self.unique or self.picks is not None) and self.records != "images":
            raise ShapecrawlError(
                f"Searches, hashes and most filters choose images. Choose {self.records} by crawl and host."
            )
        if self.resize and self.images_as == "original":
            raise ShapecrawlError("An original is never resized. Take images as auto, jpeg or png.")
        if self.faces and self.images_as == "original":
            raise ShapecrawlError(
                "An original is never cropped or blurred. Take images as auto, jpeg or png."
            )
