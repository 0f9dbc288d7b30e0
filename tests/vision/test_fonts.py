from functools import partial

import pytest
import resvg_py

from shapecrawl_vision.files.decoding import decode


def ink(attributes, words="Hello"):
    text = f'<text x="5" y="60" font-size="50" {attributes}>{words}</text>'
    picture = decode(f'<svg xmlns="http://www.w3.org/2000/svg" width="200" height="80">{text}</svg>'.encode())
    return (picture.rgb < 128).mean()


@pytest.mark.parametrize("installed", [True, False], ids=["system fonts", "no fonts"])
@pytest.mark.parametrize(
    "attributes",
    [
        "",
        *(f'font-family="{name}"' for name in ("serif", "sans-serif", "monospace", "cursive", "fantasy")),
        'font-family="No Such Font"',
        'style="font: italic bold 50px Nowhere, system-ui"',
    ],
)
def test_text_is_drawn_whatever_font_it_names(attributes, installed, monkeypatch):
    monkeypatch.setattr(
        resvg_py, "svg_to_bytes", partial(resvg_py.svg_to_bytes, skip_system_fonts=not installed)
    )
    assert ink(attributes) > 0.03
    # Letters, and not one box for each.
    assert ink(attributes, "BBB") > 1.3 * ink(attributes, "iii")
