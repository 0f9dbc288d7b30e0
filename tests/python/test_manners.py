"""What the interface does to the process that calls it, and to the folder's other users."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading

import pytest

import shapecrawl
from shapecrawl import ShapecrawlError
from shapecrawl_store.backends.sqlite import writer_runs

LOCAL = {"allow_nets": "127.0.0.0/8", "workers": 1}

IN_A_NOTEBOOK = """
import asyncio, json, logging, os, signal, sys

import shapecrawl

assert not {"httpx", "pydantic", "numpy", "PIL"} & sys.modules.keys()

def state():
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGCHLD)]
    return handlers, dict(os.environ), os.getcwd(), list(logging.root.handlers), logging.root.level

async def cell():
    before = state()
    with shapecrawl.open("data") as index:
        try:
            index.crawl(sys.argv[1], delay=0)
        except KeyboardInterrupt:
            print("interrupted", flush=True)
            input()
        report = index.crawl()
        stars = await asyncio.to_thread(index.search, "star")
    assert state() == before and not {"cv2", "fastapi", "structlog"} & sys.modules.keys()
    try:
        stars[0].file()
    except shapecrawl.ShapecrawlError as error:
        closed = str(error)
    url, pid = index._api.server.url, index._api.server._process.pid
    print(json.dumps([report.pages, stars._repr_html_(), closed, url, pid]), flush=True)
    input()

asyncio.new_event_loop().run_until_complete(cell())
"""


def python(shell, script, *arguments):
    process = subprocess.Popen(
        [sys.executable, "-c", script, *arguments],
        cwd=shell.folder,
        env=os.environ | shell.env,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    shell.started.append(process)
    return process


def gated_site(web, star):
    """Its second page answers only once the gate is open."""
    asked, gate = threading.Event(), threading.Event()

    def second(_request):
        asked.set()
        gate.wait(90)
        return "<a href=third>on</a>"

    routes = {"/": "<a href=second>on</a>", "/second": second, "/third": "<img src=star.png alt=Star>"}
    return web.site(routes | {"/star.png": star}), asked, gate


def test_under_a_running_loop_an_interrupt_stops_the_crawl_and_nothing_is_left_behind(shell, web, samples):
    site, asked, gate = gated_site(web, samples / "images/star.png")
    notebook = python(shell, IN_A_NOTEBOOK, site.url("/"))
    assert asked.wait(90)
    os.killpg(notebook.pid, signal.SIGINT)
    assert notebook.stdout.readline() == "interrupted\n"
    gate.set()
    (listed,) = shell.documents("crawls", "list", "--json", env={"SHAPECRAWL_DATA": "data"})
    assert (listed["state"], listed["images"]) == ("stopped", 0)

    print(file=notebook.stdin, flush=True)
    pages, grid, closed, url, pid = json.loads(notebook.stdout.readline())
    assert pages == 3 and grid.count("data:image/jpeg") == 1 and "is closed" in closed
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", int(url.rstrip("/").rpartition(":")[2])))
    assert not writer_runs(shell.folder / "data")
    notebook.communicate("\n", timeout=60)
    assert notebook.returncode == 0


def test_open_takes_over_its_own_crawl_and_leaves_the_others_alone(shell, web, samples):
    (theirs, they_asked, their_gate), (ours, we_asked, our_gate) = (
        gated_site(web, samples / "images/star.png") for _ in range(2)
    )
    command = shell.start("crawl", theirs.url("/"), "--name", "theirs", "--delay", "0")
    assert they_asked.wait(90)

    def end_the_command(_report):
        if we_asked.is_set() and command.poll() is None:
            command.kill()
            command.communicate()
            their_gate.set()
            our_gate.set()

    with shapecrawl.open(shell.folder / "shapecrawl-data", **LOCAL) as index:
        report = index.crawl(ours.url("/"), name="ours", delay=0, on_progress=end_the_command)
    assert (report.pages, report.images) == (3, 1)
    assert command.returncode == -signal.SIGKILL
    assert "/third" in ours.paths() and "/third" not in theirs.paths()


def test_the_server_does_not_outlive_a_killed_caller(shell):
    caller = python(shell, "import shapecrawl; index = shapecrawl.open(); print(flush=True); input()")
    caller.stdout.readline()
    assert writer_runs(shell.folder / "shapecrawl-data")
    caller.kill()
    caller.communicate()
    shell.wait_until(lambda: not writer_runs(shell.folder / "shapecrawl-data"))


def test_open_names_what_is_wrong(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(ShapecrawlError, match="no setting contcat"):
        shapecrawl.open(tmp_path / "data", contcat="me@example.org")
    with pytest.raises(ShapecrawlError, match=str(tmp_path / "file")) as raised:
        shapecrawl.open(tmp_path / "file")
    assert "status" not in str(raised.value)
