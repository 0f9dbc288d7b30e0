import io
import itertools

from PIL import Image

from tests.support.deployment import eventually
from tests.support.web import Reply, redirect


def picture(number):
    file = io.BytesIO()
    Image.new("RGB", (40, 40), (number, 0, 0)).save(file, "png")
    return file.getvalue()


def section(name, pages):
    links = "".join(f"<a href=/{name}/{n}>.</a>" for n in range(pages))
    return {f"/{name}/": links, **{f"/{name}/{n}": f"<title>{name} {n}</title>" for n in range(pages)}}


def crawls(deployment):
    return {crawl["name"]: crawl for crawl in deployment.lines("crawls", "list", "--json")}


def test_a_crawl_is_handed_to_the_running_one_shares_its_host_and_outlives_it(embedded, web):
    site = web.site(section("a", 2000) | section("b", 2000))
    options = "--delay", 0.1, "--no-sitemaps"
    first = embedded.launch("crawl", site.url("/a/"), "--name", "a", "--follow", *options)
    eventually(lambda: "/a/1" in site.paths())
    second = embedded.launch("crawl", site.url("/b/"), "--name", "b", *options)
    eventually(lambda: "/b/10" in site.paths())
    crawl_of = [path[1] for path in site.paths()]
    # Once b's links are known, only a's tasks that were already out come before the turns begin.
    shared = crawl_of[site.paths().index("/b/1") :][:18]
    assert max(len(list(run)) for _, run in itertools.groupby(shared)) <= 3, "".join(shared)
    assert min(site.gaps()) >= 0.1

    embedded.run("crawls", "stop", "a")
    assert first.wait(60) == 0
    asked = len(site.log)
    eventually(lambda: len(site.log) > asked + 2)
    embedded.run("crawls", "change", "b", "--max-pages", 5)
    assert second.wait(60) == 0
    assert {path[1] for path in site.paths()[asked:]} - {"r"} == {"b"} and not web.repeats()
    standing = [(crawl["state"], crawl["done"], crawl["limit"]) for crawl in crawls(embedded).values()]
    assert standing == [("stopped", True, None), ("running", True, "max_pages")]


def test_limits_end_a_pass_and_say_so(embedded, web):
    images = {f"/{n}.png": picture(n) for n in range(9)}
    site = web.site({"/": "".join(f"<img src={path}>" for path in images), **images, **section("a", 99)})
    assert (
        "reached --max-images 4" in embedded.run("crawl", site.url(), "--delay", 0, "--max-images", 4).stderr
    )
    assert len(images.keys() & site.paths()) == 4
    assert "reached --max-images 4" in embedded.run("why", site.url("/8.png")).stdout

    timed = "crawl", site.url("/a/"), "--name", "timed", "--delay", 0.2, "--max-time", "2s"
    for _ in range(2):
        asked = len(site.log)
        assert "reached --max-time 2 s" in embedded.run(*timed).stderr
        assert asked < len(site.log) <= asked + 11
    told = embedded.run("status").stdout
    assert "at --max-images" in told and "at --max-time" in told


def test_ranks_break_ties_and_broken_links_are_exported(embedded, web):
    pages = {f"/{n}": f"<img src=/{n}.png alt=fox><a href=/7></a>" for n in range(10)}
    pages["/2"] += "<a href=/gone></a><img src=/gone.png>"
    pages["/3"] += "<a href=/gone></a><a href=/old></a>"
    images = {f"/{n}.png": picture(n) for n in range(10)}
    broken = {"/old": redirect("/removed"), "/removed": Reply(status=410)}
    site = web.site({"/": "".join(f"<a href={path}>.</a>" for path in pages), **pages, **images, **broken})
    embedded.run("crawl", site.url(), "--delay", 0)

    [ranking] = embedded.lines("rank", "--json", "--top", 1)
    assert (ranking["pages"], ranking["links"]) == (11, 19)
    best = [ranking[name][0]["url"] for name in ("top_pages", "hubs", "authorities")]
    assert best == [site.url("/7"), site.url(), site.url("/7")]
    exported = {page["url"]: page["pagerank"] for page in embedded.lines("export", "pages")}
    assert exported[site.url("/7")] == ranking["top_pages"][0]["score"] and exported[site.url("/old")] is None
    [answer] = embedded.lines("search", "--text", "fox", "--top", 1, "--no-fold", "--json")
    assert answer["results"][0]["urls"] == [site.url("/7.png")]
    [answer] = embedded.lines("search", "--text", "fox", "--no-fold", "--json")
    assert [result["score"] for result in answer["results"]] == [1] * 10

    fields = "url", "kind", "http_status", "leads_to", "pages"
    assert [tuple(link[name] for name in fields) for link in embedded.lines("export", "broken-links")] == [
        (site.url("/gone"), "page", 404, None, [site.url("/2"), site.url("/3")]),
        (site.url("/gone.png"), "image", 404, None, [site.url("/2")]),
        (site.url("/old"), "page", 410, site.url("/removed"), [site.url("/3")]),
    ]


def test_two_indexers_rank_and_delete_a_running_crawl(cluster, web):
    cluster.variables["SHAPECRAWL_PARTITIONS"] = "4"
    cluster.start(names=("indexer", "indexer", "fetcher", "parser", "shaper"))
    sites = [web.site(section("a", 500) | {"/": "<img src=/i.png>", "/i.png": picture(n)}) for n in range(6)]
    seeds = [site.url(path) for site in sites for path in ("/", "/a/")]
    watching = cluster.launch("crawl", *seeds, "--name", "a", "--delay", 0.2, "--no-sitemaps")
    cluster.run("crawl", sites[0].url(), "--name", "b", "--delay", 0.2, "--no-sitemaps")
    eventually(lambda: crawls(cluster).get("a", {}).get("images") == 6)
    [ranking] = cluster.lines("rank", "a", "--json")
    assert ranking["links"] > 0 and ranking["hubs"][0]["url"].endswith("/a/")

    cluster.run("crawls", "delete", "a", "--yes")
    assert watching.wait(60) == 0
    assert [image["crawls"] for image in cluster.lines("export", "images")] == [["b"]]
    again = cluster.run("crawl", sites[1].url(), "--name", "a", "--delay", 0, "--no-sitemaps")
    assert "1 fetched, 0 queued, 0 matches, 1 image" in again.stderr
    assert sorted(page["crawl"] for page in cluster.lines("export", "pages", "--all")) == ["a", "b"]
