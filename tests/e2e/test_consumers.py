"""One cluster crawl as those downstream meet it: through confluent-kafka and the published files."""

import json
import subprocess
import sys
from pathlib import Path

from lxml import etree

from scripts.cluster import Service
from scripts.servers import free_ports
from tests.support.contract import asyncapi
from tests.support.deployment import eventually
from tests.support.outsider import EMBEDDER_EVENTS, RENDERER_EVENTS, WATCHER_EVENTS, Outsider
from tests.support.pictures import blob_png
from tests.support.web import redirect

EXAMPLE = Path(__file__).parents[2] / "examples/outlines_to_svg.py"
HOSTILE = b"\x1b[2J\x1b]0;owned\x07[bold]\xc2\x9b\xff"


def run_example(outsider, folder, group):
    # An import of one of our packages would fail.
    ours = [path.name for path in EXAMPLE.parents[1].glob("[cls]*/**/shapecrawl*") if path.is_dir()]
    assert "shapecrawl_schemas" in ours
    start = f"import runpy, sys; sys.modules.update(dict.fromkeys({ours}))\n"
    start += f"runpy.run_path({str(EXAMPLE)!r}, run_name='__main__')"
    options = ["--kafka", outsider.kafka, "--prefix", outsider.prefix, "--group", outsider.prefix + group]
    command = [sys.executable, "-c", start, *options, "--out", folder, "--until-end"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=90)
    assert done.returncode == 0, done.stderr
    return done


def test_dead_letters_the_published_schemas_and_the_example_consumer(web, cluster, tmp_path):
    """One test, since starting the services takes longer than all that it checks."""
    site = web.site(
        {
            "/robots.txt": "User-agent: *\nDisallow: /private\n",
            "/sitemap.xml": '<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"></urlset>',
            "/": "<title>Vögel</title><img src=a.png alt=heron><img src=broken.png>"
            "<a href=old>old</a><a href=lost>lost</a><a href=private>private</a>",
            "/old": redirect("/more"),
            "/more": '<a rel=license href="/terms">terms</a><img src=b.png alt="a wading heron">',
            "/a.png": blob_png(1),
            "/b.png": blob_png(2),
            "/broken.png": b"\x89PNG",
        }
    )
    outsider = Outsider(cluster)
    replay_a_page_that_the_parser_gave_up(cluster, site)
    (tmp_path / "own.png").write_bytes(blob_png(3))
    cluster.run("add", tmp_path / "own.png")
    images = {image["sha256"]: image for image in cluster.lines("export", "images")}
    assert len(images) == 3

    cluster.run("host", "purge", site.host, "--yes")
    eventually(lambda: len(standing_images(outsider)) == 1)
    every_event_meets_the_published_contract(outsider)
    the_example_draws_each_image_once(outsider, images, tmp_path / "outlines")
    a_hostile_record_stays_text(cluster, outsider)


def replay_a_page_that_the_parser_gave_up(cluster, site):
    hasty = cluster.variables | {"SHAPECRAWL_WORK_TIMEOUT": "0.001"}
    parser = Service("parser", cluster.folder / "hasty", *free_ports(1), hasty)
    parser.launch()
    try:
        cluster.start(names=["fetcher", "shaper", "indexer"])
        cluster.run("crawl", site.url("/"), "--name", "vögel", "--topic", "heron", "--delay", 0, check=False)
    finally:
        parser.stop()
    letters = cluster.lines("dead-letters", "list", "--json", "--reason", "worker_lost")
    (letter,) = [letter for letter in letters if letter["url"] == site.url("/")]
    assert (letter["topic"], letter["service"], letter["crawl"]) == ("pages.raw", "parser", "vögel")
    assert cluster.run("dead-letters", "show", letter["id"], "--raw").stdout == site.routes["/"]

    cluster.start(names=["parser"])
    assert {one["outcome"] for one in cluster.lines("dead-letters", "replay", "--all", "--json")} == {
        "queued"
    }
    cluster.run("crawl", "--name", "vögel")
    (again,) = cluster.lines("dead-letters", "replay", letter["id"], "--json")
    assert again["outcome"] == "not_needed"
    assert site.paths().count("/") == 2


def standing_images(outsider):
    last = {message.key(): message.value() for message in outsider.read("images.indexed")}
    return [key for key, value in last.items() if value is not None]


def every_event_meets_the_published_contract(outsider):
    sent = [one for one in asyncapi()["operations"].values() if one["action"] == "send"]
    kinds = {message["$ref"].rpartition("/")[2] for one in sent for message in one["messages"]}
    assert outsider.checked_events() == kinds - EMBEDDER_EVENTS - RENDERER_EVENTS - WATCHER_EVENTS


def the_example_draws_each_image_once(outsider, images, folder):
    first, *_ = outsider.read("shapes.extracted")
    outsider.write("shapes.extracted", first.value(), key=first.key(), headers=first.headers())
    escaping = json.dumps(json.loads(first.value()) | {"sha256": "../escaped"})
    outsider.write("shapes.extracted", escaping, key=first.key(), headers={"ce_id": "another"})

    done = run_example(outsider, folder, "example")
    assert sorted(done.stdout.split()) == sorted(f"{folder}/{sha256}.svg" for sha256 in images)
    assert done.stderr.count("Skipped") == 1
    for sha256, image in images.items():
        svg = etree.parse(folder / f"{sha256}.svg").getroot()
        assert svg.get("viewBox") == f"0 0 {image['width']} {image['height']}"
        assert len(svg) == len(image["shapes"])
        assert svg[0].get("d").startswith("M{:g},{:g} ".format(*image["shapes"][0]["polygon"][0]))
    # With no memory of ids, so only its committed offsets keep it from drawing again.
    assert run_example(outsider, folder / "again", "example").stdout == ""


def a_hostile_record_stays_text(cluster, outsider):
    outsider.write("dead.letters", HOSTILE)
    outsider.write("images.found", HOSTILE, key=HOSTILE, headers={"ce_subject": HOSTILE})
    wanted = "dead-letters", "list", "--topic", "images.found"
    letter, *_ = eventually(lambda: cluster.lines(*wanted, "--json"))
    listed, shown = cluster.run(*wanted), cluster.run("dead-letters", "show", letter["id"])
    assert "is no dead letter" in listed.stderr
    for done in (listed, shown):
        assert r"\u001b[2J\u001b]0;owned\u0007[bold]" in done.stdout
        assert (done.stdout + done.stderr).replace("\n", "").isprintable()
    replayed = cluster.run("dead-letters", "replay", letter["id"], check=False)
    assert replayed.returncode == 1
    assert "no http or https URL" in replayed.stdout and replayed.stdout.strip().isprintable()
