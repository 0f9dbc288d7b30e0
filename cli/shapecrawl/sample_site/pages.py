"""The sample site's files."""

import itertools
from html import escape
from pathlib import Path

from shapecrawl.sample_site.drawing import paint, silhouette
from shapecrawl.sample_site.figures import GALLERIES

STAR_PATH = "/images/star.png"

_SIDE = 200
_COLOURS = ("#e09f1f", "#3d5a80", "#d1495b", "#2a9d8f", "#7b5ea7")
_STYLE = """
body { font: 17px/1.5 system-ui, sans-serif; max-width: 46rem; margin: 2rem auto; padding: 0 1rem }
nav a { margin-right: 1rem }
figure { display: inline-block; width: 200px; margin: 1rem; vertical-align: top }
img { border-radius: 12px }
"""


def write_site(folder: Path) -> None:
    for name in ("images", "private"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    looks = zip(itertools.cycle(_COLOURS), itertools.cycle((None, "#ffffff", None, "#f3efe6")))
    for gallery, figures in GALLERIES.items():
        shown = []
        for figure, (colour, background) in zip(figures, looks, strict=False):
            source = f"images/{figure.name}.png"
            paint(silhouette(figure.outline, figure.holes, _SIDE), colour, background).save(folder / source)
            shown.append(
                f'<figure><img src="/{source}" alt="{figure.name.title()}." width="{_SIDE}" height="{_SIDE}">'
                f"<figcaption>{escape(figure.caption)}</figcaption></figure>"
            )
        _write_page(folder / f"{gallery.lower()}.html", f"{gallery} shapes", "\n".join(shown))
    _write_page(
        folder / "index.html",
        "The cabinet of shapes",
        f"<p>Simple drawings in {len(GALLERIES)} rooms. Visitors may go anywhere but "
        '<a href="/private/">the workshop</a>, which robots.txt keeps crawlers out of.</p>',
    )
    _write_page(folder / "private" / "index.html", "The workshop", "<p>A polite crawler never sees this.</p>")
    (folder / "robots.txt").write_text("User-agent: *\nDisallow: /private/\n", encoding="utf-8")


def _write_page(path: Path, title: str, body: str) -> None:
    links = " ".join(f'<a href="/{gallery.lower()}.html">{gallery}</a>' for gallery in GALLERIES)
    path.write_text(
        f'<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n<title>{title}</title>\n'
        f'<style>{_STYLE}</style>\n<nav><a href="/">Entrance</a> {links}</nav>\n'
        f"<h1>{title}</h1>\n{body}\n</html>\n",
        encoding="utf-8",
    )
