"""InfoSpiders (Menczer and Belew 2000): a population of agents that live on the relevant pages they find.

An agent has keywords and a one-layer neural net. The net scores a link by how near each keyword stands to it,
and by how like the subject the anchor, the text around it and the page are. It learns by Q-learning. The
links on a page belong to the agent that fetched it. That agent pays for each of them that is fetched, and
gains what the page is worth. A rich agent splits, with mutation, and one without energy dies.
"""

import json
import math
import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from zlib import crc32

from shapecrawl_indexer.strategies.interface import Lead, Learner, Page
from shapecrawl_runtime.cache import BoundedCache
from shapecrawl_web.terms import terms

MOST_AGENTS = 32
_KEYWORDS = 8
_INBORN = (1.0, 0.3, 0.5, 0.3)
"""The first weights of the anchor, the text around it, the page's relevance and its images."""
_REMEMBERED = 50_000
_OPENING = 20_000
_WINDOW = 5
"""A keyword counts for so many links on either side, and for less with each."""
_SPLITS_AT = 2.0
_COST, _CROWDING = 0.02, 0.1
"""What a fetch costs, and how much more in a full population."""
_A_PICTURE = 0.3
_DISCOUNT = 0.5
_LEARNING_RATE = 0.1
_MUTATION = 0.2
_GREED = 50
"""Links are drawn with odds of e to the power of their score times this."""

Nearness = tuple[tuple[str, float], ...]


@dataclass(slots=True)
class _Agent:
    name: int
    energy: float
    weights: list[float]
    keywords: dict[str, float]
    """With their weights."""

    def activation(self, near: Nearness) -> float:
        return sum(self.keywords.get(word, 0) * nearness for word, nearness in near)


class InfoSpiders(Learner):
    def __init__(self) -> None:
        self._agents: dict[int, _Agent] = {}
        self._met: BoundedCache[int, bool] = BoundedCache(_REMEMBERED)
        self._claims: BoundedCache[int, tuple[int, Nearness]] = BoundedCache(_REMEMBERED)
        self._reading: tuple[Page, _Agent, dict[str, Nearness]] | None = None

    def priority(self, lead: Lead) -> float:
        """The links of the dead go last. Noise of Gumbel's kind makes the best link a draw by the odds."""
        claim = self._claims.get(hash(lead.url))
        draw = -math.log(-math.log((_name(lead.url) + 0.5) / 2**32))
        return self._score(lead) + draw / _GREED + (0 if claim and claim[0] not in self._agents else 1)

    def bequest(self, page: Page, url: str) -> float:
        """What the keywords say of the link, for another indexer and for when the claim is forgotten."""
        agent, near = self._read(page)
        if not self._owner(url):
            self._claims.put(hash(url), (agent.name, near.get(url, ())))
        return agent.activation(near.get(url, ()))

    def learn(self, page: Page, onward: Sequence[Lead]) -> None:
        agent, near = self._read(page)
        intake = min(1, page.relevance + math.log1p(sum(page.images)) / 2)
        ahead = max((self._score(lead) for lead in onward), default=0)
        step = _LEARNING_RATE * (math.tanh(intake + _DISCOUNT * max(ahead, 0)) - self._score(page.lead))
        agent.weights = [w + step * x for w, x in zip(agent.weights, _senses(page.lead), strict=True)]
        for word, nearness in (self._claims.get(hash(page.lead.url)) or (0, ()))[1]:
            if word in agent.keywords:
                agent.keywords[word] += step * nearness / _KEYWORDS
        cost = _COST + _CROWDING * len(self._agents) / MOST_AGENTS
        agent.energy = min(agent.energy + intake - cost, _SPLITS_AT)
        if agent.energy <= 0:
            self._agents.pop(agent.name, None)
        elif agent.energy == _SPLITS_AT and len(self._agents) < MOST_AGENTS:
            agent.energy /= 2
            child = self._born(page, agent)
            for lead in onward[::2]:
                self._claims.put(hash(lead.url), (child.name, near.get(lead.url, ())))

    def judged(self, lead: Lead, wanted: bool) -> None:
        if wanted and (agent := self._owner(lead.url)):
            agent.energy = min(agent.energy + _A_PICTURE, _SPLITS_AT)

    def save(self) -> bytes:
        return json.dumps([astuple(agent) for agent in self._agents.values()]).encode()

    def merge(self, saved: bytes) -> None:
        """Agents move in while there is room, and each only once, so that the dead stay dead."""
        for agent in sorted((_Agent(*fields) for fields in json.loads(saved)), key=lambda one: -one.energy):
            if len(self._agents) < MOST_AGENTS and not self._met.get(agent.name):
                self._settle(agent)

    def _owner(self, url: str) -> _Agent | None:
        claim = self._claims.get(hash(url))
        return self._agents.get(claim[0]) if claim else None

    def _score(self, lead: Lead) -> float:
        name, near = self._claims.get(hash(lead.url)) or (-1, ())
        agent = self._agents.get(name)
        weights, words = (agent.weights, agent.activation(near)) if agent else (_INBORN, lead.inherited)
        return math.tanh(words + sum(w * x for w, x in zip(weights, _senses(lead), strict=True)))

    def _read(self, page: Page) -> tuple[_Agent, dict[str, Nearness]]:
        """The agent on this page, and for each link how near its keywords stand."""
        if self._reading is None or self._reading[0] is not page:
            words = terms(page.text[:_OPENING])
            agent = self._owner(page.lead.url)
            if agent is None and len(self._agents) >= MOST_AGENTS // 4:
                present = set(words)
                agent = max(self._agents.values(), key=lambda one: len(one.keywords.keys() & present))
            agent = agent or self._born(page, None)
            self._reading = page, agent, _near_links(page, words, agent)
        return self._reading[1:]

    def _born(self, page: Page, parent: _Agent | None) -> _Agent:
        """Its least useful keyword gives way to a frequent word of the page where it is born."""
        chance = random.Random(name := _name(f"{page.lead.url} {parent and parent.name}"))
        keywords = dict(parent.keywords) if parent else {}
        if len(keywords) == _KEYWORDS:
            del keywords[min(keywords, key=lambda word: abs(keywords[word]))]
        found = Counter(terms(f"{page.title} {page.title} {page.text[:_OPENING]}"))
        frequent = [word for word, _ in found.most_common(2 * _KEYWORDS) if word not in keywords]
        keywords |= dict.fromkeys(chance.sample(frequent, min(_KEYWORDS - len(keywords), len(frequent))), 0.0)
        weights = [w * chance.gauss(1, _MUTATION) for w in (parent.weights if parent else _INBORN)]
        return self._settle(_Agent(name, _SPLITS_AT / 2, weights, keywords))

    def _settle(self, agent: _Agent) -> _Agent:
        self._agents[agent.name] = agent
        self._met.put(agent.name, True)
        return agent


def _near_links(page: Page, words: Sequence[str], agent: _Agent) -> dict[str, Nearness]:
    """As in the paper, the distance from a word to a link is counted in links."""
    text, at, stretches = f" {' '.join(words)} ", 0, []
    for anchor in page.anchors.values():
        own = " ".join(terms(anchor))
        start = max(text.find(f" {own} ", at), at) if own else at
        stretches += [text[at:start], own]
        at = start + len(own) + 1 if text.startswith(f" {own} ", start) else start
    # Link n is stretch 2n + 1, and the words before and after it lie on either side.
    near: defaultdict[int, defaultdict[str, float]] = defaultdict(lambda: defaultdict(float))
    for place, stretch in enumerate([*stretches, text[at:]]):
        for word in sorted(agent.keywords.keys() & stretch.split()):
            for link in range(place // 2 - _WINDOW, place // 2 + _WINDOW + 1):
                near[link][word] += 1 / (1 + abs(2 * link + 1 - place))
    return {
        url: tuple((word, math.tanh(nearness)) for word, nearness in near[link].items())
        for link, url in enumerate(page.anchors)
    }


def _senses(lead: Lead) -> tuple[float, ...]:
    return lead.anchor, lead.context, lead.relevance, math.tanh(lead.images / 4)


def _name(text: str) -> int:
    return crc32(text.encode(errors="replace"))
