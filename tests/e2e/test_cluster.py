import json
import subprocess

from tests.support.deployment import eventually
from tests.support.pictures import blob_png
from tests.support.servers import need_program

HOSTS, PAGES, DELAY = 8, 6, 0.2


def interlinked(web):
    """Every page links to all pages of its host and to the next host, and shows an image of each."""
    sites = [web.site({"/robots.txt": "User-agent: *\nDisallow: /private/\n"}) for _ in range(HOSTS)]
    for site, neighbour in zip(sites, sites[1:] + sites[:1], strict=True):
        links = "".join(f'<a href="/{number}.html#top">{number}</a>' for number in range(PAGES))
        for number in range(PAGES):
            site.routes[f"/{number}.png"] = blob_png(site.url(f"/{number}"))
            site.routes[f"/{number}.html"] = (
                f'{links}<a href="{neighbour.url(f"/{number}.html")}">next</a>'
                f'<a href="/private/{number}">no</a>'
                f'<img src="/{number}.png"><img src="{neighbour.url("/0.png")}"><img src="/private/0.png">'
            )
    return sites


def test_two_of_each_service_share_a_crawl_politely_and_others_can_use_its_topics(web, cluster):
    kcat = [need_program("kcat"), "-q", "-b", cluster.variables["SHAPECRAWL_KAFKA"]]
    prefix = cluster.variables["SHAPECRAWL_PREFIX"]
    sites = interlinked(web)
    cluster.start(processes=2)

    cluster.run("crawl", sites[0].url("/0.html"), "--scope", "web", "--delay", DELAY)

    assert web.repeats(robots=True) == {}
    for site in sites:
        assert set(site.paths()) - {"/sitemap.xml"} == set(site.routes)
        assert min(site.gaps()) >= DELAY
    images = cluster.lines("export", "images")
    assert len(images) == HOSTS * PAGES
    assert max(len(image["pages"]) for image in images) == PAGES + 1

    read = subprocess.run(
        [*kcat, "-C", "-e", "-t", prefix + "shapes.extracted"], capture_output=True, check=True, timeout=60
    )
    events = [json.loads(line) for line in read.stdout.splitlines()]
    assert sorted(event["sha256"] for event in events) == sorted(image["sha256"] for image in images)
    assert all(event["shapes"][0]["polygon"] for event in events)

    late = web.site({"/": '<img src="late.png">', "/late.png": blob_png("late")})
    subprocess.run(
        [*kcat, "-P", "-t", prefix + "urls.todo"], input=late.url().encode(), check=True, timeout=60
    )
    eventually(lambda: any(late.url("/late.png") in one["urls"] for one in cluster.lines("export", "images")))
