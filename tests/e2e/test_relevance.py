"""`crawl --like`, and a change of subject, on a site about birds and ships."""

import random

import pytest

from tests.support.pictures import blob_png
from tests.support.web import redirect

WORDS = {
    "bird": "feather wing nest beak egg song flock perch hatch migrate",
    "ship": "hull mast anchor harbour cargo sail deck keel crew voyage",
    "cake": "flour sugar oven butter cream icing dough slice recipe bake",
}
PAGES = [f"{kind}/{number}" for kind in WORDS for number in range(8)]


def article(kind, number):
    prose = " ".join(random.Random(f"{kind}{number}").choices(WORDS[kind].split(), k=30))
    return f"<nav>Feather, hull and flour</nav><p>Welcome to the almanac.<p>{prose}<img src={number}.png>"


def almanac(web):
    routes = {"/": "<p>Welcome to the almanac.<p>" + "".join(f"<a href={path}>more</a> " for path in PAGES)}
    for seed, path in enumerate(PAGES):
        routes |= {f"/{path}": article(*path.split("/")), f"/{path}.png": blob_png(seed)}
    return web.site(routes)


def kept(deployment):
    images = deployment.lines("export", "images")
    assert all(image["relevance"] > 0 for image in images)
    return {url.split("/", 3)[3].removesuffix(".png") for image in images for url in image["urls"]}


@pytest.mark.parametrize("mode", ["embedded", "cluster"])
def test_examples_decide_which_images_are_kept(mode, request, web):
    site, deployment = almanac(web), request.getfixturevalue(mode)
    other = web.site({"/old": redirect("/new"), "/new": article("bird", 99) + "<a href=/more>nest</a>"})
    deployment.start().start(names=["indexer", "parser"])
    like = ("--like", site.url("/bird/0"), "--like", other.url("/old"), "--like", other.url("/missing"))
    done = deployment.run("crawl", site.url(), "--delay", 0, *like)
    assert f"The example {other.url('/missing')} was not fetched" in done.stderr
    assert "8 matches" in done.stderr.splitlines()[-1]
    assert kept(deployment) == {path for path in PAGES if path.startswith("bird")}
    assert sorted(other.paths()) == ["/missing", "/new", "/old", "/robots.txt"]
    assert not [path for path in site.paths() if path.endswith(".png") and "bird" not in path]


def test_a_crawl_says_that_no_example_was_read_and_goes_on_once_one_is(embedded, web):
    site = almanac(web)
    command = ("crawl", "--delay", 0, "--like", site.url("/late"))
    failed = embedded.run(*command, check=False)
    assert failed.returncode and "No page given with --like" in failed.stderr and "/late" in failed.stderr

    site.routes["/late"] = article("ship", 0) + "<a href=/>home</a>"
    embedded.run(*command)
    assert kept(embedded) == {path for path in PAGES if path.startswith("ship")}

    requests = len(site.log)
    embedded.run("crawl")
    assert len(site.log) == requests, "what was learned did not survive the restart"

    assert "judged anew" in embedded.run("crawl", "--like", "", "--topic", "ovens sugar").stderr
    assert kept(embedded) == {path for path in PAGES if path.startswith("cake")}
    assert {page["changes"] for page in embedded.lines("export", "pages") if "/late" not in page["url"]} == {
        0
    }
