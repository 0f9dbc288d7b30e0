"""The site that the tests of the pages crawl, and how they find its results."""

from html import escape

from playwright.sync_api import expect

from shapecrawl.sample_site import write_site
from shapecrawl.sample_site.drawing import paint, silhouette

HOSTILE_ALT = '<img src=x onerror="document.title=1"> trapezium ' + "W" * 150
HOSTILE_TITLE = "</title><script>document.title=2</script><b>shapes</b>"
IMAGES = 32
PHONE = {"viewport": {"width": 375, "height": 740}, "has_touch": True}


def write_hostile_site(folder):
    """The sample site, with a hostile page that shows one picture in two sizes."""
    write_site(folder)
    for side in (200, 120):
        paint(silhouette([(0, 0), (3, 0), (9, 5), (-1, 5)], (), side), "#205060", "#fff").save(
            folder / f"toît {side}.png"
        )
    images = "".join(
        f'<img src="/to%C3%AEt%20{side}.png" alt="{escape(HOSTILE_ALT)}">' for side in (200, 120)
    )
    (folder / "hostile.html").write_text(f"<title>{escape(HOSTILE_TITLE)}</title><p>Shapes</p>{images}")


def cards(page):
    return page.locator("#results:not([aria-busy]) .card")


def expect_first(page, name):
    expect(cards(page).first.locator(".name")).to_contain_text(name)
