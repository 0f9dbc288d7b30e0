import pytest

from tests.parser.reading import parsed, paths

FORM = '<form action="/session">Name <input name=u><input type=PASSWORD><button>Go</button></form>'
LOGO = '<a href="/"><img src="/static/logo.png" alt="Acme"></a>'
FOOTER = '<footer>© Acme <a href="/a">Über uns</a> <a href="/b">AGB</a> <a href="/c">Hilfe</a></footer>'

LOGINS = {
    "bare": FORM,
    "dressed": f'{LOGO}<h1>Anmelden</h1>{FORM}<a href="/passwort-vergessen">Vergessen?</a>{FOOTER}',
    "japanese": '<h1>ログイン</h1><form>パスワード<input type=password><a href="/wasureta">忘れた</a></form>',
    "no form element": "<div><input name=user><input type=password></div>",
    "unnamed logo": f'<header><img src="/acme.svg"></header>{FORM}',
    "e-mail first": '<form action="/u/login/identifier"><input type=email><button>Suivant</button></form>',
    "account first": '<form action="/next"><input autocomplete="username webauthn"></form>',
    "sign-on link": f'{LOGO}<a href="/oauth2/start"><img src="/g.png">Войти</a>{FOOTER}',
    "sign-on button": '<form action="https://id.test/saml/go"><button>Continue</button></form>',
    "noindex": f'<meta name="robots" content="noindex">{FORM}',
}
CONTENT = {
    "empty": "",
    "small forum": f'{FORM}<a href="/f/1">Birds</a> <a href="/f/2">Bees</a>',
    "small gallery": f'{FORM}<img src="/1.png"><img src="/2.png">',
    "one photograph": f'{FORM}<img src="/heron.jpg">',
    "one drawing": f'{FORM}<img src="/heron.png">',
    "gallery of logos": FORM + "".join(f'<img src="/logo{n}.png">' for n in range(5)),
    "linked picture": f'{FORM}<footer><a href="/heron.jpg">Heron</a></footer>',
    "notice": f"{FORM}<p>{'The club meets by the river on Sundays. ' * 6}</p>",
    "chinese notice": f"{FORM}<p>{'俱乐部每周日在河边聚会。' * 6}</p>",
    "page in one form": '<form><input type=password><ul><li><a href="/f/1">Birds</a></ul></form>',
    "closed box": f'<div id="app"></div><div class="modal fade">{FORM}</div>',
    "link to log in": '<div id="app"></div><a href="/login">Log in</a>',
    "newsletter": '<h1>Soon</h1><form action="/subscribe"><input type=email></form>',
    "author": '<a href="/author/ann">Ann</a>',
    "broken action": '<form action="http://["><input></form>',
}


@pytest.mark.parametrize("name", LOGINS)
def test_a_page_with_only_a_way_to_log_in_is_flagged(name):
    assert parsed(LOGINS[name]).login


@pytest.mark.parametrize("images", [True, False])
@pytest.mark.parametrize("name", CONTENT)
def test_a_page_with_anything_else_is_not(name, images):
    assert not parsed(CONTENT[name], images=images).login


@pytest.mark.parametrize("word", ["noindex", "noimageindex", "none"])
def test_a_page_that_opts_out_still_names_its_images(word):
    in_markup = parsed(f'<meta name="robots" content="{word}"><img src="/a.png">')
    in_header = parsed('<img src="/a.png">', directives=[word])
    for page in (in_markup, in_header):
        assert paths(page.images) == ["a.png"]
        assert page.images[0].refusal == ("noindex" if word == "none" else word)
