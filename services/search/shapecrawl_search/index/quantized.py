"""Long vectors, such as embeddings, at one byte a number.

- A vector is rounded on a scale of its own, so its score does not depend on the other vectors.
- A small file is scanned whole. A large one also has clusters and product-quantized codes of one bit a
  number, which only choose the rows that are then scored.
- Files are written and merged in blocks, so memory does not have to hold them as floats.
"""

import hashlib
import math
import threading
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import faiss
import numpy as np
import scipy  # It loads its parts at their first use, which spares a search half a second.
from numpy.typing import NDArray

from shapecrawl_search.index import ann
from shapecrawl_search.index.ann import Mask, Rows, Vectors
from shapecrawl_search.index.mapped_files import mapped, zero_rows

Codes = NDArray[np.int8]

_WRITTEN_AT_ONCE = 4096
_SCORED_AT_ONCE = 128  # As floats, they stay in the processor's cache.
_NUMBERS_A_CODE, _CODE_BITS = 4, 4
_CODEBOOK_SAMPLE = 4096
_CODES_SCANNED = 450_000
_LEAST_SHARE_SCANNED = 0.1
_RESCORED_A_RESULT, _LEAST_RESCORED = 10, 1500


class QuantizedFile:
    def __init__(self, stem: Path) -> None:
        self._paths = {part: _path(stem, part) for part in ("codes", "scales")}
        if _path(stem, "cells").exists():
            self._paths |= {part: _path(stem, part) for part in ("cells", "short", "centres", "codebook")}
        self._arrays = {part: mapped(path) for part, path in self._paths.items()}
        self._codes, self._scales = self._arrays["codes"], self._arrays["scales"]
        self._coarse: Any = None
        self._assembling = threading.Lock()

    @classmethod
    def write(cls, stem: Path, vectors: Vectors) -> None:
        spread = _spread(vectors)
        scales = np.abs(spread).max(axis=1) / 127
        np.save(_path(stem, "scales"), scales)
        np.save(_path(stem, "codes"), np.rint(spread / np.maximum(scales, 1e-30)[:, None]).astype(np.int8))

    @classmethod
    def merge(cls, stem: Path, parts: Sequence[tuple[Self, Mask]]) -> None:
        scales = np.concatenate([file._scales[kept] for file, kept in parts])
        np.save(_path(stem, "scales"), scales)
        shape = (len(scales), parts[0][0]._codes.shape[1])
        _save_blocks(_path(stem, "codes"), shape, (codes for codes, _ in cls._blocks(parts)))
        if len(scales) >= ann.SCANNED_WHOLE_BELOW:
            cls._cluster(stem, parts, len(scales))

    @classmethod
    def _blocks(cls, parts: Sequence[tuple[Self, Mask]]) -> Iterator[tuple[Codes, Vectors]]:
        for file, kept in parts:
            for rows in _batches(np.flatnonzero(kept), _WRITTEN_AT_ONCE):
                yield file._codes[rows], file._scales[rows, None]

    @classmethod
    def _cluster(cls, stem: Path, parts: Sequence[tuple[Self, Mask]], count: int) -> None:
        cell_count, random = math.isqrt(count), np.random.default_rng(0)
        share = ann.TRAINING_VECTORS_A_CELL * cell_count / count
        sampled = [(file, kept & (random.random(len(kept)) < share)) for file, kept in parts]
        sample = np.concatenate([codes * scales for codes, scales in cls._blocks(sampled)])
        centres = ann.cluster_centres(sample, cell_count, spherical=False)
        sample = sample[random.permutation(len(sample))[:_CODEBOOK_SAMPLE]]
        length = centres.shape[1]
        quantizer = faiss.ProductQuantizer(length, length // _NUMBERS_A_CODE, _CODE_BITS)
        quantizer.cp.min_points_per_centroid, quantizer.cp.niter = 1, 10
        quantizer.train(sample - centres[_cells_of(sample, centres)])
        cells, short = np.empty(count, np.int32), np.empty((count, quantizer.code_size), np.uint8)
        done = 0
        for codes, scales in cls._blocks(parts):
            vectors, rows = codes * scales, slice(done, done + len(codes))
            cells[rows] = _cells_of(vectors, centres)
            short[rows] = quantizer.compute_codes(vectors - centres[cells[rows]])
            done += len(codes)
        codebook = faiss.vector_to_array(quantizer.centroids)
        for part, array in {"centres": centres, "codebook": codebook, "short": short, "cells": cells}.items():
            np.save(_path(stem, part), array)

    def __len__(self) -> int:
        return len(self._codes)

    @property
    def paths(self) -> list[Path]:
        return list(self._paths.values())

    def erase(self, rows: Rows) -> None:
        for part in self._paths.keys() - {"centres", "codebook"}:
            zero_rows(self._paths[part], self._arrays[part], rows)

    def nearest(self, query: Vectors, count: int, allowed: Mask | None = None) -> tuple[Vectors, Rows]:
        """Scores and rows, the best first. Fewer than `count` means that there are no more."""
        query = _spread(query[None])[0]
        if allowed is not None:
            rows = np.flatnonzero(allowed)
        elif "cells" in self._arrays:
            rows = self._candidates(query, max(_RESCORED_A_RESULT * count, _LEAST_RESCORED))
        else:
            rows = np.arange(len(self))
        scores = self._scales[rows]
        for start in range(0, len(rows), _SCORED_AT_ONCE):
            block = slice(start, start + _SCORED_AT_ONCE)
            scores[block] *= self._codes[rows[block]].astype(np.float32) @ query
        best = np.argpartition(-scores, count)[:count] if count < len(rows) else np.arange(len(rows))
        best = best[np.argsort(-scores[best], kind="stable")]
        return scores[best], rows[best]

    def _candidates(self, query: Vectors, count: int) -> Rows:
        if count >= len(self):
            return np.arange(len(self))
        with self._assembling:
            if self._coarse is None:
                self._coarse = self._assembled()
        # No trial with stored vectors could set this: words lie far from all pictures, and need more cells.
        share = max(max(_CODES_SCANNED, 4 * count) / len(self), _LEAST_SHARE_SCANNED)
        cells = math.ceil(min(share, 1) * self._coarse.nlist)
        while True:
            rows: Rows = self._coarse.search(query[None], count, params=ann.probing(cells))[1][0]
            if rows[-1] >= 0 or cells >= self._coarse.nlist:
                return rows[rows >= 0]
            cells *= 4

    def _assembled(self) -> Any:
        """faiss interleaves the codes for speed. On disk they lie row by row, so that one can be erased."""
        centres, cells, short = (self._arrays[part] for part in ("centres", "cells", "short"))
        cell_count, length = centres.shape
        nearest_cell = faiss.IndexFlatIP(length)
        nearest_cell.add(centres)
        plain: Any = faiss.IndexIVFPQ(
            nearest_cell,
            length,
            cell_count,
            length // _NUMBERS_A_CODE,
            _CODE_BITS,
            faiss.METRIC_INNER_PRODUCT,
        )
        faiss.copy_array_to_vector(self._arrays["codebook"], plain.pq.centroids)
        plain.is_trained, plain.ntotal = True, len(self)
        ends = np.cumsum(np.bincount(cells, minlength=cell_count))
        for cell, rows in enumerate(np.split(np.argsort(cells, kind="stable"), ends[:-1])):
            codes = short[rows]
            plain.invlists.add_entries(cell, len(rows), faiss.swig_ptr(rows), faiss.swig_ptr(codes))
        packed: Any = faiss.IndexIVFPQFastScan(plain)
        # It borrows the centres from `plain`, whose own copy of the codes can go.
        packed.orig_invlists = None
        packed.referenced_objects = [nearest_cell]
        return packed


def _spread(vectors: Vectors) -> Vectors:
    """A fixed rotation. Embeddings have a few huge numbers, which would leave no precision for the rest."""
    length = vectors.shape[1]
    signs = np.frombuffer(hashlib.shake_128().digest(length), np.int8) < 0
    whole_bytes = length + -length % (8 // _CODE_BITS * _NUMBERS_A_CODE)
    spread: Vectors = scipy.fft.dct(np.where(signs, -vectors, vectors), n=whole_bytes, norm="ortho")
    return spread


def _cells_of(vectors: Vectors, centres: Vectors) -> Rows:
    likeness = vectors @ centres.T
    likeness -= (centres**2).sum(axis=1) / 2
    cells: Rows = likeness.argmax(axis=1)
    return cells


def _batches(rows: Rows, size: int) -> Iterator[Rows]:
    return (rows[start : start + size] for start in range(0, len(rows), size))


def _save_blocks(path: Path, shape: tuple[int, int], blocks: Iterable[Codes]) -> None:
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "|i1", "fortran_order": False, "shape": shape})
        for block in blocks:
            file.write(block.tobytes())


def _path(stem: Path, part: str) -> Path:
    return stem.with_name(f"{stem.name}.{part}.npy")
