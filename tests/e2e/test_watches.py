"""A watch, from the command to its topic and its webhook."""

import hashlib
import json
import subprocess

from tests.support.deployment import eventually
from tests.support.outsider import WATCHER_EVENTS, Outsider
from tests.support.pictures import blob_png, recoloured
from tests.support.servers import need_program
from tests.support.serving import answer, serving
from tests.support.webhooks import Receiver

LOGO = blob_png(1)
ORANGE = recoloured(LOGO)


def test_a_recoloured_logo_on_a_followed_site_makes_one_match_across_a_kill(cluster, web, tmp_path):
    home = '<img src="/logo.png"><img src="/other.png">'
    site = web.site({"/": home, "/logo.png": LOGO, "/other.png": blob_png(2), "/new.png": blob_png(3)})
    (tmp_path / "logo.png").write_bytes(LOGO)
    cluster.start(names=["fetcher", "parser", "shaper", "indexer", "watcher"])
    pace = ("--delay", 0, "--budget", 4 * 86_400, "--min-revisit", 0.5, "--max-revisit", 2)
    cluster.launch("crawl", site.url(), "--follow", *pace)
    eventually(lambda: site.paths().count("/logo.png") > 1)

    with Receiver(None) as receiver:
        added = cluster.run(
            "watch", "add", "logo", "--image", tmp_path / "logo.png", "--webhook", receiver.url
        )
        secret = added.stdout.strip()
        site.routes |= {"/": home + '<img src="/orange.png"><img src="/new.png">', "/orange.png": ORANGE}
        # Killed in the middle of its call, which the webhook leaves unanswered.
        eventually(lambda: receiver.calls)
        cluster.services[-1].process.kill()
        cluster.add("watcher")
        eventually(lambda: receiver.accepted(secret), 90)
        eventually(lambda: site.paths().count("/orange.png") > 2)
        [listed] = cluster.lines("watch", "matches", "logo", "--json")
        [called] = receiver.accepted(secret)

    topic = cluster.variables["SHAPECRAWL_PREFIX"] + "watches.matched"
    kcat = [need_program("kcat"), "-q", "-b", cluster.variables["SHAPECRAWL_KAFKA"], "-C", "-e", "-t", topic]
    [line] = subprocess.run(kcat, capture_output=True, check=True, timeout=60).stdout.splitlines()
    assert json.loads(line).items() <= called.items()
    assert (called["sha256"], called["page"]) == (hashlib.sha256(ORANGE).hexdigest(), site.url())
    assert (listed["id"], listed["urls"]) == (called["id"], [site.url("/orange.png")])
    assert not any(secret in log.read_text() for log in cluster.folder.rglob("*.log"))
    assert Outsider(cluster).checked_events() >= WATCHER_EVENTS


def test_embedded_commands_end_with_their_matches_made_and_the_api_shows_them(embedded, web, tmp_path):
    (tmp_path / "logo.png").write_bytes(LOGO)
    site = web.site({"/": '<img src="/orange.png" alt="Cheap copy">', "/orange.png": ORANGE})
    with Receiver() as receiver:
        arguments = ("--image", tmp_path / "logo.png", "--webhook", receiver.url)
        secret = embedded.run("watch", "add", "logo", *arguments).stdout.strip()
        embedded.run("crawl", site.url(), "--delay", 0)
        assert [match["page"] for match in receiver.accepted(secret)] == [site.url()]
        embedded.run("add", tmp_path / "logo.png")
        assert [match["url"] for match in receiver.accepted(secret)][1:] == ["logo.png"]
    assert f"on {site.url()}" in embedded.run("watch", "matches", "logo").stdout

    owner, reader = ({"Authorization": f"Bearer {letter * 16}"} for letter in "wr")
    with serving(embedded, SHAPECRAWL_TOKEN="w" * 16, SHAPECRAWL_READ_TOKEN="r" * 16) as api:
        assert answer(api.get("watches/logo", headers=owner))["webhook"]["secret"] == secret
        for path in ("watches", "watches/logo", "watches/logo/matches"):
            seen = json.dumps(answer(api.get(path, headers=reader)))
            assert "logo" in seen and not any(part in seen for part in (secret, "in-the-url", str(tmp_path)))
        first = answer(api.get("watches/logo/matches?limit=1", headers=reader))
        second = answer(api.get(f"watches/logo/matches?limit=1&after={first['next']}", headers=reader))
        assert [one["matches"][0]["page"] for one in (first, second)] == [None, site.url()]

        def add(headers=owner, **fields):
            return api.post(
                "watches", json={"name": "new", "search": {"text": "owl"}} | fields, headers=headers
            )

        assert add(reader).status_code == api.delete("watches/logo", headers=reader).status_code == 403
        assert add(name="logo").status_code == 409
        for field, fault in [
            ("name", {"name": "a b"}),
            ("webhook", {"webhook": "ftp://127.0.0.1/"}),
            ("text", {"search": {}}),
            ("text", {"search": {"text": "???"}}),
            ("good", {"search": {"good": ["0" * 64]}}),
            ("by", {"search": {"polygon": [[0, 0], [9, 0], [4, 7]], "by": "colour"}}),
        ]:
            assert field in answer(add(**fault), 422)["fields"]
        assert answer(add(), 201)["matches"] == 0
        assert api.delete("watches/logo", headers=owner).status_code == 204
        assert api.get("watches/logo/matches", headers=owner).status_code == 404
