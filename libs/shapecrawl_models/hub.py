"""Finding a model's files, in a folder or on the Hugging Face hub.

Only settings, a tokenizer and safetensors weights are downloaded: no code and no pickle. A model that is
in the hub's cache is used as it is, with no request, so it never changes under the vectors that it made.
"""

import importlib.util
import io
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from shapecrawl_models.conversion import OnProgress, converted
from shapecrawl_models.devices import gpu
from shapecrawl_models.errors import ModelError
from shapecrawl_models.layout import check_two_towers
from shapecrawl_runtime.settings import Settings

__all__ = ["ModelError", "OnProgress", "fetch", "prepare"]

_LIBRARIES = ("torch", "transformers", "onnx", "onnxruntime")
_NEEDED = [
    "config.json",
    "preprocessor_config.json",
    "processor_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "model.safetensors",
    "model.safetensors.index.json",
    "model-*-of-*.safetensors",
]
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_OR_OFF = "or set SHAPECRAWL_MODELS=off to do without models"


def prepare(settings: Settings, names: Iterable[str], on_progress: OnProgress | None = None) -> None:
    """Download and convert these models now, so that the first image or query need not wait for it."""
    for name in names:
        folder = fetch(name, on_progress)
        if name == settings.embedding_model:
            check_two_towers(name, folder)
            if gpu() is None:
                converted(name, folder, on_progress)


def fetch(name: str, on_progress: OnProgress | None = None) -> Path:
    """The model's folder, downloaded if need be. Raises `ModelError`."""
    missing = [library for library in _LIBRARIES if importlib.util.find_spec(library) is None]
    if missing:
        raise ModelError(
            f"Models need the extra `models`, and {missing[0]} is not installed. "
            f"Run `pip install {' '.join(_LIBRARIES)}`, {_OR_OFF}."
        )
    folder = Path(name).expanduser()
    if not folder.is_dir():
        if not _HUB_NAME.fullmatch(name):
            raise ModelError(
                f"The model {name} is neither a folder nor a name on the hub, such as OWNER/MODEL."
            )
        folder = _cached(name) or _download(name, on_progress)
    if not _has_weights(folder):
        raise _no_safetensors(name)
    if not (folder / "config.json").is_file():
        raise ModelError(f"The model {name} has no config.json. Name a folder that `save_pretrained` wrote.")
    return folder


def _has_weights(folder: Path) -> bool:
    return (folder / "model.safetensors").is_file() or (folder / "model.safetensors.index.json").is_file()


def _no_safetensors(name: str) -> ModelError:
    return ModelError(
        f"The model {name} has no model.safetensors, and weights in other formats can run code when they are "
        "loaded. Choose a model that has one, or write one with transformers' `save_pretrained`."
    )


def _cached(name: str) -> Path | None:
    from huggingface_hub import snapshot_download

    try:
        folder = Path(snapshot_download(name, allow_patterns=_NEEDED, local_files_only=True))
    except (OSError, ValueError):  # It is not there, or a download was cut short.
        return None
    return folder if _has_weights(folder) else None


def _download(name: str, on_progress: OnProgress | None) -> Path:
    from huggingface_hub import hf_hub_download, snapshot_download
    from huggingface_hub.errors import RepositoryNotFoundError

    report = on_progress or (lambda what, done, total: None)
    what = f"Downloading {name}"
    try:
        files = snapshot_download(name, allow_patterns=_NEEDED, dry_run=True, tqdm_class=_bar(lambda _: None))
        if not any(file.filename.endswith(".safetensors") for file in files):
            raise _no_safetensors(name)
        total = sum(file.file_size or 0 for file in files if file.will_download)
        done = 0
        report(what, done, total)
        # One at a time, since threads would hold up Ctrl-C. The file that `_has_weights` looks for is last.
        for file in sorted(files, key=lambda file: file.filename.startswith("model.safetensors")):
            bar = _bar(lambda count, before=done: report(what, min(before + count, total), total))
            path = hf_hub_download(name, file.filename, tqdm_class=bar)
            done += (file.file_size or 0) if file.will_download else 0
        report(what, total, total)
    except ModelError:
        raise
    except Exception as error:  # The hub's client passes on those of its HTTP library and of the disk.
        if isinstance(error, RepositoryNotFoundError) or isinstance(error.__cause__, RepositoryNotFoundError):
            remedy = "Check its name, and set HF_TOKEN if it is private or gated"
        else:
            remedy = (
                "Check the network and that HF_HOME can be written, or name a folder that holds the model"
            )
        cause = str(error.__cause__ or error).strip().partition("\n")[0] or type(error).__name__
        raise ModelError(f"The model {name} cannot be downloaded ({cause}). {remedy}, {_OR_OFF}.") from error
    return Path(path).parent


def _bar(on_count: Any) -> Any:
    """A class of progress bars that draw nothing, which is how the hub's client reports."""
    from tqdm import tqdm

    class Bar(tqdm):  # type: ignore[misc]
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **options | {"file": io.StringIO(), "disable": False})

        def display(self, *_: Any, **__: Any) -> None:
            on_count(int(self.n))

    return Bar
