"""A web whose words and URLs mean nothing, with the dogs gathered in a few of its sections."""

import io
import random
import string
from dataclasses import dataclass, field
from pathlib import Path

from PIL import Image

HOSTS, SECTIONS, PAGES, PICTURES = 20, 3, 5, 4
"""Sections are on each host, pages in each section, and pictures on each page."""
# So that dogs are as common on the web as among the photographs, 39 of 334. Precision depends on that.
_DOG_SECTIONS = 8
_DOGS_IN_THEM, _DOGS_ELSEWHERE = 0.8, 0.01
_LINKED_HOSTS = 4

Address = tuple[int, str]
"""A host's number and a path."""


def is_dog(photograph: Path) -> bool:
    return "n02085620" <= photograph.name[:9] <= "n02113978"


@dataclass
class WebPage:
    text: str
    links: dict[Address, str]
    pictures: list[str] = field(default_factory=list)


class PhotoWeb:
    def __init__(self, photographs: list[Path], seed: int) -> None:
        self._chance = chance = random.Random(seed)
        self.pages: dict[Address, WebPage] = {}
        self.pictures: dict[Address, Path] = {}
        dogs = [one for one in photographs if is_dog(one)]
        others = [one for one in photographs if not is_dog(one)]
        sections = [(host, f"/{self._word()}/") for host in range(HOSTS) for _ in range(SECTIONS)]
        kennels = chance.sample(sections, _DOG_SECTIONS)
        for host in range(HOSTS):
            neighbours = [(host + 1) % HOSTS, *chance.sample(range(HOSTS), _LINKED_HOSTS - 1)]
            self._add(
                (host, "/"),
                [*(one for one in sections if one[0] == host), *((one, "/") for one in neighbours)],
            )
        for host, folder in sections:
            share = _DOGS_IN_THEM if (host, folder) in kennels else _DOGS_ELSEWHERE
            pages = [(host, folder), *((host, f"{folder}{self._word()}.html") for _ in range(PAGES - 1))]
            for address in pages:
                page = self._add(address, [(host, "/"), *pages])
                for _ in range(PICTURES):
                    page.pictures.append(f"/i/{self._word()}{self._word()}.jpg")
                    self.pictures[host, page.pictures[-1]] = chance.choice(
                        dogs if chance.random() < share else others
                    )

    @property
    def requests(self) -> int:
        """Of a whole crawl, with each host's robots.txt and the seed's guessed sitemap."""
        return len(self.pages) + len(self.pictures) + HOSTS + 1

    def shows_dog(self, address: Address) -> bool:
        return address in self.pictures and is_dog(self.pictures[address])

    def body(self, address: Address, origins: list[str]) -> bytes | None:
        if address in self.pictures:
            return _cropped(self.pictures[address], random.Random(address[1]))
        page = self.pages.get(address)
        if page is None:
            return None
        links = "".join(
            f'<li><a href="{origins[host]}{path}">{text}</a>' for (host, path), text in page.links.items()
        )
        pictures = "".join(f'<img src="{path}">' for path in page.pictures)
        return f"<html><title>{page.text[:20]}</title><p>{page.text}</p>{pictures}<ul>{links}</ul>".encode()

    def _add(self, address: Address, links: list[Address]) -> WebPage:
        self._chance.shuffle(links)
        text = " ".join(self._word() for _ in range(40))
        self.pages[address] = WebPage(text, {link: self._word() for link in links if link != address})
        return self.pages[address]

    def _word(self) -> str:
        return "".join(self._chance.choices(string.ascii_lowercase, k=7))


def _cropped(photograph: Path, chance: random.Random) -> bytes:
    """No two files are the same, so each needs an embedding of its own."""
    with Image.open(photograph) as whole:
        left, top, right, bottom = (chance.randrange(side // 16 + 1) for side in whole.size * 2)
        cut = whole.convert("RGB").crop((left, top, whole.width - right, whole.height - bottom))
    cut.save(file := io.BytesIO(), "JPEG", quality=chance.randrange(85, 96))
    return file.getvalue()
