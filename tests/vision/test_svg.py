import base64

import pytest

from shapecrawl_vision.base.errors import ImageError
from shapecrawl_vision.extraction import extract
from shapecrawl_vision.files.decoding import decode
from shapecrawl_vision.files.header import SIGNATURE_BYTES, looks_like_image, probe
from tests.vision.drawings import ARROW, SIZE, drawn, overlap, saved, svg

POLYGON = f'<polygon points="{" ".join(f"{x},{y}" for x, y in ARROW)}"/>'
PLAIN = svg(POLYGON).decode()


def embedded(data, kind="png"):
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"


def image(link, attribute="href"):
    return f'<image width="400" height="320" {attribute}="{link}"/>'


@pytest.mark.parametrize(
    "data",
    [
        PLAIN.encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        f'\n<?xml version="1.0" encoding="ISO-8859-1"?><!-- {"licensé " * 99} -->{PLAIN}'.encode("latin-1"),
        PLAIN.replace('xmlns="http://www.w3.org/2000/svg"', "").encode(),
        b'<!DOCTYPE svg [<!ENTITY ink "red">]>' + svg(f'<g fill="&ink;">{POLYGON}</g>'),
        svg(f'<defs><g id="a">{POLYGON}</g></defs><use xlink:href="#a"/>'),
        svg(POLYGON, 'width="100%" height="100%" viewBox="0,0,400,320"'),
        svg(f'<g transform="scale(.1)">{POLYGON}</g>', 'width="300pt" viewBox="0 0 40 32"'),
        svg(image(embedded(saved(drawn(), "JPEG"), "jpeg"), "xlink:href")),
    ],
    ids=["bom", "utf-16", "comment", "bare", "entity", "use", "percent", "points", "raster"],
)
def test_ways_of_saving_give_the_same_outline(data):
    assert looks_like_image(data[:SIGNATURE_BYTES])
    assert probe(data) == ("svg", *SIZE)
    assert overlap(extract(data).shapes[0].polygon, ARROW) > 0.93


@pytest.mark.parametrize("start", ["<!doctype html>", "<!-- a --><p>", '<?xml version="1.0"?><feed>'])
def test_a_document_that_holds_an_svg_is_not_one(start):
    assert not looks_like_image((start + PLAIN).encode())


def test_no_link_reaches_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    file = tmp_path / "arrow.png"
    for path in (file, tmp_path / "#arrow.png"):
        path.write_bytes(saved(drawn()))
    nested = svg(image(file))
    bodies = [image(link) for link in (file, file.name, file.as_uri(), "#arrow.png")]
    bodies += [image(embedded(nested, kind)) for kind in ("svg+xml", "png")]
    bodies += [
        image(file, "xlink:href"),
        f'<filter id="f"><feImage href="{file}"/></filter><rect width="400" height="320" filter="url(#f)"/>',
    ]
    for body in bodies:
        assert decode(svg(body)).rgb.min() == 255, body


def test_an_entity_reaches_no_file(tmp_path):
    (part := tmp_path / "part.xml").write_text(POLYGON)
    with pytest.raises(ImageError, match="SVG file is damaged"):
        decode(f'<!DOCTYPE svg [<!ENTITY part SYSTEM "{part.as_uri()}">]>'.encode() + svg("&part;"))


USES = "".join(f'<g id="{level + 1}">' + f'<use href="#{level}"/>' * 10 + "</g>" for level in range(9))
ENTITIES = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(9))


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (svg(f'<g id="0">{POLYGON}</g>{USES}'), "200,000 elements"),
        (svg("<g>" * 300 + "</g>" * 300), "nests deeper"),
        (f'<!DOCTYPE svg [<!ENTITY e0 "laugh">{ENTITIES}]>'.encode() + svg("<text>&e9;</text>"), "damaged"),
        (svg(POLYGON)[:-9], "damaged"),
    ],
    ids=["uses", "depth", "entities", "cut"],
)
def test_bombs_and_damage_are_refused(data, words):
    with pytest.raises(ImageError, match=words):
        decode(data)


def test_a_vector_of_any_declared_size_is_drawn():
    assert decode(svg("", 'width="40000" height="20000"')).info == ("svg", 4096, 2048)


def test_probing_draws_nothing():
    assert probe(svg(USES)) == ("svg", *SIZE)
