"""The index folder as one stream: a line with the manifest, the files that it names, and a checksum.

A snapshot goes straight from one replica to another. None is kept, so none outlives a removal.
"""

import contextlib
import hashlib
import os
import re
import shutil
from collections.abc import Generator, Iterable
from pathlib import Path
from typing import BinaryIO

from pydantic import ValidationError

from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_search.index.manifest import BUILD_PREFIX, Manifest
from shapecrawl_search.index.writer import VECTORS, WORDS

_CHUNK_BYTES = 2**20
_MOST_MANIFEST_BYTES = 2**24
# Without it, tantivy would never delete the files that it has been given.
_BOOKKEEPING = f"{WORDS}/.managed.json"
_SEGMENT = re.compile("[0-9a-f]+")
_NAME = re.compile(rf"({WORDS}|{VECTORS}/{_SEGMENT.pattern})/\.?\w[\w.@-]*")


class BadSnapshot(ShapecrawlError):
    pass


def pack(folder: Path, manifest: Manifest) -> Generator[bytes, None, None]:
    """Take the first chunk under the folder's lock. By then all files are open, so they may be deleted."""
    with contextlib.ExitStack() as held:
        names = [*manifest.files, f"{manifest.build}/{_BOOKKEEPING}"]
        files = {name: held.enter_context((folder / name).open("rb")) for name in names}
        sizes = {name: (os.fstat(file.fileno()).st_size, 0) for name, file in files.items()}
        head = manifest.model_copy(update={"files": sizes}).model_dump_json().encode() + b"\n"
        digest = hashlib.sha256(head)
        yield head
        for file in files.values():
            while chunk := file.read(_CHUNK_BYTES):
                digest.update(chunk)
                yield chunk
        yield digest.digest()


def unpack(chunks: Iterable[bytes], folder: Path, format: int) -> None:
    """Under the folder's lock. The manifest is written last, so a broken snapshot changes nothing."""
    stream = _Stream(chunks)
    try:
        sent = Manifest.model_validate_json(stream.line())
    except ValidationError:
        raise BadSnapshot("The answer is not a snapshot.") from None
    if sent.format != format:
        raise BadSnapshot("The snapshot is from another release.")
    # A build of its own, since this folder may be in use under the sender's name.
    manifest = sent.model_copy(update={"files": {}, "build": Manifest(format=format, spaces={}).build})
    names = {name.removeprefix(f"{sent.build}/"): size for name, (size, _) in sent.files.items()}
    if not (all(map(_NAME.fullmatch, names)) and all(map(_SEGMENT.fullmatch, sent.segments))):
        raise BadSnapshot("The snapshot names a file that is no part of the indexes.")
    build = folder / manifest.build
    try:
        for name, size in names.items():
            (build / name).parent.mkdir(parents=True, exist_ok=True)
            with (build / name).open("wb") as file:
                stream.copy(size, file)
        if stream.digest.digest() != stream.take(stream.digest.digest_size):
            raise BadSnapshot("The snapshot was damaged on its way.")
        manifest.write(folder, [build / name for name in names if name != _BOOKKEEPING])
    except BaseException:
        shutil.rmtree(build, ignore_errors=True)
        raise
    for earlier in set(folder.glob(f"{BUILD_PREFIX}*")) - {build}:
        shutil.rmtree(earlier, ignore_errors=True)


class _Stream:
    def __init__(self, chunks: Iterable[bytes]) -> None:
        self.digest = hashlib.sha256()
        """Of what has been taken."""
        self._chunks = iter(chunks)
        self._held = bytearray()

    def line(self) -> bytes:
        while b"\n" not in self._held and len(self._held) < _MOST_MANIFEST_BYTES:
            self._receive()
        return self.take(self._held.find(b"\n") + 1)

    def take(self, size: int) -> bytes:
        while len(self._held) < size:
            self._receive()
        taken = bytes(self._held[:size])
        del self._held[:size]
        self.digest.update(taken)
        return taken

    def copy(self, size: int, file: BinaryIO) -> None:
        for start in range(0, size, _CHUNK_BYTES):
            file.write(self.take(min(_CHUNK_BYTES, size - start)))

    def _receive(self) -> None:
        chunk = next(self._chunks, None)
        if chunk is None:
            raise BadSnapshot("The snapshot ends early.")
        self._held += chunk
