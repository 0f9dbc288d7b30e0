import pytest

from shapecrawl_runtime.settings import load_settings
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_search.api.auth import check_exposure
from tests.support.deployment import Deployment, eventually
from tests.support.pictures import blob_png
from tests.support.serving import answer, serving
from tests.support.web import Web

WRITE, READ = "write-0123456789abcdef", "read-0123456789abcdef"
CRAWL = {"name": "unwanted", "seeds": ["http://127.0.0.1/"], "settings": {"max_pages": 0}}
"""Faulty, so that no request is made even if a guard lets it through."""


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    """It may crawl no private network."""
    variables = {
        "TOKEN": WRITE,
        "READ_TOKEN": READ,
        "LEAST_DELAY": "2",
        "ALLOW_NETS": "",
        "LOG_LEVEL": "debug",
    }
    with Deployment(tmp_path_factory.mktemp("guarded")) as deployment:
        with serving(
            deployment, **{f"SHAPECRAWL_{name}": value for name, value in variables.items()}
        ) as client:
            yield client
        assert "0123456789abcdef" not in client.log.read_text()


def bearing(token):
    return {"Authorization": f"Bearer {token}"}


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "0", "192.0.2.1", "example.org", "127.0.0.1.example.org"])
def test_any_address_but_loopback_needs_a_token(host):
    with pytest.raises(ShapecrawlError, match="SHAPECRAWL_TOKEN"):
        check_exposure(load_settings(serve_host=host))
    check_exposure(load_settings(serve_host=host, token=WRITE))


def test_the_command_refuses_before_it_touches_anything(tmp_path):
    # A documentation address, which this machine could not listen on anyway.
    done = Deployment(tmp_path).run("serve", "--host", "192.0.2.1", check=False)
    assert (done.returncode, list(tmp_path.iterdir())) == (1, [])
    assert "needs a token" in done.stderr


@pytest.mark.parametrize(
    "tokens", [{"token": "hunter2"}, {"read_token": READ}, {"token": READ, "read_token": READ}]
)
def test_weak_tokens_are_refused_without_being_shown(tokens):
    with pytest.raises(ShapecrawlError, match="TOKEN") as refusal:
        load_settings(**tokens)
    assert not any(token in str(refusal.value) for token in tokens.values())


def test_every_route_needs_a_token_and_a_reader_changes_nothing(guarded):
    paths = answer(guarded.get("openapi.json"))["paths"]
    routes = [(method, path.removeprefix("/api/v1/")) for path in paths for method in paths[path]]
    assert len(routes) > 20
    for method, path in (route for route in routes if route[1] != "session"):
        assert guarded.request(method, path).status_code == 401
        assert guarded.request(method, path, headers=bearing(WRITE[:-1])).status_code == 401
        forbidden = guarded.request(method, path, headers=bearing(READ)).status_code == 403
        changes = method != "get" and not path.startswith("search") and path != "exports"
        assert forbidden == (changes or path == "audit"), path
    answer(guarded.post("search/examples", content=blob_png(1), headers=bearing(READ)))


def test_a_browser_signs_in_and_out(guarded):
    assert "token" in answer(guarded.post("session", json={"token": "guess"}), 401)["fields"]
    cookie = guarded.post("session", json={"token": READ}).headers["set-cookie"]
    assert "HttpOnly" in cookie
    assert "SameSite=strict" in cookie
    assert READ not in cookie
    assert answer(guarded.get("session"))["access"] == "read"
    answer(guarded.get("crawls"))
    copied = {"Cookie": cookie.partition(";")[0]}
    guarded.cookies.clear()
    other = {"Cookie": guarded.post("session", json={"token": READ}).headers["set-cookie"].partition(";")[0]}
    guarded.delete("session", headers=copied)
    answer(guarded.get("crawls"), 401)
    answer(guarded.get("crawls", headers=copied), 401)
    answer(guarded.get("crawls", headers=other))


def test_no_request_widens_the_networks_or_undercuts_the_delay(guarded):
    def send(method, path, status, **body):
        return answer(guarded.request(method, path, json=body, headers=bearing(WRITE)), status)

    with Web() as web:
        site = web.site({"/": "private"})
        for settings in ({"delay": 1.9}, {"allow_nets": ["127.0.0.0/8"]}):
            assert (
                send("POST", "crawls", 422, seeds=[site.url()], settings=settings)["fields"].keys()
                == settings.keys()
            )
        crawl = send("POST", "crawls", 201, seeds=[site.url()])
        path = f"crawls/{crawl['name']}"
        assert crawl["settings"]["delay"] == 2
        assert "SHAPECRAWL_LEAST_DELAY" in send("PATCH", path, 422, settings={"delay": 0})["fields"]["delay"]
        eventually(lambda: answer(guarded.get(path, headers=bearing(READ)))["refused"])
        assert site.paths() == []


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        (
            {"Host": "rebound.example", "Origin": "http://rebound.example", "Sec-Fetch-Site": "same-origin"},
            403,
        ),
        ({"Content-Type": "text/plain"}, 415),
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000"}, 422),
        ({"Host": "[::1]:8000", "Sec-Fetch-Site": "same-origin"}, 422),
    ],
)
def test_only_our_own_pages_get_as_far_as_the_form(api, headers, status):
    response = api.post("crawls", json=CRAWL, headers=headers)
    assert response.status_code == status
    assert not any(name.startswith("access-control") for name in response.headers)


@pytest.mark.parametrize(("path", "size"), [("search", 2**20), ("search/examples", 15_000_000)])
@pytest.mark.parametrize("declared", [True, False])
def test_bodies_are_capped(api, path, size, declared):
    def status(body):
        content = body if declared else iter([body])
        return api.post(path, content=content, headers={"Content-Type": "application/json"}).status_code

    assert status(b"{}".ljust(size)) == 422
    assert status(b"{}".ljust(size + 1)) == 413


@pytest.mark.parametrize("body", [b"[" * 100_000, b'{"text": "\\ud800"}', b'{"limit": NaN}', b"\xff"])
def test_unusable_json_is_refused(api, body):
    response = api.post("search", content=body, headers={"Content-Type": "application/json"})
    assert "not valid JSON" in answer(response, 400)["detail"]


def test_pages_load_nothing_from_elsewhere_and_cannot_be_framed(guarded):
    policy = (
        guarded.get(guarded.base_url.join("/crawls")).raise_for_status().headers["content-security-policy"]
    )
    assert policy.startswith("default-src 'self';")
    assert "frame-ancestors 'none'" in policy
    assert guarded.get(guarded.base_url.join("/docs")).status_code == 404
