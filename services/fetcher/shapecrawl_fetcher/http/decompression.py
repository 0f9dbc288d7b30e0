"""Content codings, undone a piece at a time so that the reader can stop at its cap."""

import zlib
from collections.abc import Iterator

import brotli

from shapecrawl_fetcher.base.outcomes import FetchOutcome

ACCEPT_ENCODING = "gzip, deflate, br"

_PIECE_BYTES = 64 * 1024
_GZIP_MAGIC = b"\x1f\x8b"


class Inflater:
    """As such, it stands for no coding."""

    complete = True

    def feed(self, data: bytes) -> Iterator[bytes]:
        yield data


class _Zlib(Inflater):
    def __init__(self) -> None:
        self._stream: zlib._Decompress | None = None
        self._pending = b""
        self._in_trailing_junk = False

    def feed(self, data: bytes) -> Iterator[bytes]:
        data, self._pending = self._pending + data, b""
        while data and not self._in_trailing_junk:
            if self._stream is None or self._stream.eof:
                if len(data) < len(_GZIP_MAGIC):
                    self._pending = data
                    return
                if self._stream and not data.startswith(_GZIP_MAGIC):
                    self._in_trailing_junk = True
                    return
                self._stream = zlib.decompressobj(_window_bits(data))
            try:
                while piece := self._stream.decompress(data, _PIECE_BYTES):
                    yield piece
                    if self._stream.eof:
                        break
                    data = self._stream.unconsumed_tail
            except zlib.error as error:
                raise _damaged(error) from None
            self.complete = self._stream.eof
            data = self._stream.unused_data


class _Brotli(Inflater):
    def __init__(self) -> None:
        self._stream = brotli.Decompressor()

    def feed(self, data: bytes) -> Iterator[bytes]:
        try:
            while not self._stream.is_finished():
                piece, data = self._stream.process(data, output_buffer_limit=_PIECE_BYTES), b""
                if not piece and self._stream.can_accept_more_data():
                    break
                yield piece
        except brotli.error as error:
            raise _damaged(error) from None
        self.complete = self._stream.is_finished()


_INFLATERS: dict[str, type[Inflater]] = {"gzip": _Zlib, "x-gzip": _Zlib, "deflate": _Zlib, "br": _Brotli}


def inflater_for(content_encoding: str) -> Inflater:
    """Words that name no coding, such as `none` or `utf-8`, are ignored, as browsers do."""
    words = [word.strip() for word in content_encoding.lower().split(",")]
    codings = [word for word in words if word in _INFLATERS]
    if len(codings) > 1 or "zstd" in words or "compress" in words:
        raise FetchOutcome(
            "failed", "bad_encoding", f"we did not ask for the coding {content_encoding[:50]!r}"
        )
    return _INFLATERS[codings[0]]() if codings else Inflater()


def _window_bits(start: bytes) -> int:
    """Servers send `deflate` both with and without zlib's header."""
    if start.startswith(_GZIP_MAGIC):
        return 16 + zlib.MAX_WBITS
    has_header = start[0] & 0x0F == zlib.DEFLATED and int.from_bytes(start[:2]) % 31 == 0
    return zlib.MAX_WBITS if has_header else -zlib.MAX_WBITS


def _damaged(error: Exception) -> FetchOutcome:
    return FetchOutcome("failed", "bad_encoding", f"the compressed body is damaged: {error}")
