"""Short unit vectors, unrounded, in one memory-mapped faiss inverted file."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import faiss
import numpy as np
from numpy.typing import NDArray

from shapecrawl_search.index.mapped_files import zero_spans

Vectors = NDArray[np.float32]
Rows = NDArray[np.int64]
Mask = NDArray[np.bool_]

SCANNED_WHOLE_BELOW = 20_000
TRAINING_VECTORS_A_CELL = 40
_LEAST_MEMBERS = 3
_ID_BYTES = 8
_TRIAL_QUERIES = 48
_TRIAL_NEIGHBOURS = 200
_TRIAL_RECALL = 0.99


def cluster_centres(sample: Vectors, cells: int, *, spherical: bool) -> Vectors:
    """Without the tiniest clusters, whose centre is a stored vector and would outlast its erasure."""
    means: Any = faiss.Kmeans(
        sample.shape[1], cells, niter=10, spherical=spherical, min_points_per_centroid=1
    )
    means.train(sample)
    members = np.bincount(means.assign(sample)[1], minlength=cells)
    centres: Vectors = means.centroids[members >= _LEAST_MEMBERS]
    return centres


def _write(stem: Path, vectors: Vectors, *, clustered: bool) -> None:
    count, dimensions = vectors.shape
    centres = faiss.IndexFlatIP(dimensions)
    if clustered:
        cells = math.isqrt(count)
        sample = vectors[np.random.default_rng(0).permutation(count)[: TRAINING_VECTORS_A_CELL * cells]]
        centres.add(cluster_centres(sample, cells, spherical=True))
    else:
        centres.add(np.zeros((1, dimensions), np.float32))
    index = faiss.IndexIVFFlat(centres, dimensions, centres.ntotal, faiss.METRIC_INNER_PRODUCT)
    index.add(vectors)
    if clustered:
        index.nprobe = _cells_to_probe(index, vectors)
    faiss.write_index(index, str(_path(stem)))


def _path(stem: Path) -> Path:
    return stem.with_name(f"{stem.name}.faiss")


def _cells_to_probe(index: Any, vectors: Vectors) -> int:
    """Found by trial, as it depends on how the vectors of this space and this collection bunch."""
    queries = vectors[:: max(1, len(vectors) // _TRIAL_QUERIES)]
    exact, _ = faiss.knn(queries, vectors, _TRIAL_NEIGHBOURS, faiss.METRIC_INNER_PRODUCT)
    probes = 16
    while probes < index.nlist:
        found, _ = index.search(queries, _TRIAL_NEIGHBOURS, params=probing(probes))
        # By score, since copies tie.
        if np.mean(found >= exact[:, -1:] - 1e-6) >= _TRIAL_RECALL:
            return probes
        probes += probes // 2
    return int(index.nlist)


def probing(cells: int) -> Any:
    options = faiss.SearchParametersIVF()
    options.nprobe = cells
    return options


class VectorFile:
    def __init__(self, stem: Path) -> None:
        self.paths = [_path(stem)]
        self._index: Any = faiss.read_index(str(_path(stem)), faiss.IO_FLAG_MMAP_IFC)

    @classmethod
    def write(cls, stem: Path, vectors: Vectors) -> None:
        """Not clustered: a large batch is about to be merged with others."""
        _write(stem, vectors, clustered=False)

    @classmethod
    def merge(cls, stem: Path, parts: Sequence[tuple[Self, Mask]]) -> None:
        vectors = np.concatenate([file._index.reconstruct_n(0, len(file))[kept] for file, kept in parts])
        _write(stem, vectors, clustered=len(vectors) >= SCANNED_WHOLE_BELOW)

    def __len__(self) -> int:
        return int(self._index.ntotal)

    def erase(self, rows: Rows) -> None:
        """The file ends with its cells, each as all its vectors and then all their row numbers."""
        cells, width = self._index.invlists, self._index.code_size
        doomed = np.zeros(len(self), bool)
        doomed[rows] = True
        starts, before_end = [], 0
        for cell in reversed(range(self._index.nlist)):
            size = cells.list_size(cell)
            before_end += size * (width + _ID_BYTES)
            if size:
                places = np.flatnonzero(doomed[faiss.rev_swig_ptr(cells.get_ids(cell), size)])
                starts += (before_end - places * width).tolist()
        zero_spans(self.paths[0], starts, width)

    def nearest(self, query: Vectors, count: int, allowed: Mask | None = None) -> tuple[Vectors, Rows]:
        """Scores and rows, the best first. Fewer than `count` means that there are no more."""
        options = probing(self._index.nprobe)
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
