"""Write the README's screenshot: a drawn star, searched among the images of the sample site."""

import io
import tempfile
import time
from pathlib import Path

from PIL import Image
from playwright.sync_api import expect

from scripts.browser import WebServer, by_hand, chromium, draw, served, star_corners
from scripts.cache import find_program
from shapecrawl.sample_site import write_site

TARGET = Path(__file__).parent.parent / "docs" / "search.png"
_INDEXING_SECONDS = 5


def screenshot(folder: Path) -> bytes:
    expect.set_options(timeout=60_000)
    write_site(folder / "site")
    program = find_program("chromium", purpose="The screenshot")
    with (
        served(folder / "site") as site,
        WebServer(folder / "server") as server,
        chromium(program) as browser,
    ):
        page = browser.new_page(
            base_url=server.address, viewport={"width": 1240, "height": 730}, device_scale_factor=1.5
        )
        page.request.post(
            "/api/v1/crawls", data={"name": "sample", "seeds": [site], "settings": {"delay": 0}}
        )
        page.goto("/crawls/sample")
        expect(page.get_by_text("Finished")).to_be_visible()
        time.sleep(_INDEXING_SECONDS)
        page.goto("/")
        draw(page, by_hand(star_corners()))
        expect(page.get_by_role("listitem").first).to_contain_text("Star")
        # Without models, only the first drawing has a notice that says so.
        page.reload()
        expect(page.get_by_role("listitem").first).to_contain_text("Star")
        page.wait_for_timeout(1000)
        return page.screenshot()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        taken = Image.open(io.BytesIO(screenshot(Path(temporary))))
    taken.convert("RGB").quantize(dither=Image.Dither.NONE).save(TARGET, optimize=True)
    print(f"{TARGET}: {TARGET.stat().st_size:,} bytes")
