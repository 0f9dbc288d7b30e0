import os
import shutil
import subprocess
import sys

import pytest

from tests.support.servers import need_program


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(pytestconfig, tmp_path_factory):
    """The working tree as a commit of its own, so that uncommitted work is tested too."""
    git, folder = need_program("git"), tmp_path_factory.mktemp("repository")
    root = pytestconfig.rootpath
    for name in run(git, "ls-files", "--cached", "--others", "--exclude-standard", cwd=root).splitlines():
        if (root / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(root / name, folder / name)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    for step in (["init", "-q"], ["add", "."], [*author, "commit", "-qm", "Test"]):
        run(git, *step, cwd=folder)
    return folder


@pytest.mark.timeout(600)
def test_the_demo_runs_from_a_wheel_and_from_a_git_url(repository, tmp_path):
    run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path / "dist", repository)
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    programs = tmp_path / "venv" / "bin"
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    for source in (next((tmp_path / "dist").glob("*.whl")), f"git+{repository.as_uri()}"):
        run(
            programs / "pip",
            "install",
            "--no-compile",
            "--constraint",
            repository / "constraints.txt",
            source,
        )
        output = run(programs / "shapecrawl", "demo", cwd=tmp_path, env=environment)
        assert any(line.split()[:1] == ["1."] and "star.png" in line for line in output.splitlines())
        run(programs / "pip", "uninstall", "--yes", "shapecrawl")
