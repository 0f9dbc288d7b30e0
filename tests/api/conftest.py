import pytest

from shapecrawl.sample_site import write_site
from tests.support.deployment import Deployment, eventually
from tests.support.serving import answer, crawl_to_the_end, serving
from tests.support.web import Web


@pytest.fixture(scope="session")
def sample_site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    write_site(folder)
    with Web() as web:
        yield web.site({f"/{path.relative_to(folder)}": path for path in folder.rglob("*.*")})


def _found_by_colour(client):
    example = answer(client.get("images"))["results"][0]["sha256"]
    found = answer(client.get("search", params={"like": example, "by": "colour", "limit": 100}))
    return sum(1 + len(result["copies"]) for result in found["results"])


@pytest.fixture(scope="module")
def api(tmp_path_factory, sample_site):
    """Without a token, and with the sample site's 30 images as the crawl `sample`."""
    with (
        Deployment(tmp_path_factory.mktemp("served")) as deployment,
        serving(deployment, SHAPECRAWL_LEAST_DELAY="0") as client,
    ):
        crawl_to_the_end(client, "sample", sample_site.url("/index.html"), 30)
        # Vectors are published a moment after the words that were counted.
        eventually(lambda: _found_by_colour(client) == 30)
        yield client
