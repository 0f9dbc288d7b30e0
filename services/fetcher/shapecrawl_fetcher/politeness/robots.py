"""What a robots.txt says to us, by RFC 9309.

protego matches the paths. The group is chosen here, because protego loses the first group to a BOM, takes
`shape` for `shapecrawl`, misses `shapecrawl/1.0`, and keeps the rules of every other crawler in memory.
"""

import codecs
import json
import re
import string
from collections import OrderedDict
from dataclasses import dataclass, field
from urllib.parse import quote_from_bytes

from protego import Protego

from shapecrawl_fetcher.base.outcomes import FetchOutcome
from shapecrawl_fetcher.politeness.content_usage import UsageRules
from shapecrawl_fetcher.politeness.tdmrep import TdmRules
from shapecrawl_web.urls import resolve

AGENT = "shapecrawl"
MAX_BYTES = 512 * 1024
SITEMAP_LIST_BYTES = 32_000  # The list travels in a record's header.

_LONGEST_DELAY = 10 * 365 * 86_400.0  # Keeps dates representable.
_RULE_BYTES = 500
_ENTRY_BYTES = 1000
# As other crawlers do, this forgives a missing colon and the usual misspellings.
_LINE = re.compile(
    rb"""\s* (?: (?P<agent> user[- ]?agent ) | (?P<allow> allow ) | (?P<delay> crawl[- ]?delay )
               | (?P<signal> content[- ]?signals? ) | (?P<usage> content[- ]?usage )
               | (?P<disallow> diss?all?ow | diasllow | disallaw ) ) (?: \s*: | \s | $ )""",
    re.IGNORECASE | re.VERBOSE,
)
_BOM = re.compile(rb"\A\xef(?:\xbb\xbf?)?")
_PRODUCT_TOKEN = re.compile(r"\*(?!\S)|[a-z_-]*")
_SECONDS = re.compile(r"\+?\d*[.,]?\d+(?:e[+-]?\d+)?", re.IGNORECASE)
_SITEMAP = re.compile(rb"\s*site-?map\s*:([^#]*)", re.IGNORECASE)


@dataclass(slots=True)
class _Group:
    named: bool = False
    rules: list[str] = field(default_factory=list)
    delay: float = 0.0
    usage: list[tuple[str, str]] = field(default_factory=list)


class Robots:
    def __init__(self, body: bytes = b"", agent: str = AGENT, url: str | None = None) -> None:
        lines = _lines(body)
        group = _our_group(lines, agent.lower())
        self.sitemaps = _sitemaps(lines, url)
        text = "\n".join(["user-agent: *", *group.rules])
        self._matcher = Protego.parse(text) if group.rules else None
        self.crawl_delay = min(group.delay, _LONGEST_DELAY)
        self.usage = UsageRules(group.usage)
        usage_bytes = sum(_RULE_BYTES + len(value) for _, value in group.usage)
        sitemap_bytes = 2 * sum(map(len, self.sitemaps))
        self.weight = _RULE_BYTES * len(group.rules) + 2 * len(text) + sitemap_bytes + usage_bytes
        """About the bytes of memory that the rules take."""

    def allows(self, url: str) -> bool:
        return self._matcher is None or self._matcher.can_fetch(url, AGENT)


def _our_group(lines: list[bytes], agent: str) -> _Group:
    """All groups that name the agent, merged; or else those for `*`."""
    groups = {"*": _Group(), agent: _Group()}
    ruled: set[str] = set()
    # Only a rule ends a list of agents, but a Crawl-delay is meant for those right above it.
    delayed: set[str] = set()
    previous, in_rules = None, False
    for_all: list[tuple[str, str]] = []
    in_group = False
    for line in lines:
        match = _LINE.match(line)
        if not match:
            continue
        key = match.lastgroup
        value = quote_from_bytes(line[match.end() :].partition(b"#")[0].strip(), string.punctuation + " \t")
        if key == "agent":
            if in_rules:
                ruled, in_rules = set(), False
            in_group = True
            if previous != "agent":
                delayed = set()
            token = _PRODUCT_TOKEN.match(value.lower())
            if token and token[0] in groups:
                groups[token[0]].named = True
                ruled.add(token[0])
                delayed.add(token[0])
        elif key == "delay":
            seconds = _SECONDS.match(value)
            if seconds:
                for name in delayed:
                    groups[name].delay = max(groups[name].delay, float(seconds[0].replace(",", ".")))
        elif key in ("signal", "usage"):
            # Like a Crawl-delay it is for the agents right above it. Above all groups it is for everyone.
            for usage in [groups[name].usage for name in delayed] if in_group else [for_all]:
                usage.append((key, value))
        else:
            in_rules = True
            for name in ruled:
                groups[name].rules.append(f"{key}: {value}")
        previous = key
    ours = groups[agent] if groups[agent].named else groups["*"]
    ours.usage += for_all
    return ours


def _sitemaps(lines: list[bytes], base: str | None) -> list[str]:
    found: dict[str, None] = {}
    bytes_left = SITEMAP_LIST_BYTES
    for match in filter(None, map(_SITEMAP.match, lines)):
        reference = quote_from_bytes(match[1].strip(), string.punctuation + " ")
        url = resolve(reference, base) if reference else None
        if url and url not in found:
            bytes_left -= len(json.dumps(url)) + 1
            if bytes_left < 0:
                break
            found[url] = None
    return list(found)


def _lines(body: bytes) -> list[bytes]:
    text = body[: MAX_BYTES + 1]
    # The RFC asks for UTF-8, but an owner who saved the file as "Unicode" still means its rules.
    if text.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = text.decode("utf-16", errors="replace").encode()
    lines = _BOM.sub(b"", text).splitlines()
    # Half of an Allow line would allow more than was meant.
    return lines[:-1] if len(body) > MAX_BYTES else lines


@dataclass(frozen=True, slots=True)
class Redirected:
    """How far the redirects have led. With a long delay, each hop is made by another task."""

    url: str
    hops: int


Knowledge = Robots | TdmRules | Redirected | FetchOutcome


class RobotsCache:
    """What is known of each origin's robots.txt or tdmrep.json, bounded in bytes. Times are handed in."""

    def __init__(self, capacity_bytes: int = 64 * 2**20) -> None:
        self._free = capacity_bytes
        self._entries: OrderedDict[str, tuple[Knowledge, float, int]] = OrderedDict()

    def get(self, origin: str, now: float) -> Knowledge | None:
        if origin not in self._entries:
            return None
        self._entries.move_to_end(origin)
        knowledge, until, _ = self._entries[origin]
        return knowledge if now < until else None

    def put(self, origin: str, knowledge: Knowledge, until: float) -> None:
        if origin in self._entries:
            self._free += self._entries.pop(origin)[2]
        weight = _ENTRY_BYTES + (knowledge.weight if isinstance(knowledge, Robots | TdmRules) else 0)
        while self._entries and self._free < weight:
            _, (_, _, freed) = self._entries.popitem(last=False)
            self._free += freed
        self._entries[origin] = knowledge, until, weight
        self._free -= weight
