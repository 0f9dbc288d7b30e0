import subprocess
from urllib.parse import unquote

import pytest
from PIL import Image

from tests.support.real_sites import contained
from tests.support.servers import need_program
from tests.support.web import Reply

DRAWING = "images/tutorials/quickie-background-color-result.png"
DRAWINGS_PAGE = "/gimp-tutorial-quickie-separate.html"


def found_by_wget(site, folder):
    command = [need_program("wget"), "-q", "-r", "-l", "inf", "-nH", "--no-proxy", "-R", "png,jpg,gif"]
    subprocess.run([*command, "-P", folder, site.url("/index.html")], timeout=120)
    return {site.url(f"/{path.relative_to(folder)}") for path in folder.rglob("*.html")}


def crawled(deployment, site):
    deployment.run("crawl", site.url("/index.html"), "--delay", 0, "--outlines", "fast", timeout=400)
    pages = {page["url"]: (page["state"], page["title"]) for page in deployment.lines("export", "pages")}
    images = {
        image["sha256"]: (sorted(image["urls"]), sorted(image["pages"]), image["shapes"])
        for image in deployment.lines("export", "images")
    }
    return pages, images


@pytest.mark.timeout(900)
def test_both_modes_index_a_real_manual_alike_and_find_a_drawing(
    web, embedded, cluster, gimp_manual, tmp_path
):
    # A third of its pages, to save minutes. The benchmark `whole-site` crawls them all.
    pages = [f"/{path.name}" for path in sorted(gimp_manual.glob("*.html"))]
    missing = set(pages) - {*pages[::3], "/index.html", DRAWINGS_PAGE}
    site = web.site(dict.fromkeys(missing, Reply("Not found", 404)) | contained(gimp_manual))
    expected = found_by_wget(site, tmp_path / "wget")
    assert len(expected) > 200

    pages, images = crawled(embedded, site)
    assert "dns" not in embedded.run("status").stdout, "the crawl tried to leave loopback"
    assert (pages, images) == crawled(cluster.start(), site)
    assert expected <= {unquote(url) for url, (state, _) in pages.items() if state == "fetched"}
    assert len(images) > 400

    with Image.open(gimp_manual / DRAWING) as original:
        turned = original.convert("RGBA").rotate(37, Image.Resampling.BICUBIC, expand=True)
    turned.resize((turned.width * 3 // 2, turned.height * 3 // 2)).save(tmp_path / "query.png")
    for deployment in (embedded, cluster):
        (answer,) = deployment.lines("search", "--image", tmp_path / "query.png", "--json")
        assert site.url(f"/{DRAWING}") in answer["results"][0]["urls"]
