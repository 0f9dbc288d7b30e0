"""Adding through a running server: an upload, and a list that the command hands to it."""

import hashlib

from shapecrawl_schemas.topics import MAX_BODY_BYTES
from tests.support.deployment import Deployment, eventually
from tests.support.pictures import blob_png
from tests.support.serving import answer, serving
from tests.support.web import Web


def test_an_image_and_a_list_are_added_and_found_by_their_captions(tmp_path):
    png, tokens = blob_png(1), {"SHAPECRAWL_TOKEN": "w" * 32, "SHAPECRAWL_READ_TOKEN": "r" * 32}
    sha256 = hashlib.sha256(png).hexdigest()
    with Deployment(tmp_path) as deployment, serving(deployment, **tokens) as api, Web() as web:

        def found(words):
            return [one["sha256"] for one in answer(api.get("search", params={"text": words}))["results"]]

        assert api.post("images", content=png).status_code == 401
        assert (
            api.post("images", content=png, headers={"Authorization": "Bearer " + "r" * 32}).status_code
            == 403
        )
        api.headers["Authorization"] = "Bearer " + "w" * 32
        named = {"name": "owl.png", "caption": "barn owl"}
        assert answer(api.post("images", content=png, params=named), 201) == {"sha256": sha256}
        assert eventually(lambda: found("barn")) == [sha256]
        for body in (b"", b"<html>", blob_png(2)[:60]):
            assert "cannot be read" in answer(api.post("images", content=body), 422)["detail"]
        assert "too large" in answer(api.post("images", content=bytes(MAX_BODY_BYTES + 1)), 413)["detail"]
        assert api.delete(f"images/{sha256}").status_code == 204
        assert "--undo" in answer(api.post("images", content=png), 409)["detail"]

        site = web.site({"/a.png": blob_png(3)})
        for requests in (16, 1):
            assert api.post(f"hosts/{site.host}/parallel", json={"requests": requests}).status_code == 204
            assert [one["at_once"] for one in answer(api.get("hosts"))["hosts"]] == [requests]
        assert api.post(f"hosts/{site.host}/parallel", json={"requests": 65}).status_code == 422
        (tmp_path / "list.csv").write_text(f"url,caption\n{site.url('/a.png')},heron\n")
        importing = deployment.launch("import", str(tmp_path / "list.csv"), "--delay", "0")
        assert importing.wait(90) == 0
        assert "1 row: 1 stored" in (deployment.folder / "import.log").read_text()
        assert eventually(lambda: found("heron")) == [hashlib.sha256(blob_png(3)).hexdigest()]
