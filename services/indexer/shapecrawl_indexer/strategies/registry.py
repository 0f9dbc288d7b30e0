"""Strategies by name: our own, and those that installed packages add."""

from importlib.metadata import entry_points

from shapecrawl_indexer.strategies.classic import BestFirst, Breadth, Depth, Importance, Shark
from shapecrawl_indexer.strategies.context_graph import ContextGraph
from shapecrawl_indexer.strategies.forum import Forum
from shapecrawl_indexer.strategies.guard import Guard
from shapecrawl_indexer.strategies.infospiders import InfoSpiders
from shapecrawl_indexer.strategies.interface import Strategy
from shapecrawl_indexer.strategies.learned import Learned
from shapecrawl_schemas.crawls import CrawlSettings
from shapecrawl_schemas.errors import ShapecrawlError

ENTRY_POINTS = "shapecrawl.strategies"
BUILT_IN: dict[str, type[Strategy]] = {
    "breadth": Breadth,
    "depth": Depth,
    "best-first": BestFirst,
    "shark": Shark,
    "importance": Importance,
    "learned": Learned,
    "context-graph": ContextGraph,
    "infospiders": InfoSpiders,
    "forum": Forum,
}


def default_name(settings: CrawlSettings) -> str:
    return "learned" if settings.has_subject else "breadth"


def strategy_names() -> list[str]:
    return list(dict.fromkeys([*BUILT_IN, *sorted(entry_points(group=ENTRY_POINTS).names)]))


def known_name(typed: str) -> str:
    """The strategy's own spelling of its name."""
    names = strategy_names()
    for name in names:
        if _plain(name) == _plain(typed):
            return name
    raise ShapecrawlError(f"There is no strategy named {typed!r}. Known: {', '.join(names)}.")


def load_strategy(typed: str) -> Guard:
    name = typed if typed in BUILT_IN else known_name(typed)
    try:
        strategy = (BUILT_IN.get(name) or entry_points(group=ENTRY_POINTS)[name].load())()
    except (Exception, SystemExit) as error:
        raise ShapecrawlError(f"The strategy {name} cannot be loaded: {error!r}") from error
    if not isinstance(strategy, Strategy):
        raise ShapecrawlError(
            f"The strategy {name} is no subclass of shapecrawl_indexer.strategies.Strategy."
        )
    return Guard(name, strategy)


def _plain(name: str) -> str:
    return "-".join(name.lower().replace("_", " ").split())
