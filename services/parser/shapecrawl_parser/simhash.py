"""Charikar's fingerprint of a text's shingles: like texts differ in few bits."""

from zlib import crc32

import numpy as np

_LEAST_SHINGLES = 16
# Bytes from space to space, above which a text is taken for one that does not mark its words.
_UNSPACED = 30
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)


def simhash(text: str) -> str | None:
    """Of the distinct pairs of words, or runs of three characters. None if there are too few."""
    data = text.encode().lower()
    words = data.split()
    if len(data) > _UNSPACED * len(words):
        points = np.frombuffer(text.encode("utf-32-le"), "<u4").astype(np.uint64)
        shingles = points[:-2] << np.uint64(42) | points[1:-1] << np.uint64(21) | points[2:]
    else:
        hashes = np.fromiter(map(crc32, words), np.uint64, len(words))
        shingles = hashes[:-1] << _HALF | hashes[1:]
    shingles.sort()
    shingles = np.concatenate((shingles[:1], shingles[1:][shingles[1:] != shingles[:-1]]))
    if len(shingles) < _LEAST_SHINGLES:
        return None
    for _ in range(2):
        shingles *= _MIXER
        shingles ^= shingles >> _HALF
    bits = np.unpackbits(shingles.astype("<u8", copy=False).view(np.uint8))
    # Eight counts are added at once, in the bytes of one number, 255 rows at a time so that none overflows.
    counts = np.add.reduceat(bits.view(np.uint64).reshape(-1, 8), range(0, len(shingles), 255))
    return np.packbits(counts.view(np.uint8).sum(axis=0) > len(shingles) // 2).tobytes().hex()
