import pytest

from shapecrawl.sample_site import write_site
from tests.support.deployment import Deployment
from tests.support.serving import crawl_to_the_end, serving
from tests.support.web import Web


@pytest.fixture(scope="session")
def sample_site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    write_site(folder)
    with Web() as web:
        yield web.site({f"/{path.relative_to(folder)}": path for path in folder.rglob("*.*")})


@pytest.fixture(scope="session")
def api(tmp_path_factory, sample_site):
    """Without a token, and with the sample site's 30 images as the crawl `sample`."""
    with (
        Deployment(tmp_path_factory.mktemp("served")) as deployment,
        serving(deployment, SHAPECRAWL_LEAST_DELAY="0") as client,
    ):
        crawl_to_the_end(client, "sample", sample_site.url("/index.html"), 30)
        yield client
