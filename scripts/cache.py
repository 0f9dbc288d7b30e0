"""Downloads, kept outside the checkout and shared by all checkouts of one user."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

DOWNLOAD_SECONDS = 900


class Unavailable(Exception):
    """Something cannot be had on this machine. The message says what is missing."""


def cache_root() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "shapecrawl"


def cached(name: str, fill: Callable[[Path], None]) -> Path:
    """The cache's folder `name`. Unless it is complete, `fill` is first handed its path to create it."""
    root = cache_root()
    root.mkdir(parents=True, exist_ok=True)
    # A marker and not a rename, because a conda environment cannot be moved.
    folder, complete = root / name, root / f"{name}.complete"
    with FileLock(root / f"{name}.lock"):
        if not (complete.exists() and folder.is_dir()):
            print(f"Downloading {name} into {root}", file=sys.stderr, flush=True)
            complete.unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)
            fill(folder)
            complete.touch()
    return folder


def find_program(*names: str, purpose: str) -> str:
    for name in names:
        path = shutil.which(name)
        if path:
            return path
    raise Unavailable(f"{purpose} needs {' or '.join(names)} on the PATH")


def run_program(*command: str | Path, cwd: Path | None = None) -> None:
    program = Path(command[0]).name
    try:
        done = subprocess.run(
            command,
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            timeout=DOWNLOAD_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise Unavailable(f"{program} did not finish in {DOWNLOAD_SECONDS} s") from None
    if done.returncode:
        raise Unavailable(f"{program} failed with status {done.returncode}:\n{done.stdout[-2000:]}")


def conda_program(package: str, version: str, program: str) -> Path:
    """A program from conda-forge, in an environment of its own."""

    def install(folder: Path) -> None:
        conda = find_program("micromamba", "mamba", "conda", purpose=f"Installing {package}")
        channel = ("--override-channels", "--channel", "conda-forge")
        run_program(conda, "create", "--yes", "--quiet", "--prefix", folder, *channel, f"{package}={version}")

    return cached(f"{package}-{version}", install) / "bin" / program
