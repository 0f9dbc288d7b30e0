"""A photograph that is asked with is outlined as a stored one is, and a broken model costs only outlines."""

import hashlib
import json

from tests.cli.conftest import Shell
from tests.support.deployment import Deployment
from tests.support.serving import answer, serving


def test_an_example_gets_the_outline_that_it_would_be_stored_with(models, test_data, tmp_path):
    photo = min((test_data / "ecssd/images").iterdir())
    stored = photo.read_bytes()
    # The same pixels, in a file that the store does not know.
    (tmp_path / "copy.jpg").write_bytes(unknown := stored + b"\0")
    with Deployment(tmp_path, models) as deployment:
        deployment.run("add", photo)
        for found in deployment.lines("search", "--image", photo, "--image", tmp_path / "copy.jpg", "--json"):
            assert found["results"][0]["score"] > 0.99 and not found["notices"]
        with serving(deployment) as api:
            shapes = answer(api.get(f"search/examples/{hashlib.sha256(stored).hexdigest()}"))["shapes"]
            for body in (stored, unknown):
                assert answer(api.post("search/examples", content=body))["shapes"] == shapes


def test_a_subject_model_that_does_not_load_costs_only_the_outlines(models, test_data, tmp_path):
    photo, other = sorted((test_data / "ecssd/images").iterdir())[:2]
    (broken := tmp_path / "broken").mkdir()
    (broken / "config.json").write_text("{}")
    (broken / "model.safetensors").write_bytes(b"no weights")
    shell = Shell(tmp_path)
    shell.env |= models | {"SHAPECRAWL_SUBJECT_MODEL": str(broken)}
    assert str(broken) in shell("add", photo, status=1).stderr
    by_meaning = shell.documents("search", "--image", photo, "--by", "meaning", "--json")[0]
    assert by_meaning["results"] and not by_meaning["notices"]
    by_shape = json.loads(shell("search", "--image", other, "--json", status=1).stdout)
    assert "only a quick outline" in by_shape["notices"][0] and str(broken) in by_shape["notices"][0]
    # Quick outlines need no such model, so one that cannot be had is not missed.
    shell("add", other, "--outlines", "fast", env={"SHAPECRAWL_SUBJECT_MODEL": str(tmp_path / "absent")})
