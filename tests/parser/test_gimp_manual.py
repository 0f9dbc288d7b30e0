import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

from shapecrawl_parser.page import read_page
from shapecrawl_schemas.crawls import CrawlSettings
from tests.support.servers import need_program

SITE = "http://manual.test/"


class QuietFiles(SimpleHTTPRequestHandler):
    def log_message(self, *args) -> None:
        pass


def found_by_wget(folder: Path, into: Path) -> set[str]:
    wget = [need_program("wget"), "--no-config", "--no-proxy", "-q", "-r", "-l", "inf", "-nH", "-P", into]
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietFiles, directory=folder)) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            # Images that only a stylesheet names are decoration.
            start = f"http://127.0.0.1:{server.server_port}/index.html"
            subprocess.run([*wget, "--reject", "css", "--no-http-keep-alive", start], timeout=120)
        finally:
            server.shutdown()
    return {path.relative_to(into).as_posix() for path in into.rglob("*") if path.is_file()}


def test_every_page_and_image_that_wget_finds_is_reached(gimp_manual, tmp_path):
    waiting, reached = ["index.html"], {"index.html"}
    while waiting:
        name = waiting.pop()
        page = read_page((gimp_manual / name).read_bytes(), SITE + name, "text/html", CrawlSettings())
        reached.update(unquote(image.url.removeprefix(SITE)) for image in page.images)
        for target in {unquote(link.url.removeprefix(SITE)) for link in page.links} - reached:
            reached.add(target)
            if (gimp_manual / target).is_file():
                waiting.append(target)
    expected = found_by_wget(gimp_manual, tmp_path)
    assert sum(name.endswith(".html") for name in expected) > 600
    assert expected - reached == set()
