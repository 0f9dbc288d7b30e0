import asyncio
import subprocess

import pytest

from shapecrawl.options.units import parse_rate
from shapecrawl_control.client import ControlClient
from shapecrawl_control.requests import CrawlChange
from shapecrawl_runtime.bus.kafka.bus import KafkaBus
from shapecrawl_runtime.settings import load_settings
from shapecrawl_schemas.crawls import CrawlSettings
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_store.backends.sqlite import writer_runs
from shapecrawl_store.factory import open_store
from tests.support.web import Reply, redirect


def test_a_running_crawl_is_resumed_slowed_blocked_and_purged(operator, web, samples):
    shell = operator
    pages = {f"/{n}": f"<img src=/star.png><a href=/{n + 1}>on</a>" for n in range(500)}
    site = web.site({**pages, "/star.png": samples / "images/star.png"})
    shell("pause", "--wait", 80)
    crawl = shell.start("crawl", site.url("/0"), "--delay", 0.2)
    assert "resume" in next(line for line in crawl.stderr if "Everything is paused" in line)
    shell("bandwidth", "2MB")
    assert "Everything is paused" in shell("why", site.url("/0")).stdout and not site.log

    shell("resume")
    shell.wait_until(lambda: "/2" in site.paths())
    shell("host", "slow", site.url("/any/page").upper(), "1.5s")
    shell("host", "block", site.url())
    report = shell.finish(crawl).stderr
    assert f"{site.host} is blocked" in report and f"host unblock {site.host}" in report
    assert "until `host unblock`" in shell("status").stdout
    [host] = shell.documents("host", "list", "--json")
    assert (host["host"], host["delay"], host["hold"]["reason"]) == (site.host, 1.5, "blocked")
    [status] = shell.documents("status", "--json")
    assert (status["paused"], status["bandwidth"], status["images"]) == (False, 2_000_000, 1)
    assert [crawl["name"] for crawl in status["crawls"]] == ["default"]

    purge = shell.start("host", "purge", site.host, stdin=subprocess.PIPE)
    assert "purged of" in purge.communicate("y\n", timeout=60)[1]
    [status] = shell.documents("status", "--json")
    assert (status["images"], status["crawls"][0]["fetched"]) == (0, 0)


def test_options_leave_urls_out_and_why_explains_each(shell, web, samples):
    links = "".join(f"<a href={path}>.</a>" for path in ("/a/old", "/a/secret", "/b", "/a/x", "/a/y", "/a/z"))
    star = samples / "images/star.png"
    site = web.site({"/": links + "<img src=/s.png>", "/a/old": redirect("/"), "/a/x": "x", "/s.png": star})
    (shell.folder / "seeds").write_text(f"name;url\nOurs;{site.url()}\nTheirs;none\n", encoding="utf-16")
    options = "--include /a/ --exclude secret --no-sitemaps --image-format JPG --max-pages 2 --delay 0"
    with (shell.folder / "seeds").open() as seeds:
        told = shell("crawl", "--seeds", "-", *options.split(), stdin=seeds).stderr
    assert all(part in told for part in ("input, line 3", "1 excluded", "1 not_included", "1 format")), told
    assert "/sitemap.xml" not in site.paths()

    assert (
        "Nothing was removed" in shell("host", "purge", site.host, stdin=subprocess.DEVNULL, status=1).stderr
    )
    assert "known: default" in shell("pause", "defualt", status=1).stderr
    shell("pause", "default")
    for path, words in {
        "/#top": ["Fetched on", "It is a seed"],
        "/a/secret": ["--exclude", f"found on {site.url()}"],
        "/a/old": [f"redirects to {site.url()}"],
        "/a/z": ["behind 1 other page", "--max-pages 2", "resume default"],
        "/a/x/": ["never seen", f"does know {site.url('/a/x')}"],
    }.items():
        answer = shell("why", site.url(path)).stdout
        assert all(word in answer for word in words), answer
    [report] = shell.documents("why", site.url("/s.png"), "--json")
    assert [(fate["state"], fate["reason"]) for fate in report["crawls"]] == [("filtered", "format")]


async def test_a_request_that_still_waits_is_applied_by_the_next_writer(shell, monkeypatch):
    monkeypatch.setenv("SHAPECRAWL_DATA", str(shell.folder / "data"))
    holder = await open_store(load_settings(), write=True)
    assert "still waits" in shell("host", "block", "127.0.0.9", "--wait", 0, status=3).stderr
    await holder.close()
    (shell.folder / "data/inbox/0.json").write_text("{")
    assert "set aside" in shell("host", "slow", "127.0.0.9", 7).stderr
    assert shell("host", "list").stdout.split()[6:] == ["127.0.0.9", "7.0", "s", "0", "0", "0", "blocked"]
    shell("host", "unblock", "127.0.0.9")
    assert shell.documents("host", "list", "--json")[0]["hold"] is None


def test_a_request_that_waited_across_an_upgrade_is_applied(shell):
    shell.env["SHAPECRAWL_DATA"] = str(shell.folder / "data")
    inbox = shell.folder / "data/inbox"
    inbox.mkdir(parents=True)
    request = '{"action":"block","subject":"127.0.0.9","at":1.0}'
    (inbox / "01700000000000000000-0a1b2c3d.json").write_text(request)
    shell("host", "slow", "127.0.0.9", 7)
    assert shell.documents("host", "list", "--json")[0]["hold"]["reason"] == "blocked"
    assert not list(inbox.iterdir())


def test_add_goes_through_the_process_that_holds_the_folder(shell, samples):
    data = shell.folder / "data"
    shell.env["SHAPECRAWL_DATA"] = str(data)
    server = shell.start("serve", "--port", 0)
    shell.wait_until(lambda: writer_runs(data))
    shell("add", samples / "query.jpg")
    assert server.poll() is None
    assert len(shell.documents("export", "images")) == 1
    assert not list((data / "inbox").iterdir())


async def test_senders_that_choose_the_same_revision_lose_no_change(cluster_env, monkeypatch):
    for name, value in cluster_env.items():
        monkeypatch.setenv(name, value)
    bus = await KafkaBus.connect(load_settings())
    together, publish, chosen = asyncio.Barrier(3), bus.publish, []

    async def publish_together(records, urgent):
        chosen.append(records)
        if len(chosen) <= 3:
            await together.wait()
        await publish(records)

    monkeypatch.setattr(bus, "publish", publish_together)
    changes = [{"state": "paused"}, {"bandwidth": 5000}, {"settings": CrawlSettings(delay=9)}]
    try:
        sent = await asyncio.gather(
            *(ControlClient(bus, None).change(CrawlChange(name="a", **c)) for c in changes)
        )
    finally:
        await bus.close()
    last = max(sent, key=lambda config: config.revision)
    assert (last.revision, last.state, last.bandwidth, last.settings.delay) == (3, "paused", 5000, 9)


def test_rates_are_bytes_and_anything_doubtful_is_refused():
    rates = {
        "500k": 500_000,
        "2MB": 2_000_000,
        "1.5 mb/s": 1_500_000,
        "1MiB": 2**20,
        "4.1M": 4_100_000,
        "OFF": 0,
    }
    assert {typed: parse_rate(typed) for typed in rates} == rates
    for typed in ("10Mbps", "8Mbit", "0", "2", "1,5M", "fast"):
        with pytest.raises(ShapecrawlError):
            parse_rate(typed)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("crawl 127.0.0.9 --name _all", "reserved"),
        ("crawl 127.0.0.9 --image-format pdf", "jpeg"),
        ("crawl 127.0.0.9 --max-size 10", "below --min-size 32"),
        ("crawl 127.0.0.9 --max-depth 1" + "0" * 30, "--max-depth: The number is too large"),
        ("host slow 127.0.0.9 nan", "not a delay"),
    ],
)
def test_a_bad_request_names_its_fault_and_writes_nothing(shell, arguments, words):
    assert words in shell(*arguments.split(), status=1).stderr
    assert not list(shell.folder.iterdir())


def test_a_crawl_names_the_host_it_parked_and_stores_its_options(shell, web):
    good, down = web.site({"/": "fine"}), web.site({"/robots.txt": Reply(status=500)})
    options = [
        "--ascend",
        "--drop-www",
        "--drop-index",
        "--max-size",
        "900",
        "--image-format",
        ".PNG,jpg",
        "--delay",
        "0",
    ]
    told = shell("crawl", good.url(), down.url(), *options, env={"SHAPECRAWL_RETRY_DELAY": "0.02"}).stderr
    assert f"{down.host} is parked" in told
    assert "left alone until" in shell("why", down.url()).stdout
    stored = shell.documents("status", "--json")[0]["crawls"][0]["settings"]
    wanted = {"ascend": True, "drop_www": True, "drop_index": True, "max_size": 900}
    assert stored == stored | wanted and stored["formats"] == ["jpeg", "png"]
