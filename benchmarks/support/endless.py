"""A generated web without an end. Each page follows from its address."""

import random
import re
from dataclasses import dataclass

from benchmarks.support.web import host_name
from tests.support.pictures import blob_png

_LETTERS = random.Random(0)
_WORDS = ["".join(_LETTERS.choices("abcdefghijklmnopqrstuvwxyz", k=3 + n % 7)) for n in range(5000)]
_PATH = re.compile(r"/([0-9]+)\.(html|png)")


def prose(seed: str, words: int) -> str:
    return " ".join(random.Random(seed).choices(_WORDS, k=words))


@dataclass(frozen=True)
class EndlessWeb:
    """A page has 5 kB and 20 links: to the first `known` pages of its own host and of others, and one new."""

    hosts: int
    known: int
    images: bool = False

    def __call__(self, origin: str, path: str) -> bytes | None:
        if path == "/robots.txt":
            return b"User-agent: *\nDisallow: /private/\n"
        if not (found := _PATH.fullmatch(path)):
            return None
        number, chance, port = int(found[1]), random.Random(origin + path), origin.rpartition(":")[2]
        if found[2] == "png":
            return blob_png(origin + path, 200)
        origins = [""] * 16 + [f"http://{host_name(chance.randrange(self.hosts))}:{port}" for _ in range(3)]
        links = [f"{where}/{chance.randrange(self.known)}.html" for where in origins]
        anchors = "".join(f'<a href="{link}">{chance.choice(_WORDS)}</a> ' for link in links)
        image = f'<img src="/{number}.png" alt="{chance.choice(_WORDS)}">' * self.images
        text = prose(origin + path, 600)
        onward = f'<a href="/{number + self.known}.html">on</a>'
        return f"<title>{text[:40]}</title><p>{text}</p>{image}{anchors}{onward}".encode()
