"""Pictures and phrases as unit vectors in one space, by SigLIP or CLIP.

On a GPU the model runs in torch. On a CPU a copy of it runs in ONNX Runtime, and torch is not imported.
Each tower is loaded when it is first used. An embedder may be shared by threads.
"""

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from shapecrawl_models.conversion import converted
from shapecrawl_models.devices import gpu
from shapecrawl_models.errors import ModelError
from shapecrawl_models.hub import fetch
from shapecrawl_models.layout import Facts, check_two_towers, read_json
from shapecrawl_models.onnx_towers import OnnxTower
from shapecrawl_schemas.jobs import Embedding
from shapecrawl_vision.files.decoding import Picture, decode
from shapecrawl_vision.files.header import ImageInfo
from shapecrawl_vision.segmentation.grabcut import is_photographic

T = TypeVar("T")
Vectors = NDArray[np.float32]

# Decoding shrinks by a whole factor, which leaves at least half of this.
_LONGEST_SIDE = 768
# A panorama that was squeezed further would no longer look like what it shows.
_MOST_STRETCH = 2
# Far more than fills any model's tokens.
_MOST_CHARACTERS = 4000


class _Tower(Protocol):
    batch: int

    def __call__(self, inputs: NDArray[Any]) -> Any: ...


class Embedder:
    """`scale` times a cosine, plus `bias`, is the model's own logit that a phrase fits a picture."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._folder = fetch(name)
        check_two_towers(name, self._folder)
        self._lock = threading.Lock()
        self._towers: dict[str, _Tower] = {}
        self._copy = None if gpu() else converted(name, self._folder)
        with self._loading():
            if self._copy:
                self._facts = Facts(**read_json(name, self._copy / "facts.json"))
            else:
                from shapecrawl_models import torch_towers

                self._model = torch_towers.load(self._folder)
                self._facts = torch_towers.facts_of(self._model)
        self.dimensions = self._facts.dimensions
        self.scale = self._facts.scale
        self.bias = self._facts.bias

    def load_images(self) -> None:
        """Load all that pictures need, and try it, so that a model's fault shows before any is read."""
        with self._loading():
            self.embed_images([Picture(ImageInfo("png", 1, 1), np.zeros((1, 1, 3), np.uint8), None)])

    def embed_images(self, pictures: Sequence[Picture]) -> Vectors:
        return self._embed("image", pictures, self.pixels)

    def embed_texts(self, texts: Sequence[str]) -> Vectors:
        """Words past the model's limit, which is 64 tokens for SigLIP, do not count."""
        return self._embed("text", texts, self.tokens)

    def pixels(self, picture: Picture) -> NDArray[Any]:
        """The image tower's input: the whole picture in a square.

        A photograph is stretched, as those were that taught the model. A drawing keeps its proportions
        on white, since it is compared with sketches.
        """
        height, width = picture.rgb.shape[:2]
        stretch = _MOST_STRETCH if picture.alpha is None and is_photographic(picture.rgb) else 1
        least = max(height, width) // stretch
        paper = Image.new("RGB", (max(width, least), max(height, least)), "white")
        paper.paste(Image.fromarray(picture.rgb), ((paper.width - width) // 2, (paper.height - height) // 2))
        small = paper.resize((self._facts.side, self._facts.side), Image.Resampling.BICUBIC)
        mean, deviation = self._levels
        return np.transpose((np.asarray(small, np.float32) / 255 - mean) / deviation, (2, 0, 1))

    def tokens(self, text: str) -> NDArray[Any]:
        """The text tower's input. All these models were taught in lower case."""
        # Bytes of a command line that are not UTF-8 arrive as surrogates, which the tokenizer refuses.
        text = text[:_MOST_CHARACTERS].lower().encode(errors="replace").decode()
        return np.array(self._tokenizer.encode(text).ids, np.int64)

    def _embed(
        self, side: Literal["image", "text"], items: Sequence[T], as_input: Callable[[T], NDArray[Any]]
    ) -> Vectors:
        vectors = np.empty((len(items), self.dimensions), np.float32)
        if not items:
            return vectors
        tower = self._tower(side)
        for start in range(0, len(items), tower.batch):
            batch = slice(start, start + tower.batch)
            vectors[batch] = tower(np.ascontiguousarray([as_input(item) for item in items[batch]]))
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        if not (np.isfinite(lengths) & (lengths > 0)).all():
            raise ModelError(
                f"The model {self.name} gives vectors that are zero or not finite. Get it again."
            )
        vectors /= lengths
        return vectors

    def _tower(self, side: Literal["image", "text"]) -> _Tower:
        with self._lock, self._loading():
            if side not in self._towers:
                if self._copy:
                    self._towers[side] = OnnxTower(self._copy / f"{side}.onnx")
                else:
                    from shapecrawl_models.torch_towers import TorchTower

                    self._towers[side] = TorchTower(self._model, side, gpu() or "cpu")
            return self._towers[side]

    @functools.cached_property
    def _levels(self) -> tuple[Vectors, Vectors]:
        path = self._folder / "preprocessor_config.json"
        both = self._folder / "processor_config.json"
        with self._loading():
            # Since version 5, transformers saves the one inside the other.
            if both.exists() and not path.exists():
                config = read_json(self.name, both)["image_processor"]
            else:
                config = read_json(self.name, path)
            return np.array(config["image_mean"], np.float32), np.array(config["image_std"], np.float32)

    @functools.cached_property
    def _tokenizer(self) -> Any:
        from tokenizers import Tokenizer

        with self._loading():
            pad = read_json(self.name, self._folder / "tokenizer_config.json")["pad_token"]
            pad = pad["content"] if isinstance(pad, dict) else pad
            tokenizer = Tokenizer.from_str((self._folder / "tokenizer.json").read_text("utf-8"))
            tokenizer.enable_truncation(self._facts.tokens)
            # SigLIP reads its answer at the last place, so the length must be the one it was taught with.
            tokenizer.enable_padding(
                length=self._facts.tokens, pad_id=tokenizer.token_to_id(pad), pad_token=pad
            )
        return tokenizer

    @contextlib.contextmanager
    def _loading(self) -> Iterator[None]:
        try:
            yield
        except ModelError:
            raise
        except Exception as error:  # These libraries share no narrower class.
            folders = f"{self._folder} and {self._copy}" if self._copy else self._folder
            raise ModelError(
                f"The model {self.name} cannot be loaded ({type(error).__name__}: {error}). "
                f"Check that the files in {folders} are whole, or get the model again."
            ) from error


@functools.cache
def load_embedder(name: str) -> Embedder:
    """Downloads and converts the model if need be. Raises `ModelError`, as the embedder's methods may."""
    return Embedder(name)


def picture_for_model(data: bytes) -> Picture:
    """Raises `ImageError`."""
    return decode(data, _LONGEST_SIDE)


def to_embedding(name: str, vector: NDArray[Any]) -> Embedding:
    return Embedding(model=name, vector=vector.astype("<f2").tobytes())


def vector_of(embedding: Embedding) -> Vectors:
    return np.frombuffer(embedding.vector, "<f2").astype(np.float32)
