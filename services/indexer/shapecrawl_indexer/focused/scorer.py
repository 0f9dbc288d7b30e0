"""One crawl's strategy, applied to its links and to its waiting rows. No I/O.

What a link showed travels with its URL as a `Trail`. So whoever owns the URL can rank it at any time, with
any strategy and with all that has been learned since.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from urllib.parse import unquote

from shapecrawl_indexer.strategies import Lead, Page
from shapecrawl_indexer.strategies.classic import AFTER_TWO_LEVELS
from shapecrawl_indexer.strategies.guard import BOUND
from shapecrawl_indexer.strategies.registry import default_name, load_strategy
from shapecrawl_indexer.urls.candidates import Candidate
from shapecrawl_runtime.telemetry.logs import log
from shapecrawl_schemas.crawls import CrawlConfig
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_schemas.pages import Link, ParsedPage
from shapecrawl_schemas.urls import Kind, Trail
from shapecrawl_store.tables import UrlRow
from shapecrawl_web.relevance import Subject

_SEEDS, _SITEMAPS = BOUND + 2, BOUND + 1
_NO_TRAIL, _NO_LINK = Trail(), Link("")


def purpose_of(config: CrawlConfig) -> tuple[str, str]:
    """The strategy and the subject. When either changes, the crawl needs a new scorer."""
    settings = config.settings
    return settings.strategy or default_name(settings), settings.subject_id(config.classifier, config.sees)


class LinkScorer:
    def __init__(self, config: CrawlConfig) -> None:
        settings = config.settings
        self.purpose = name, self._subject_id = purpose_of(config)
        try:
            self.strategy = load_strategy(name)
        except ShapecrawlError as error:
            self.strategy = load_strategy(default_name(settings))
            log.warning("using the default strategy", crawl=config.name, cause=str(error))
        self.steers = self.strategy.name != "breadth"
        self.label = f"{self.strategy.name} {self._subject_id}" if self.steers or self._subject_id else ""
        """Marks the rows that it has ranked. Empty for a plain crawl, whose links need no trails."""
        self.lessons = 0
        self.fruitful_hosts: set[str] = set()
        self._subject = Subject(settings, config.classifier) if settings.has_subject else None
        self._sees = config.sees
        self._judges = settings.has_subject and not settings.awaits_examples(config.classifier)

    def score(
        self, row: UrlRow, page: ParsedPage, found: Sequence[Candidate], known: Callable[[str, Kind], bool]
    ) -> None:
        """Give what was found on a page or sitemap its trails and priorities, and learn from the page."""
        if not self.label:
            return
        wanted = {
            image.url: 1 if image.relevance is None else image.relevance
            for image in page.images
            if not image.refusal
        }
        unsure = {image.url for image in page.images if image.unsure}
        unknown = [url for url in wanted if not known(url, "image")]
        new = [wanted[url] for url in unknown if url not in unsure]
        followed = [one for one in found if one.kind != "image" and not one.refusal]
        visit = Page(_lead(self.current(row)), page.relevance or 0, new, len(followed))
        visit.title, visit.text, visit.anchors = page.title, page.text, {x.url: x.text for x in followed}
        visit.unjudged = len(unknown) - len(new)
        astray = self._judges and page.kind == "page" and not (visit.relevance or page.matches)
        astray = astray and not (self._sees and unknown)  # Its pictures may yet show the subject.
        # What adds up is handed down once, or every revisit would mint more.
        bequeaths = not (self.strategy.adds_up and row.visits)
        links, onward = {link.url: link for link in page.links}, []
        for one in followed:
            link, listed = links.get(one.url, _NO_LINK), (one.trail or _NO_TRAIL).listed
            anchor = link.score if listed is None else self._likeness("", one.url)
            inherited = self.strategy.bequest(visit, one.url) if bequeaths else 0
            detour = visit.lead.detour + 1 if astray and not anchor else 0
            one.trail = Trail(anchor, link.context, visit.relevance, len(new), detour, inherited, listed)
            one.priority = self._priority(one)
            if self.strategy.learns and not known(one.url, one.kind):
                onward.append(_lead(one))
        worded = wanted.keys() - unsure if self._sees and page.subject.startswith(self._subject_id) else ()
        for one in found:
            if one.kind == "image" and self.steers:
                one.priority = wanted.get(one.url, 0)
            if one.kind == "image" and one.url in worded:
                one.worded = self._subject_id
        if page.kind == "page" and page.last:
            self._learn(row, visit, onward)

    def judged(self, page: UrlRow, *, wanted: bool) -> None:
        """A verdict has come on a picture of this page."""
        if self.strategy.learns:
            self.strategy.judged(_lead(page), wanted)
            self.lessons += 1
            if wanted:
                self.fruitful_hosts.add(page.host)

    def came_to_nothing(self, row: UrlRow) -> None:
        self._learn(row, Page(_lead(row)), ())

    def missed(self, row: UrlRow, onward: Sequence[Candidate] = ()) -> None:
        """It failed for good, or redirects. `onward` has the target, if that is new."""
        if self.strategy.learns and row.kind == "page" and not row.visits and not row.seed:
            self.strategy.missed(_lead(row), [_lead(one) for one in onward])

    def passes_over(self, row: UrlRow) -> str:
        return self.strategy.passes_over(_lead(row)) if self.strategy.is_choosy else ""

    def received(self, found: Candidate) -> Candidate:
        """A seed, a redirect's target, or a link that another indexer has ranked with what it knew."""
        if self.label and found.kind != "image":
            found.priority = self._priority(found)
        return found

    def current(self, row: UrlRow) -> UrlRow:
        """The row, ranked anew if another scorer ranked it last."""
        if row.ranked_by == self.label or row.kind == "image":
            return row
        trail = row.trail or _NO_TRAIL
        if row.ranked_by.partition(" ")[2] == self._subject_id:
            trail = replace(trail, inherited=0)
        else:
            anchor = self._likeness(row.text, "" if trail.listed is None else row.url)
            trail = Trail(anchor=anchor, listed=trail.listed)
        return self.ranked(replace(row, ranked_by=self.label, trail=trail))

    def ranked(self, row: UrlRow) -> UrlRow:
        """Images and revisits are not ranked by links."""
        if row.kind == "image" or row.state not in ("queued", "skipped"):
            return row
        priority = self._priority(row)
        return row if priority == row.priority else replace(row, priority=priority)

    def _priority(self, found: Candidate | UrlRow) -> float:
        if found.kind == "sitemap" and not found.seed:
            if not self.steers:
                return AFTER_TWO_LEVELS
            if not found.hops:  # One request may show the whole site. Those in an index wait their turn.
                return _SITEMAPS
        return _SEEDS if found.seed and self.steers else self.strategy.priority(_lead(found))

    def _learn(self, row: UrlRow, page: Page, onward: Sequence[Lead]) -> None:
        if self.strategy.learns and row.kind == "page" and not row.visits and not row.seed:
            self.strategy.learn(page, onward)
            self.lessons += 1
            if page.images:
                self.fruitful_hosts.add(row.host)

    def _likeness(self, text: str, url: str) -> float:
        path = unquote("".join(url.split("/", 3)[3:]))
        return self._subject.similarity(f"{text} {path}") if self._subject else 0


def _lead(found: Candidate | UrlRow) -> Lead:
    trail = found.trail or _NO_TRAIL
    return Lead(
        found.url,
        found.text,
        found.page or "",
        found.depth,
        trail.anchor,
        trail.context,
        trail.relevance,
        trail.images,
        trail.detour,
        trail.inherited,
        trail.listed,
    )
