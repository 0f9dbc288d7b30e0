import asyncio
import contextlib
import gzip
import io
import os
import resource
import time

import pytest
from warcio.archiveiterator import ArchiveIterator

from shapecrawl_runtime.bus.kafka.bus import KafkaBus
from shapecrawl_runtime.settings import OPT_OUTS, Settings
from shapecrawl_schemas.images import FoundImage
from shapecrawl_schemas.pages import RawPage
from shapecrawl_schemas.records import encode
from shapecrawl_schemas.topics import IMAGES_FOUND, PAGES_RAW
from shapecrawl_schemas.urls import Fetch
from shapecrawl_warc.added_files import shareable
from shapecrawl_warc.archive import Archive
from shapecrawl_warc.consent import may_archive
from shapecrawl_warc.records import capture
from tests.support.deployment import Deployment, eventually
from tests.support.pictures import blob_png
from tests.support.web import Reply, Web

PAGE = b'<title>Home</title><img src="/a.png"><a href="/private">x</a>'
ROUTES = {
    "/": Reply(
        gzip.compress(PAGE), headers={"Content-Encoding": "gzip", "Content-Type": "text/html", "ETag": '"1"'}
    ),
    "/a.png": blob_png(1),
    "/private": "<meta name=robots content=noai>Not for archives",
}


def records(*paths):
    found = []
    for path in paths:
        gzip.decompress(data := path.read_bytes())  # warcio passes over a torn end.
        for record in ArchiveIterator(io.BytesIO(data), check_digests="raise"):
            assert record.rec_headers.protocol == "WARC/1.1"
            found.append((dict(record.rec_headers.headers), record.content_stream().read()))
    return found


def bodies(*paths):
    return {
        head["WARC-Target-URI"]: body for head, body in records(*paths) if head["WARC-Type"] == "resource"
    }


def page(url="http://site.test/", **fetch):
    return RawPage(url=url, visit=0, fetch=Fetch(at=1.5, **fetch))


def noise(number):
    return capture(page(f"http://site.test/{number}"), os.urandom(3000))


def test_an_embedded_crawl_is_archived(tmp_path):
    with Web() as web, Deployment(tmp_path, {"SHAPECRAWL_WARC_FOLDER": str(tmp_path / "warc")}) as embedded:
        site = web.site(ROUTES)
        embedded.run("crawl", site.url("/"), "--delay", 0)
    [file] = (tmp_path / "warc").iterdir()
    assert "/private" in site.paths()
    assert bodies(file) == {site.url("/"): PAGE, site.url("/a.png"): blob_png(1)}
    (info, _), (home, _), (about, facts), (image, _), _ = records(file)
    assert (info["WARC-Type"], info["WARC-Filename"]) == ("warcinfo", file.name)
    assert (home["Content-Type"], image["Content-Type"]) == ("text/html", "image/png")
    assert about["WARC-Concurrent-To"] == home["WARC-Record-ID"] and "WARC-Payload-Digest" not in about
    assert b'http-status: 200\r\nhttp-etag: "1"\r\n' in facts


def test_a_folder_that_cannot_be_written_ends_an_embedded_command(tmp_path):
    (tmp_path / "file").touch()
    done = Deployment(tmp_path, {"SHAPECRAWL_WARC_FOLDER": str(tmp_path / "file")}).run(
        "add", tmp_path, check=False, timeout=60
    )
    assert done.returncode == 1 and "Cannot write WARC files" in done.stderr


async def test_a_writer_on_kafka_is_killed_and_loses_nothing_that_it_committed(tmp_path, cluster_env):
    folder, topics = tmp_path / "data/warc", [PAGES_RAW.name, IMAGES_FOUND.name]
    settings = Settings(
        **{name.removeprefix("SHAPECRAWL_").lower(): value for name, value in cluster_env.items()}
    )
    pages = {f"http://site.test/{number}": os.urandom(2000) for number in range(40)}
    image = FoundImage(
        url="http://site.test/a.png", sha256="0" * 64, format="png", width=64, height=64, fetch=Fetch(at=2)
    )

    async def committed():
        ends = {partition: end for partition, end in (await bus.end_offsets(topics)).items() if end}
        async with asyncio.timeout(90):
            while not ends.items() <= (await bus.committed("warc", topics)).items():
                await asyncio.sleep(0.05)

    async with contextlib.AsyncExitStack() as held:
        bus = await KafkaBus.connect(settings)
        held.push_async_callback(bus.close)
        cluster = held.enter_context(Deployment(tmp_path, cluster_env | {"SHAPECRAWL_SESSION_TIMEOUT": "6"}))
        first = cluster.launch("run", "warc")
        await bus.publish([encode(PAGES_RAW, url, page(url), body) for url, body in pages.items()])
        await committed()
        first.kill()
        first.wait()
        [left] = folder.glob("*.open")
        assert bodies(left) == pages
        with left.open("ab") as file:
            file.write(noise(0)[:500])

        second = cluster.launch("run", "warc", SHAPECRAWL_WARC_FILE_SECONDS="0.1")
        await bus.publish([encode(IMAGES_FOUND, image.sha256, image, blob_png(1))])
        await committed()
        eventually(lambda: not list(folder.glob("*.open")))
        second.terminate()
        assert second.wait(60) == 0
    assert bodies(*folder.iterdir()) == pages | {image.url: blob_png(1)}


def test_files_rotate_by_size_and_age(tmp_path):
    archive = Archive(tmp_path, most_bytes=10_000, most_seconds=60)
    archive.append(map(noise, range(5)), now=0)
    archive.close_if_old(59)
    assert len(list(tmp_path.glob("*.gz"))) == 2
    archive.close_if_old(60)
    files = list(tmp_path.iterdir())
    assert sorted(len(bodies(file)) for file in files) == [1, 2, 2]
    assert all(
        file.stat().st_size <= 10_000 and records(file)[0][0]["WARC-Type"] == "warcinfo" for file in files
    )


@pytest.mark.parametrize("tail", [b"", b"\x1f", bytes(4096), noise(9)[:2000]], ids=len)
def test_recovery_closes_what_a_crash_left_and_spares_a_living_writer(tmp_path, tail):
    living = Archive(tmp_path, 10**6, 60)
    living.append(map(noise, range(8)), time.time())
    [growing] = tmp_path.glob("*.open")
    (tmp_path / "shapecrawl-torn.warc.gz.open").write_bytes(growing.read_bytes() + tail)
    (tmp_path / "shapecrawl-empty.warc.gz.open").write_bytes(tail)
    Archive(tmp_path, 10**6, 60).recover()
    [closed] = tmp_path.glob("*.gz")
    assert closed.read_bytes() == growing.read_bytes() and list(tmp_path.glob("*.open")) == [growing]
    living.close()


def test_a_write_that_runs_out_of_room_can_be_repeated(tmp_path):
    archive, limits = Archive(tmp_path, 10**6, 60), resource.getrlimit(resource.RLIMIT_FSIZE)
    archive.append([noise(0)], 0)
    resource.setrlimit(resource.RLIMIT_FSIZE, (6000, limits[1]))
    try:
        with pytest.raises(OSError):
            archive.append([noise(1)], 0)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    archive.append([noise(1)], 0)
    archive.close()
    assert len(bodies(*tmp_path.iterdir())) == 2


def test_text_from_the_web_adds_no_field(tmp_path):
    added = "x\r\nWARC-Type: response"
    (tmp_path / "one").write_bytes(
        capture(page(f"http://site.test/é{added}", content_type=added, etag=added), b"")
    )
    (head, body), (_, facts) = records(tmp_path / "one")
    assert (head["WARC-Type"], head["WARC-Date"], body) == ("resource", "1970-01-01T00:00:01.500000Z", b"")
    assert head["WARC-Target-URI"] == "http://site.test/%C3%A9x%0D%0AWARC-Type:%20response"
    assert b"\nWARC-Type" not in facts


@pytest.mark.parametrize(
    ("body", "directives", "allowed"),
    [
        (b"<META NAME=Robots CONTENT='NoArchive'>", None, False),
        ("<meta name=shapecrawl content=none>".encode("utf-16"), None, False),
        (b"<div>" * 3000 + b"<meta name=robots content=noindex>", None, False),
        (b"text", ["noindex"], False),
        (b"<meta name=robots content='nofollow, max-image-preview: none'>", None, True),
        (b"<meta name=otherbot content=noindex><!-- <meta name=robots content=noindex> -->", None, True),
        (b" ", None, True),
        (bytes(range(256)), None, True),
    ],
    ids=range(8),
)
def test_opt_outs_are_obeyed(body, directives, allowed):
    assert may_archive(page(directives=directives), body, OPT_OUTS) == allowed


def test_an_added_file_is_archived_without_its_folders_and_metadata():
    found = {"sha256": "0" * 64, "fetch": Fetch(at=1), "format": "png", "width": 1, "height": 1}
    body = blob_png(1) + b"where it was taken"
    added = FoundImage(url="file:///home/ann/birds/an%20owl.png", path="birds/an owl.png", **found)
    event, archived = shareable(added, body)
    assert (event.url, archived) == ("file:///birds/an%20owl.png", blob_png(1))
    crawled = FoundImage(url="http://site.test/owl.png", **found)
    assert shareable(crawled, body) == (crawled, body)
