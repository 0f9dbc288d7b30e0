"""An embedding model's ONNX copy for the CPU, made once and kept beside the hub's cache.

- A copy is written under another name and then renamed, so one that exists is whole.
- Of several processes, one converts and the others wait. What a killed one left is removed by the next.
- A copy that exists is used without writing anything, so the cache may be read-only.
- The work is done in a child process, so the caller never imports torch and keeps none of its memory.
"""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import structlog
from filelock import FileLock

from shapecrawl_models.errors import ModelError

OnProgress = Callable[[str, int, int], None]
"""Is told what is being done, the bytes so far and the bytes in all. Both are 0 where nothing is counted."""

log = structlog.get_logger()

# Raise it when `export` would write something else.
_RECIPE = 2


def converted(name: str, folder: Path, on_progress: OnProgress | None = None) -> Path | None:
    """The copy's folder. None if there is no copy and the cache cannot be written."""
    from huggingface_hub.constants import HF_ASSETS_CACHE

    target = Path(HF_ASSETS_CACHE) / "shapecrawl" / f"onnx-{_RECIPE}-{_identity(folder)}"
    if target.is_dir():
        return target
    lock = FileLock(f"{target}.lock")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=target.parent).close()
    except OSError as error:
        log.warning(
            "the model runs slower, since its ONNX copy cannot be written: set HF_ASSETS_CACHE",
            model=name,
            error=str(error),
        )
        return None
    if on_progress:
        on_progress(f"Converting {name} for the CPU", 0, 0)
    with lock:
        if not target.is_dir():
            _convert(name, folder, target)
    return target


def _identity(folder: Path) -> str:
    """A commit on the hub, which survives copying the cache, or else the state of the folder's files."""
    if folder.parent.name == "snapshots" and folder.parent.parent.name.startswith("models--"):
        return folder.name
    files = [folder / "config.json", *sorted(folder.glob("*.safetensors"))]
    state = [(str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    return hashlib.sha256(repr(state).encode()).hexdigest()[:40]


def _convert(name: str, folder: Path, target: Path) -> None:
    for left in target.parent.glob(f"{target.name}.partial-*"):
        shutil.rmtree(left, ignore_errors=True)
    # A name of its own, since the child of a killed process may still be writing.
    partial = target.with_name(f"{target.name}.partial-{os.urandom(4).hex()}")
    partial.mkdir()
    try:
        child = subprocess.run(
            [sys.executable, "-P", "-m", "shapecrawl_models.export", folder, partial],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
        if child.returncode:
            cause = child.stderr.strip().rpartition("\n")[2]
            if child.returncode < 0:
                cause = f"signal {-child.returncode} ended the process"
            raise ModelError(
                f"The model {name} cannot be converted for the CPU ({cause}). Check that its files are "
                f"whole, that there is memory for it, and that {target.parent} has room for it."
            )
        partial.rename(target)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
