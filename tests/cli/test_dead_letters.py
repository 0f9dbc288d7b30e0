"""In a data folder. tests/e2e/test_consumers.py has those of a cluster."""

import base64
import json
import os
import pty

from tests.support.pictures import blob_png

HOSTILE = "\x1b[2J\x1b]0;owned\x07\x9b\r[bold]"


def test_a_page_that_was_given_up_is_listed_shown_and_fetched_once_more(shell, web):
    site = web.site({"/": "<img src=a.png>", "/a.png": blob_png(1)})
    hasty = {"SHAPECRAWL_WORK_TIMEOUT": "0.001"}
    shell("crawl", site.url("/"), "--delay", 0, "--no-sitemaps", env=hasty, status=1)

    (letter,) = shell.documents("dead-letters", "list", "--json")
    assert (letter["url"], letter["topic"], letter["reason"]) == (site.url("/"), "pages.raw", "worker_lost")
    assert shell("dead-letters", "show", letter["id"], "--raw").stdout == site.routes["/"]

    (replayed,) = shell.documents("dead-letters", "replay", "--reason", "Worker-Lost", "--json")
    assert replayed["outcome"] == "queued"
    shell("crawl")
    assert [image["urls"] for image in shell.documents("export", "images")] == [[site.url("/a.png")]]
    (again,) = shell.documents("dead-letters", "replay", letter["id"], "--json")
    assert again["outcome"] == "not_needed"
    assert site.paths().count("/") == 2


def test_hostile_text_stays_text_and_a_torn_line_spoils_no_other(shell, tmp_path):
    texts = dict.fromkeys(["topic", "service", "reason", "detail", "key"], HOSTILE)
    value = base64.b64encode(HOSTILE.encode() + b"\xff").decode()
    line = texts | {"partition": 0, "offset": 0, "at": 1e300, "value_base64": value}
    line["headers"] = {"ce_subject": HOSTILE, HOSTILE: HOSTILE}
    (tmp_path / "shapecrawl-data").mkdir()
    (tmp_path / "shapecrawl-data/dead-letters.jsonl").write_text('{"topic": "pa\n' + json.dumps(line) + "\n")

    listed = shell("dead-letters", "list")
    assert "Line 1 " in listed.stderr
    _, row = listed.stdout.splitlines()
    name = row.split()[0]
    as_json = shell("dead-letters", "show", name, "--json")
    for done in (listed, shell("dead-letters", "show", name), as_json):
        assert r"\u001b[2J" in done.stdout
        assert (done.stdout + done.stderr).replace("\n", "").isprintable()
    assert json.loads(as_json.stdout)["value_base64"] == value

    ours, terminal = pty.openpty()
    try:
        assert "Redirect it" in shell("dead-letters", "show", name, "--raw", stdout=terminal, status=1).stderr
    finally:
        os.close(ours)
        os.close(terminal)


def test_a_mistaken_request_says_what_is_wrong(shell):
    assert "There are no dead letters" in shell("dead-letters", "list").stderr
    for arguments, cause in [
        (["show", "abc"], "No dead letter has the id 'abc'"),
        (["list", "--topic", "pages"], "'pages' is not a topic"),
        (["replay"], "Say which to replay"),
    ]:
        assert cause in shell("dead-letters", *arguments, status=1).stderr
