import pytest

from shapecrawl_fetcher.http.credentials import Login, read_credentials
from shapecrawl_schemas.errors import ShapecrawlError
from tests.support.web import Reply

SITE = "https://a.test\n"
CLEAN = f"{SITE}Cookie: a=1; b=2\nX-Key: k\n\nhttp://[::1]:81\nUser: zoë\nPassword: p: #w\n"


def read(tmp_path, content):
    (tmp_path / "logins").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_credentials(tmp_path / "logins")


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", " \r\n\t").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r").strip(),
        CLEAN.replace("https://a.test", "# Ours\n[HTTPS://A.test:443/]").replace(":81", ":81/: # theirs"),
        CLEAN.replace("Cookie: a=1; b=2", 'cookie:a=1;\nCOOKIE : "b=2"').replace("User:", "Username:\u00a0"),
    ],
)
def test_the_file_is_read_as_people_save_it(tmp_path, content):
    assert read(tmp_path, content) == {
        "https://a.test": Login({"X-Key": "k"}, [("a", "1"), ("b", "2")]),
        "http://[::1]:81": Login({"Authorization": "Basic em/DqzpwOiAjdw=="}),
    }


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("Cookie: a=hunter2", "line 1: a site must come first"),
        ("https://ada:hunter2@a.test", "line 1: put the login on lines of its own"),
        ("https://a.test/?key=hunter2", "line 1: a login goes to a whole site"),
        ("https://*.a.test\nX: hunter2", "line 1: this is not one site's address"),
        (SITE + "Authorization: Bearer\nhunter2", "line 3: write `Name: value`"),
        *(
            (f"{SITE}X: 1\n{typo}\nY: hunter2", "line 3: .*(site with its|alone on its line)")
            for typo in ("b.test", "localhost:8080", "intranet:", "htps://b.test", "Site: https://b.test")
        ),
        (SITE + "X: 1\nhttps:b.test\nY: hunter2", "line 3: .*site with its"),
        (SITE + "Cookie: hunter2", "line 2: write cookies as"),
        (SITE + "Cookie: a=hunter2…", "line 2: .*copied whole"),
        (SITE + "User-Agent: hunter2", "line 2: shapecrawl sets this header"),
        (SITE + "X: hunter2\nx: hunter3", "line 3: .*another value"),
        (SITE + "Password: hunter2", "line 1: the site needs both"),
        (SITE + "User: a\nPassword: hunter2\nAuthorization: b", "line 1: .*Keep one"),
        (f"{SITE}User: a\nPassword: hunter2é".encode("cp1252"), "line 3: it is not in UTF-8"),
        (SITE, "line 1: the site has no header"),
        ("# hunter2", "names no site"),
        (b"PK\0hunter2", "not plain text"),
    ],
)
def test_a_fault_is_named_but_never_the_secret(tmp_path, content, cause):
    with pytest.raises(ShapecrawlError, match=f"^SHAPECRAWL_CREDENTIALS: .*{cause}") as raised:
        read(tmp_path, content)
    assert "hunter" not in str(raised.value).replace(str(tmp_path), "")


async def test_a_login_and_its_renewed_session_stay_with_the_origin(web, start, tmp_path):
    def setting(cookie):
        return Reply("<p>", headers={"Set-Cookie": cookie})

    site = web.site({"/renew": setting("s=new"), "/clear": setting("s=")})
    neighbour = web.site({"/": setting("s=theirs")}, host=site.host)
    site.routes["/robots.txt"] = Reply(status=302, headers={"Location": neighbour.url("/robots.txt")})
    read(tmp_path, f"{site.origin}\nCookie: s=old\nX-Key: k")
    rig = await start(credentials=tmp_path / "logins")
    for url in site.url("/renew"), neighbour.url(), site.url("/clear"), site.url():
        await rig.fetch(url)
    assert [request.headers["cookie"] for request in site.log] == ["s=old", "s=old", "s=new", "s=old"]
    assert {request.headers["x-key"] for request in site.log} == {"k"}
    assert [{"cookie", "x-key"} & request.headers.keys() for request in neighbour.log] == [set()] * 3
