"""The rules behind `make check`."""

import shutil
import tomllib
from pathlib import Path

import pytest

from scripts.folder_sizes import crowded

pytest_plugins = ["pytester"]

ROOT = Path(__file__).parents[1]
SAMPLES = """
import pytest
from tests.support.deployment import Deployment
from tests.support.servers import needing

def download():
    with needing():
        pass

@pytest.fixture
def model():
    download()

def test_plain(): pass
def test_fixture(cluster_env): pass
def test_helper_of_a_fixture(model): pass
def test_command(tmp_path): Deployment(tmp_path)

@pytest.mark.parametrize("name", ["tmp_path", "mongo"])
def test_parameter(request, name): request.getfixturevalue(name)

def test_hidden(request): request.getfixturevalue("kafka")
"""


def test_the_quick_tier_follows_from_what_tests_ask_for_and_refuses_a_server(pytester, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("SHAPECRAWL_TEST_KAFKA", "127.0.0.1:1")
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    shutil.copytree(ROOT / "tests/support", pytester.path / "tests/support")
    shutil.copy(ROOT / "tests/conftest.py", pytester.path / "tests")
    (pytester.path / "tests/test_samples.py").write_text(SAMPLES)
    done = pytester.runpytest_subprocess("--quick", "--import-mode=importlib", "tests")
    done.assert_outcomes(passed=2, failed=1, deselected=4)
    done.stdout.fnmatch_lines(["*_ test_hidden _*", "A quick test asked for something from outside*"])


@pytest.mark.parametrize(("files", "expected"), [(20, {}), (21, {Path("libs/shapecrawl_web/new"): 21})])
def test_a_crowded_folder_is_found_unless_it_holds_the_commands(tmp_path, files, expected):
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    for folder in ("libs/shapecrawl_web/new", "cli/shapecrawl/commands"):
        (tmp_path / folder).mkdir(parents=True)
        for number in range(files):
            (tmp_path / folder / f"module{number}.py").touch()
    assert crowded(tmp_path) == expected


def test_every_package_has_a_place_and_exhaustive_layers_of_its_own():
    tools = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]
    packages = {Path(path).name for path in tools["hatch"]["build"]["targets"]["wheel"]["packages"]}
    contracts = tools["importlinter"]["contracts"]
    placed = {name for layer in contracts[0]["layers"] for name in layer.split(" | ")}
    layered = {
        name for contract in contracts if contract.get("exhaustive") for name in contract["containers"]
    }
    assert packages == placed == set(tools["importlinter"]["root_packages"])
    assert packages <= layered
