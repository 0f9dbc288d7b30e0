import base64
import contextlib
import json
import os
import pty
import resource
import signal

from shapecrawl.modes.embedded import embedded_pipeline
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.records import Record
from tests.support.web import Reply, redirect


def chain(length):
    return {f"/{n}": f"<title>{n}</title><a href=/{(n + 1) % length}>next</a>" for n in range(length)}


def test_the_demo_finds_the_star_and_leaves_nothing_behind(shell):
    half_a_cluster = {"SHAPECRAWL_KAFKA": "unused", "SHAPECRAWL_ALLOW_NETS": "", "TMPDIR": str(shell.folder)}
    demo = shell("demo", env=half_a_cluster)
    assert next(line for line in demo.stdout.splitlines() if "http" in line).endswith("/images/star.png")
    assert "6 fetched" in demo.stderr and "30 images, 0 errors" in demo.stderr
    assert not list(shell.folder.iterdir())


def test_a_crawl_with_queues_of_one_is_searched_exported_and_counted(shell, web, samples):
    site = web.site(samples)
    crawl = shell(
        "crawl", site.url(), "--delay", 0, "--topic", "crescent star", env={"SHAPECRAWL_QUEUE_SIZE": "1"}
    )
    assert crawl.stdout == "" and "\x1b" not in crawl.stderr
    assert "/private/" not in site.paths() and not web.repeats()

    pages = {page["url"]: page for page in shell.documents("export", "pages")}
    sky = pages[site.url("/sky.html")]
    assert (sky["state"], sky["http_status"], sky["title"], sky["visits"]) == (
        "fetched",
        200,
        "Sky shapes",
        1,
    )
    assert sky["relevance"] > pages[site.url("/home.html")]["relevance"]
    assert pages[site.url("/private/")]["state"] == "refused"

    [answer] = shell.documents("search", "--image", samples / "query.jpg", "--top", 2, "--json")
    best = answer["results"][0]
    assert (best["urls"], best["pages"]) == ([site.url("/images/star.png")], [site.url("/sky.html")])

    shell("export", "images", "--out", "images.jsonl")
    images = [json.loads(line) for line in (shell.folder / "images.jsonl").read_text().splitlines()]
    assert {site.url("/images/moon.png"), site.url("/images/star.png")} <= {one["urls"][0] for one in images}
    [star] = [image for image in images if image["sha256"] == best["sha256"]]
    assert "Five points" in star["text"] and star["width"] == 200 and len(star["shapes"][0]["polygon"]) >= 10

    [status] = shell.documents("status", "--json")
    assert status["images"] == len(images) and status["crawls"][0]["fetched"] == 6
    assert {"kind": "page", "state": "refused", "reason": "robots", "urls": 1} in status["crawls"][0][
        "left_out"
    ]


def test_ctrl_c_stops_cleanly_and_the_same_command_resumes(shell, web):
    site = web.site(chain(10))
    command = ("crawl", site.url("/0"), "--delay", 0.1)
    first = shell.start(*command)
    shell.wait_until(lambda: "/2" in site.paths())
    first.send_signal(signal.SIGINT)
    assert "resumes" in shell.finish(first, 130).stderr
    assert "/9" not in site.paths()
    assert "10 fetched" in shell(*command).stderr
    assert not web.repeats()


def test_a_name_alone_resumes_with_the_stored_settings_and_no_other_crawl_runs(shell, web):
    site, other = web.site(chain(6)), web.site(chain(6))
    unfinished = shell.start("crawl", other.url("/0"), "--name", "other", "--delay", 0.2)
    shell.wait_until(lambda: "/0" in other.paths())
    unfinished.terminate()
    shell.finish(unfinished, 128 + signal.SIGTERM)
    asked = other.paths()
    assert "/5" not in asked
    limits = {"SHAPECRAWL_MAX_PAGES": "2", "SHAPECRAWL_NO_IMAGES": "1"}
    assert "--max-pages 2" in shell("crawl", site.url("/0"), "--name", "a", "--delay", 0, env=limits).stderr
    assert "4 fetched" in shell("crawl", "--name", "a", "--max-pages", 4).stderr
    assert other.paths() == asked and not web.repeats()
    settings = shell.documents("status", "--json")[0]["crawls"][0]["settings"]
    assert (settings["delay"], settings["images"], settings["max_pages"]) == (0, False, 4)
    assert "known: a, other" in shell("crawl", "--name", "b", status=1).stderr


def test_a_private_seed_names_the_setting_and_is_crawled_once_allowed(shell, web):
    site = web.site(chain(1))
    refused = shell("crawl", site.url("/0"), "--delay", 0, env={"SHAPECRAWL_ALLOW_NETS": ""}, status=1)
    assert "SHAPECRAWL_ALLOW_NETS" in refused.stderr and not site.log
    assert "1 fetched" in shell("crawl", site.url("/0"), "--delay", 0).stderr


def test_a_crawl_that_found_nothing_explains_each_seed(shell, web):
    site = web.site({"/robots.txt": "User-agent: *\nDisallow: /shut", "/old": redirect("/missing")})
    (shell.folder / "seeds").write_text(f"\ufeff# ours\r\n\r\n{site.url('/old')}\r\nftp://127.0.0.1/\r\n")
    busy = web.site({"/": Reply(status=429, headers={"Retry-After": "3600"})})
    told = shell("crawl", site.url("/shut"), busy.url(), "--seeds", "seeds", "--delay", 0, status=1).stderr
    assert f"{busy.host} is parked" in told and "1 URL left" in told
    assert "seeds, line 4" in told and "found nothing" in told
    [shut], [old] = ([line for line in told.splitlines() if path in line] for path in ("/shut", "/old"))
    assert "robots.txt" in shut
    assert site.url("/missing") in old and "404" in old


def test_a_crawl_that_kept_no_image_counts_those_that_it_left_out(shell, web):
    site = web.site({"/": '<img src="a.png"><img src="b.png"><a href="missing">owls</a>'})
    crawl = shell("crawl", site.url(), "--delay", 0, "--topic", "foxes")
    assert "No image was kept, and 2 left out." in crawl.stderr


def test_a_second_writer_is_refused_while_readers_are_served(shell, web):
    site = web.site({"/": lambda request: request.hang()})
    first = shell.start("crawl", site.url(), "--delay", 0)
    shell.wait_until(lambda: "/" in site.paths())
    assert "already running the crawl default" in shell("crawl", site.url(), status=1).stderr
    assert "default" in shell("status").stdout
    first.send_signal(signal.SIGINT)
    # Lines of progress may come first.
    assert any("Stopping" in line for line in first.stderr)
    first.send_signal(signal.SIGINT)
    shell.finish(first, 130)


def test_a_full_disk_ends_the_crawl_with_a_message(shell, web):
    site = web.site({path: page + " words" * 5000 for path, page in chain(500).items()})
    full = shell(
        "crawl",
        site.url("/0"),
        "--delay",
        0,
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000, 2_000_000)),
    )
    assert "free space" in full.stderr and "resumes" in full.stderr


def test_crawled_text_reaches_a_terminal_as_text(shell, web, samples):
    words = "[/bold] \x1b]0;owned\x07 \u202e"
    page = f'<meta charset=utf-8><img src=/star.png alt="{words}">'
    site = web.site({"/": Reply(page), "/star.png": samples / "images/star.png"})
    near, far = pty.openpty()
    crawl = shell.start("crawl", site.url(), "--delay", 0.2, stderr=far, env={"TERM": "xterm"})
    os.close(far)
    screen = b""
    with open(near, "rb", buffering=0) as terminal, contextlib.suppress(OSError):
        while chunk := terminal.read(4096):
            screen += chunk
    shell.finish(crawl)
    assert b"queued" in screen and b"/s" in screen and b"\x1b[?25h" in screen
    found = shell("search", "--image", samples / "query.jpg").stdout
    assert "[/bold]" in found and not set(found) & set("\x1b\x07\u202e")


async def test_dead_letters_are_appended_whole(tmp_path):
    for value in (b"\xff first", b"second"):
        async with embedded_pipeline(Settings(data=tmp_path), frozenset()) as pipeline:
            await pipeline.bus.publish([Record("images.found", b"key", value)])
    letters = [json.loads(line) for line in (tmp_path / "dead-letters.jsonl").read_text().splitlines()]
    values = [base64.b64decode(letter["value_base64"]) for letter in letters if letter["service"] == "shaper"]
    assert values == [b"\xff first", b"second"]
    assert {letter["reason"] for letter in letters} == {"bad_record"}
