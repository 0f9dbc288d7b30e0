import random

from shapecrawl_parser.html import dom, text
from tests.parser.reading import parsed

PAGE = """<h1>Bi<b>rd</b>s</h1>
<table><tr><td>one</td><TD><i>two</i><td>three<td><a href="/a"><b>A</b></a></table>
<p>four<br>five<p>six<p><span hidden><span>unseen</span>too</span>seven<div>eight<div>nine</div></div>
<figure><img src="/a.png"><figcaption><p>A <em>grey</em> heron</p></figcaption></figure>"""


def test_a_page_of_very_many_tags_keeps_its_content_in_fewer_elements(monkeypatch):
    def elements():
        return len(list(dom.parse_html(PAGE.encode(), "http://site.test/", "")[0].iter()))

    whole, count = parsed(PAGE), elements()
    monkeypatch.setattr(dom, "_MANY_TAGS", 10)
    thinned = parsed(PAGE)
    assert elements() <= count - 10
    assert (thinned.text, thinned.links, thinned.images) == (whole.text, whole.links, whole.images)


def test_text_is_spaced_alike_wherever_its_blocks_end(monkeypatch):
    monkeypatch.setattr(text, "_BLOCK_LENGTH", 3)
    chance = random.Random(1)
    for _ in range(300):
        parts = ["".join(chance.choices("ab \n\xa0\u3000猫", k=chance.randrange(9))) for _ in range(4)]
        page = parsed("{}<a href=a>{}</a><a href=b>{}</a>{}".format(*parts))
        assert page.text == " ".join("".join(parts).split())
        assert [link.text for link in page.links] == [" ".join(part.split()) for part in parts[1:3]]
