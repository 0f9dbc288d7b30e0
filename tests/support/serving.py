"""`shapecrawl serve` or `run search`, left running on a free port."""

import contextlib
import re

import httpx

from tests.support.deployment import eventually


@contextlib.contextmanager
def serving(deployment, *arguments, **variables):
    """A client of its API, with the `process` and its `log`."""
    arguments = arguments or ("serve",)
    process = deployment.launch(*arguments, SHAPECRAWL_SERVE_PORT="0", **variables)
    log = deployment.folder / f"{arguments[0]}.log"

    def address():
        assert process.poll() is None, log.read_text()
        return re.search(r"Serving (\S+)", log.read_text())

    try:
        with httpx.Client(base_url=f"{eventually(address)[1]}api/v1", timeout=60, trust_env=False) as client:
            client.process, client.log = process, log
            yield client
    finally:
        process.terminate()
        status = process.wait(60)
    assert status == 0, log.read_text()
    assert "Traceback" not in log.read_text()


def answer(response, status=200):
    assert response.status_code == status, response.text
    return response.json()


def crawl_to_the_end(client, name, seed, images, **settings):
    asked = {"name": name, "seeds": [seed], "settings": {"delay": 0, **settings}}
    assert client.post("crawls", json=asked).status_code in (201, 202)
    eventually(lambda: client.get(f"crawls/{name}").json().get("done"))
    eventually(lambda: answer(client.get("images", params={"crawl": name}))["total"] >= images)
