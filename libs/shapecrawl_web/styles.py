"""Which rules of a style sheet apply to a page. No I/O.

The two are read at different times, so a page is reduced to the names in it, and a selector to the names that
it needs. How the elements are nested is not compared, so a rule in doubt applies.
"""

import struct
from collections.abc import Iterable, Sequence
from zlib import crc32

from shapecrawl_schemas.styles import StyleRule

MAX_NAMES = 20_000
# Variables that are given by other variables.
_LEVELS = 4


def pack_names(names: Iterable[bytes]) -> bytes:
    hashes = sorted(map(crc32, names))[:MAX_NAMES]
    return struct.pack(f"<{len(hashes)}I", *hashes)


def applying(rules: Sequence[StyleRule], names: bytes) -> list[StyleRule]:
    """The rules with an image or a variable that the page meets. `names` is from `pack_names`."""
    present = set(struct.unpack_from(f"<{len(names) // 4}I", names))
    for _ in range(_LEVELS):
        met = [rule for rule in rules if all(crc32(name.encode()) in present for name in rule.needs)]
        used = {crc32(rule.uses.encode()) for rule in met if rule.uses}
        if used <= present:
            break
        present |= used
    return met
