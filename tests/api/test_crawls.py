import re

import httpx
import pytest

from tests.support.deployment import Deployment, eventually
from tests.support.pictures import blob_png
from tests.support.serving import answer, crawl_to_the_end, serving
from tests.support.web import Reply, Web

SVG = b'<svg xmlns="http://www.w3.org/2000/svg" width="99" height="99"><script>1</script><circle cx="50" cy="50" r="30"/></svg>'  # noqa: E501


def test_a_crawl_from_start_to_deletion(api):
    pages = {"/": '<a href="/a">a</a><a href="/b">b</a>', "/a": "<title>Otters</title>otters", "/b": "voles"}
    with Web() as web:
        site = web.site(pages, host="127.0.0.7")
        crawl_to_the_end(api, "otters", site.url(), 0, topic="otters")
    assert [page["title"] for page in answer(api.get("crawls/otters/pages?matching=true"))["pages"]] == [
        "Otters"
    ]
    first = answer(api.get("crawls/otters/pages?limit=2"))
    rest = answer(api.get("crawls/otters/pages", params={"after": first["next"]}))
    assert sorted(page["url"] for page in first["pages"] + rest["pages"]) == list(map(site.url, pages))
    eventually(lambda: len(answer(api.get("crawls/otters/history"))["points"]) > 2)
    points = answer(api.get("crawls/otters/history"))["points"]
    assert points[-1]["harvest_rate"] == pytest.approx(1 / 3)
    assert points[-1]["freshness"] > 0.9

    for action, state in (("pause", "paused"), ("resume", "running"), ("stop", "stopped")):
        assert answer(api.post(f"crawls/otters/{action}"))["state"] == state
    changed = answer(api.patch("crawls/otters", json={"settings": {"max_pages": 9}}))
    assert (changed["state"], changed["settings"]["max_pages"], changed["settings"]["topic"]) == (
        "stopped",
        9,
        "otters",
    )

    for delay in (9, 0):
        assert api.post("hosts/127.0.0.7/slow", json={"delay": delay}).status_code == 204
        assert answer(api.get("hosts/127.0.0.7"))["slowed_to"] == delay
    assert api.post("hosts/127.0.0.7/slow", json={"delay": 5}).status_code == 204
    assert api.post("hosts/127.0.0.7/block").status_code == 204
    [host] = answer(api.get("hosts?crawl=otters"))["hosts"]
    assert (host["host"], host["delay"], host["fetched"], host["hold"]["reason"]) == (
        "127.0.0.7",
        5,
        3,
        "blocked",
    )

    assert api.delete("crawls/otters").status_code == 204
    assert api.get("crawls/otters").status_code == 404


def test_each_count_lists_its_urls(api):
    links = "".join(f"<a href=/{name}>on</a>" for name in ("a", "b", "c", "lost", "no", "//other.example/"))
    routes = {"/": f"{links}<img src=/a.png><img src=/lost.png>", "/a.png": blob_png(7)}
    routes |= {"/a": "voles", "/b": "otters", "/c": "mice", "/robots.txt": "User-agent: *\nDisallow: /no"}
    with Web() as web:
        site = web.site(routes, host="127.0.0.8")
        crawl_to_the_end(api, "counted", site.url(), 0, topic="otters", match="off", exclude=["other"])

    def urls(count, after="", **narrowed):
        asked = {"count": count, "limit": 3, "after": after, **narrowed}
        page = answer(api.get("crawls/counted/urls", params=asked))
        return [one["url"] for one in page["urls"]] + (
            urls(count, page["next"], **narrowed) if page["next"] else []
        )

    crawl = answer(api.get("crawls/counted"))
    assert (crawl["standing"], crawl["obstacles"], urls("seeds")) == ("finished", [], [site.url()])
    assert sorted(urls("fetched")) == [site.url(path) for path in ("/", "/a", "/b", "/c")]
    assert sorted(urls("errors")) == [site.url("/lost"), site.url("/lost.png")]
    for count in ("fetched", "matches", "images", "queued", "errors", "in_doubt", "refused", "skipped"):
        assert len(urls(count)) == crawl[count], count
    assert len(crawl["left_out"]) > 2
    for group in crawl["left_out"]:
        assert len(urls(group["state"], kind=group["kind"], reason=group["reason"])) == group["urls"], group

    [fate] = answer(api.get("why", params={"url": site.url("/no")}))["crawls"]
    assert (fate["state"], fate["reason"], fate["found_on"]) == ("refused", "robots", site.url())
    assert list(answer(api.get("why?url=ftp://x"), 422)["fields"]) == ["url"]
    assert api.delete("crawls/counted").status_code == 204


def test_all_faults_of_a_form_come_at_once(api):
    settings = {"max_pages": 0, "strategy": "fastest", "topic": "?!", "formats": ["doc"], "max_depth": 10**30}
    problem = answer(
        api.post("crawls", json={"name": "a b", "seeds": ["ftp://x"], "settings": settings}), 422
    )
    assert problem["fields"].keys() == {"name", "seeds", *settings}
    taken = answer(api.post("crawls", json={"name": "sample", "seeds": ["127.0.0.1"]}), 409)
    assert list(taken["fields"]) == ["name"]


def test_crawled_files_cannot_run_in_our_origin(api):
    routes = {"/": '<img src="/a.svg"><img src="/b.png">', "/a.svg": SVG, "/b.png": blob_png(1) + b"<script>"}
    with Web() as web:
        crawl_to_the_end(api, "files", web.site(routes).url(), 2)
    types = set()
    for card in answer(api.get("images?crawl=files"))["results"]:
        headers = eventually(
            lambda card=card: (r := api.get(f"images/{card['sha256']}/original")).is_success and r
        ).headers
        assert headers["content-security-policy"].startswith("sandbox;")
        assert headers["x-content-type-options"] == "nosniff"
        assert headers["content-disposition"].startswith("attachment;")
        types.add(headers["content-type"])
    assert types == {"application/octet-stream", "image/png"}


def test_serve_shares_its_folder_with_other_commands(tmp_path):
    def total():
        return answer(client.get("images"))["total"]

    with Web() as web, Deployment(tmp_path) as deployment:
        sites = [web.site({"/": '<img src="/a.png">', "/a.png": blob_png(seed)}) for seed in range(4)]
        (tmp_path / "added.png").write_bytes(blob_png(9))
        writer = deployment.launch("crawl", sites[0].url(), "--delay", 0, "--follow")
        eventually(sites[0].paths)
        variables = {
            "SHAPECRAWL_LEAST_DELAY": "0",
            "SHAPECRAWL_METRICS_PORT": "0",
            "SHAPECRAWL_LOG_LEVEL": "info",
        }
        with serving(deployment, "serve", "--host", "127.0.0.2", **variables) as client:
            crawl_to_the_end(client, "handed-over", sites[1].url(), 1)
            writer.terminate()
            writer.wait()
            crawl_to_the_end(client, "taken-over", sites[2].url(), 1)
            deployment.run("crawl", sites[3].url(), "--delay", 0, "--name", "typed")
            assert "Added 1 image" in deployment.run("add", tmp_path / "added.png").stderr
            eventually(lambda: total() == 5)
            deployment.run("pause")
            eventually(lambda: answer(client.get("crawls"))["paused"])

            answer(client.get("search?text=a"))
            port = re.search(r"probes listening.*port=(\d+)", client.log.read_text())[1]
            metrics = httpx.get(f"http://127.0.0.1:{port}/metrics", trust_env=False).text
            assert 'shapecrawl_search_seconds_count{by="words"} 1.0' in metrics


def test_only_a_seed_that_gave_nothing_can_be_removed(api):
    with Web() as web:
        moved = Reply(status=301, headers={"Location": "/lost"})
        site = web.site({"/": "home", "/moved": moved}, host="127.0.0.9")
        crawl_to_the_end(api, "typos", site.url(), 0)
        answer(api.patch("crawls/typos", json={"seeds": [site.url("/moved")]}))
        eventually(lambda: answer(api.get("crawls/typos"))["standing"] == "incomplete")
    for path, status in (("/", 409), ("/unknown", 404), ("/lost", 204), ("/moved", 404)):
        assert api.delete("crawls/typos/seeds", params={"url": site.url(path)}).status_code == status
    assert answer(api.get("crawls/typos"))["standing"] == "finished"
    assert [seed["url"] for seed in answer(api.get("crawls/typos/urls?count=seeds"))["urls"]] == [site.url()]
    assert api.delete("crawls/typos").status_code == 204
