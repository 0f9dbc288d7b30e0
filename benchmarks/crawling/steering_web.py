"""A generated web whose every image has a known subject.

- Most hosts are about one topic, and link mostly to others on it. Each has articles, notices with no
  subject, and galleries.
- General hosts are about nothing. Their galleries lie behind two or three pages that never name the subject.
- Link farms stuff their text and anchors with topics, link to each other, and show the same few banners.
- Four in five honest anchors say nothing, pages name other topics in passing, and a third of the hosts have
  URLs that are only numbers.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field

TOPICS = (
    *("orchid", "lighthouse", "falcon", "locomotive", "glacier", "violin"),
    *("mushroom", "windmill", "beetle", "sailboat", "volcano", "tractor"),
)
_VAGUE = ("more", "read on", "here", "see this", "link", "continue", "details", "open", "view", "go")
_FOLDERS = {
    "article": ("articles", "blog", "posts", "stories", "notes"),
    "notice": ("info", "news", "forum", "events", "misc"),
    "gallery": ("gallery", "photos", "album", "media", "collection"),
    "passage": ("members", "people", "archive", "projects", "trips"),
}
_FILLER = [a + b + c for a in "bdklmprt" for b in ("an", "el", "or", "ut") for c in ("ak", "im", "ox", "ur")]
_TELLING_ANCHORS = 0.2
_PASSING_MENTIONS = 0.15
_LINKS_IN_NEIGHBOURHOOD = 0.65
_LINKS_TO_FARMS = 0.1


@dataclass(eq=False)
class Page:
    host: int
    path: str
    kind: str
    topics: tuple[str, ...]
    """What its text is about, or for a farm claims to be."""
    pictures: int = 0
    links: list["Page"] = field(default_factory=list)

    def picture_paths(self) -> list[str]:
        stem = self.path.strip("/").replace("/", "-")
        return [f"/img/{stem}-{number}.png" for number in range(self.pictures)]


class GeneratedWeb:
    def __init__(self, seed: int, pages: int = 20_000, hosts: int = 200) -> None:
        self._seed = seed
        self._random = chance = random.Random(seed)
        self.origins = [f"http://site{number}.test" for number in range(hosts)]
        self.hosts: list[list[Page]] = []
        farms, general = round(hosts * 0.08), round(hosts * 0.2)
        weights = [chance.lognormvariate(0, 0.5) * (2 if host < farms else 1) for host in range(hosts)]
        sizes = [20 + int((pages - 20 * hosts) * weight / sum(weights)) for weight in weights]
        sizes[-1] += pages - sum(sizes)
        for host, size in enumerate(sizes):
            self.hosts.append([])
            self._numbered = chance.random() < 1 / 3
            self._folders = {kind: chance.choice(names) for kind, names in _FOLDERS.items()}
            if host < farms:
                self._farm(size)
            else:
                self._site(size, () if host < farms + general else (TOPICS[host % len(TOPICS)],))
        self._link_hosts(farms)
        self._by_path = {(page.host, page.path): page for site in self.hosts for page in site}

    def __len__(self) -> int:
        return len(self._by_path)

    def url(self, page: Page) -> str:
        return self.origins[page.host] + page.path

    def seeds(self, topic: str, number: int) -> list[str]:
        """One home page on the topic and four that are not. Sets 0 and 1 have none in common."""
        homes = [site[0] for site in self.hosts if site[0].kind != "farm"]
        random.Random(f"{self._seed} {topic}").shuffle(homes)
        on, off = ([home for home in homes if (topic in home.topics) == wanted] for wanted in (True, False))
        return [self.url(home) for home in (on[number], *off[4 * number : 4 * number + 4])]

    def wanted(self, topic: str) -> dict[str, list[str]]:
        """The pages that show pictures of the topic, with those pictures."""
        return {
            self.url(page): [self.origins[page.host] + path for path in page.picture_paths()]
            for page in self._by_path.values()
            if page.pictures and topic in page.topics
        }

    def html(self, host: int, path: str) -> str | None:
        if (page := self._by_path.get((host, path))) is None:
            return None
        chance = random.Random(f"{self._seed} {host} {path}")

        def prose(length: int, topics: Sequence[str] = (), share: float = 0) -> str:
            return " ".join(
                chance.choice(topics if topics and chance.random() < share else _FILLER)
                for _ in range(length)
            )

        share = 0.25 if page.kind == "farm" else chance.uniform(0.02, 0.1)
        aside = chance.choice(TOPICS) if chance.random() < _PASSING_MENTIONS else ""
        title = f"{' '.join(page.topics) if chance.random() < 0.6 else ''} {prose(3)}"
        parts = [f"<title>{title}</title><img src=/logo.png alt=logo>"]
        parts.append(f"<p>{prose(30, page.topics, share)} {aside} {prose(30, page.topics, share)}</p>")
        for picture in page.picture_paths():
            named = page.topics[0] if page.topics and chance.random() < 0.4 else ""
            alt = f"{named} {prose(2)}"  # Without the topic it would speak of something else.
            parts.append(f'<p><img src="{picture}" alt="{alt if named else ""}"></p>')
        if page.kind == "farm":
            parts.append(f'<img src="/banner{chance.randrange(3)}.png" alt="{" ".join(page.topics)}">')
        for target in page.links:
            telling = target.topics and chance.random() < (0.9 if page.kind == "farm" else _TELLING_ANCHORS)
            anchor = f"{chance.choice(target.topics)} {prose(1)}" if telling else chance.choice(_VAGUE)
            before, after = prose(12, page.topics, share / 2), prose(12, page.topics, share / 2)
            parts.append(f'<p>{before} <a href="{self.url(target)}">{anchor}</a> {after}</p>')
        return "\n".join(parts)

    def _add(self, kind: str, topics: tuple[str, ...], parent: Page | None, pictures: int = 0) -> Page:
        site = self.hosts[-1]
        folder = "node" if self._numbered else self._folders.get(kind, "pages")
        page = Page(len(self.hosts) - 1, f"/{folder}/{len(site)}" if site else "/", kind, topics, pictures)
        if parent:
            parent.links.append(page)
            page.links += dict.fromkeys([parent, site[0]])
        site.append(page)
        return page

    def _farm(self, size: int) -> None:
        chance, site = self._random, self.hosts[-1]
        claimed = chance.sample(TOPICS, 6)
        while len(site) < size:
            self._add("farm", tuple(chance.sample(claimed, 3)), chance.choice(site) if site else None)
        for page in site:
            page.links += chance.sample(site, 8)

    def _site(self, size: int, topics: tuple[str, ...]) -> None:
        chance, site = self._random, self.hosts[-1]
        home = self._add("home", topics, None)
        articles = [self._add("article", topics, home) for _ in range(3)]
        notices = [self._add("notice", (), home) for _ in range(3)]
        while len(site) < size:
            draw = chance.random()
            if draw < 0.04 and size - len(site) >= 9:
                in_the_open = bool(topics) and chance.random() < 0.5
                parent = chance.choice(articles) if in_the_open else home
                for _ in range(0 if in_the_open else chance.randint(2, 3)):
                    parent = self._add("passage", (), parent)
                subject = topics or (chance.choice(TOPICS),)
                for _ in range(chance.randint(2, 6)):
                    parent = self._add("gallery", subject, parent, chance.randint(4, 12))
            elif draw < 0.55:
                articles.append(self._add("article", topics, chance.choice(articles), chance.random() < 0.3))
            else:
                notices.append(self._add("notice", (), chance.choice(notices), chance.random() < 0.1))
        for group in (articles, notices):
            for page in group:
                page.links += chance.sample(group, 2)

    def _link_hosts(self, farms: int) -> None:
        chance, honest = self._random, self.hosts[farms:]
        open_pages = [
            [page for page in site if page.kind not in ("gallery", "passage")] for site in self.hosts
        ]
        for site in self.hosts:
            neighbours = [other for other in honest if other[0].topics == site[0].topics]
            for page in site:
                for _ in range(3 if page.kind in ("farm", "home") else chance.choice((0, 0, 1, 2))):
                    draw = chance.random()
                    if page.kind == "farm" or draw < _LINKS_TO_FARMS:
                        other = chance.choice(self.hosts[:farms])
                    elif page.topics and draw < _LINKS_TO_FARMS + _LINKS_IN_NEIGHBOURHOOD:
                        other = chance.choice(neighbours)
                    else:
                        other = chance.choice(honest)
                    deep = chance.random() < 0.5
                    page.links.append(chance.choice(open_pages[other[0].host]) if deep else other[0])
                chance.shuffle(page.links)
