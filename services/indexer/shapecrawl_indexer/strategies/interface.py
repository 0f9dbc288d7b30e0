"""What a strategy is told, and what it answers. Similarities run from 0 to 1, and are 0 without a subject."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(slots=True)
class Lead:
    """A URL that waits, and the best link to it."""

    url: str
    text: str = ""
    """The link's anchor."""
    source: str = ""
    """The URL of the page or sitemap that names it."""
    depth: int = 0
    """Links from a seed."""
    anchor: float = 0
    """How like the subject the anchor is; in a sitemap, the words of the URL."""
    context: float = 0
    """The same for the text around the link."""
    relevance: float = 0
    """The same for the source."""
    images: int = 0
    """The new, wanted images on the source."""
    detour: int = 0
    """Irrelevant pages in a row that led here."""
    inherited: float = 0
    """From `Strategy.bequest`."""
    listed: float | None = None
    """The priority from 0 to 1 that a sitemap gives it; None for a link."""


@dataclass(slots=True)
class Page:
    """A page or sitemap that was fetched."""

    lead: Lead
    """How it was found."""
    relevance: float = 0
    images: Sequence[float] = ()
    """The relevance of each new, wanted image on it; 1 without a subject."""
    links: int = 0
    """How many it has."""
    title: str = ""
    text: str = ""
    """All that it says, with its menus and anchors."""
    anchors: Mapping[str, str] = field(default_factory=dict)
    """The URL and the anchor of each link that is followed, new or not, in the page's order."""
    unjudged: int = 0
    """The new images on it that wait to be judged by sight. They are not among `images`."""


class Strategy:
    """Each indexer makes one for each crawl, with no arguments. Its methods must be quick and do no I/O."""

    adds_up = False
    """Whether a URL inherits the sum of its links' bequests, instead of the largest."""

    def priority(self, lead: Lead) -> float:
        """The highest is fetched first, and among equals the one that was found first."""
        raise NotImplementedError

    def bequest(self, page: Page, url: str) -> float:
        """What a link on this page hands down to its URL."""
        return 0

    def passes_over(self, lead: Lead) -> str:
        """Why this page is not worth a request, as a clause that `why` shows. Empty if it is worth one."""
        return ""


class Learner(Strategy):
    """A strategy whose priorities change. Waiting URLs are put to it again as it learns."""

    def learn(self, page: Page, onward: Sequence[Lead]) -> None:
        """A page was fetched for the first time, and has these links that were not known before."""
        raise NotImplementedError

    def missed(self, lead: Lead, onward: Sequence[Lead]) -> None:
        """A first request failed for good, or was redirected. `onward` has the target, if that is new."""

    def judged(self, lead: Lead, wanted: bool) -> None:
        """A picture on the page of this lead was judged by sight. That comes after `learn`, or never."""

    def save(self) -> bytes:
        """All that it knows, in at most 8 MB."""
        raise NotImplementedError

    def merge(self, saved: bytes) -> None:
        """Take in what another indexer or an earlier run saved. Much of that may be known already."""
        raise NotImplementedError
