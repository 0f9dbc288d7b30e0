"""Unit vectors in one memory-mapped faiss inverted file, which never changes once written."""

import math
from pathlib import Path
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]

SCANNED_WHOLE_BELOW = 20_000
_TRAINING_VECTORS_A_CELL = 40
_TRIAL_QUERIES = 48
_TRIAL_NEIGHBOURS = 200
_TRIAL_RECALL = 0.99


def write_vectors(path: Path, vectors: Vectors, *, clustered: bool) -> None:
    count, dimensions = vectors.shape
    cells = math.isqrt(count) if clustered and count >= SCANNED_WHOLE_BELOW else 1
    centres = faiss.IndexFlatIP(dimensions)
    index = faiss.IndexIVFFlat(centres, dimensions, cells, faiss.METRIC_INNER_PRODUCT)
    index.cp.max_points_per_centroid = _TRAINING_VECTORS_A_CELL
    index.cp.min_points_per_centroid = 1
    index.train(vectors)
    index.add(vectors)
    if cells > 1:
        index.nprobe = _cells_to_probe(index, vectors)
    faiss.write_index(index, str(path))


def _cells_to_probe(index: Any, vectors: Vectors) -> int:
    """Found by trial, as it depends on how the vectors of this space and this collection bunch."""
    queries = vectors[:: max(1, len(vectors) // _TRIAL_QUERIES)]
    exact, _ = faiss.knn(queries, vectors, _TRIAL_NEIGHBOURS, faiss.METRIC_INNER_PRODUCT)
    probes = 16
    while probes < index.nlist:
        found, _ = index.search(queries, _TRIAL_NEIGHBOURS, params=_probing(probes))
        # By score, since copies tie.
        if np.mean(found >= exact[:, -1:] - 1e-6) >= _TRIAL_RECALL:
            return probes
        probes += probes // 2
    return int(index.nlist)


def _probing(cells: int) -> Any:
    options = faiss.SearchParametersIVF()
    options.nprobe = cells
    return options


class VectorFile:
    def __init__(self, path: Path) -> None:
        self._index: Any = faiss.read_index(str(path), faiss.IO_FLAG_MMAP_IFC)

    def __len__(self) -> int:
        return int(self._index.ntotal)

    def vectors(self) -> Vectors:
        vectors: Vectors = self._index.reconstruct_n(0, len(self))
        return vectors

    def nearest(
        self, query: Vectors, count: int, allowed: NDArray[np.bool_] | None = None
    ) -> tuple[Vectors, NDArray[np.int64]]:
        """Scores and rows, the best first. Fewer than `count` means that there are no more."""
        options = _probing(self._index.nprobe)
        if allowed is not None:
            bits = np.packbits(allowed, bitorder="little")
            selector = faiss.IDSelectorBitmap(len(bits), faiss.swig_ptr(bits))
            # The allowed rows may all lie far from the query.
            options.nprobe, options.sel = self._index.nlist, selector
        while True:
            scores, rows = self._index.search(query[None], count, params=options)
            if rows[0, -1] >= 0 or options.nprobe >= self._index.nlist:
                return scores[rows >= 0], rows[rows >= 0]
            options.nprobe *= 4
