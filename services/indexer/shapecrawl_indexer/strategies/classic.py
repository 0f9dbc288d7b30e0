"""The strategies that follow a fixed rule."""

from shapecrawl_indexer.strategies.interface import Lead, Page, Strategy
from shapecrawl_web.urls import domain_of, host_of

AFTER_TWO_LEVELS = -2.5
"""A site's own links show what matters in it, so its first two levels go before what only a sitemap names."""
# Enough for a sitemap's priority to order its pages, and too little to outweigh any sign of the subject.
_HINT = 1e-6


class Breadth(Strategy):
    def priority(self, lead: Lead) -> float:
        return -lead.depth if lead.listed is None else AFTER_TWO_LEVELS - 1 + lead.listed


class Depth(Strategy):
    def priority(self, lead: Lead) -> float:
        return lead.depth if lead.listed is None else lead.listed - 1


class BestFirst(Strategy):
    """A link is as good as its page."""

    def priority(self, lead: Lead) -> float:
        return lead.relevance if lead.listed is None else lead.anchor + _HINT * (lead.listed - 1)


class Shark(Strategy):
    """Shark-search (Hersovici et al. 1998): a link's own words, and its ancestors' fading relevance."""

    _DECAY = 0.5
    _INHERITED = 0.5
    _ANCHOR = 0.8

    def priority(self, lead: Lead) -> float:
        inherited = max(lead.inherited, self._DECAY * lead.relevance)
        context = 1 if lead.anchor else lead.context
        neighbourhood = self._ANCHOR * lead.anchor + (1 - self._ANCHOR) * context
        score = self._INHERITED * inherited + (1 - self._INHERITED) * neighbourhood
        return score if lead.listed is None else score + _HINT * (lead.listed - 1)

    def bequest(self, page: Page, url: str) -> float:
        return self._DECAY * (page.relevance or page.lead.inherited)


class Importance(Strategy):
    """OPIC (Abiteboul et al. 2003): a page splits its cash among its links, and the richest URL is next."""

    adds_up = True
    _WITHIN_A_SITE = 0.25
    """The rest is lost, so a site cannot keep cash circling among its own pages."""

    def priority(self, lead: Lead) -> float:
        # A seed starts with 1. What was queued under another strategy has no cash either.
        return lead.inherited or 0.01**lead.depth

    def bequest(self, page: Page, url: str) -> float:
        share = self.priority(page.lead) / page.links
        within = domain_of(host_of(url)) == domain_of(host_of(page.lead.url))
        return share * self._WITHIN_A_SITE if within else share
