"""Captions that lie beside local images, in files or in WebDataset shards."""

import json
import tarfile
import zlib
from collections.abc import Iterator, Mapping
from itertools import groupby
from mimetypes import guess_type
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from w3lib.encoding import read_bom

from shapecrawl_schemas.topics import MAX_BODY_BYTES

SIDECARS = (".txt", ".json")
_LARGEST_SIDECAR = 2**24
_LONGEST_CAPTION = 2000


class BadCaption(Exception):
    """The message says why."""


class Member(NamedTuple):
    """An image in a shard."""

    name: str
    data: bytes
    sidecars: dict[str, bytes]
    """By suffix."""


def sidecars_of(image: Path) -> dict[str, Path]:
    """By suffix. Our `folder` export keeps an image's record in `outlines`, beside `images`."""
    places = [image.with_suffix(suffix) for suffix in SIDECARS]
    places += [image.with_name(image.name + suffix) for suffix in SIDECARS]
    if image.parent.name == "images":
        places.append(image.parent.with_name("outlines") / f"{image.stem}.json")
    return {path.suffix: path for path in reversed(places) if path != image and path.is_file()}


def read_sidecar(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_LARGEST_SIDECAR)


def caption_in(sidecars: Mapping[str, bytes]) -> str:
    """The .txt's, or else the .json's `caption` (img2dataset's) or `text` (ours)."""
    caption = _decoded(sidecars.get(".txt", b""), ".txt").strip()
    if not caption and ".json" in sidecars:
        try:
            record = json.loads(_decoded(sidecars[".json"], ".json"))
        except (ValueError, RecursionError):
            raise BadCaption("its .json file is not valid JSON") from None
        found = (record.get("caption") or record.get("text")) if isinstance(record, dict) else None
        texts = found if isinstance(found, list) else [found]
        caption = " ".join(text.strip() for text in texts if isinstance(text, str))
    return caption[:_LONGEST_CAPTION].encode(errors="replace").decode()


def _decoded(data: bytes, suffix: str) -> str:
    encoding, mark = read_bom(data)
    try:
        return data.removeprefix(mark or b"").decode(encoding or "utf-8")
    except UnicodeError:
        raise BadCaption(f"its {suffix} file is not in UTF-8") from None


def is_shard(path: Path) -> bool:
    return path.name.lower().endswith((".tar", ".tar.gz", ".tgz"))


def members_of(shard: Path) -> Iterator[Member]:
    """Nothing is unpacked to disk. A sample's files follow each other, and share their name up to its dot."""
    try:
        with tarfile.open(shard, "r|*") as archive:
            for _, sample in groupby(_files(archive), key=lambda one: _key(one.name)):
                images, sidecars = {}, {}
                for member in sample:
                    suffix = PurePosixPath(member.name).suffix.lower()
                    is_image = (guess_type(f"_{suffix}")[0] or "").startswith("image/") or suffix == ".webp"
                    if (is_image or suffix in SIDECARS) and (file := archive.extractfile(member)):
                        if is_image:
                            images[member.name] = file.read(MAX_BODY_BYTES + 1)
                        else:
                            sidecars[suffix] = file.read(_LARGEST_SIDECAR)
                for name, data in images.items():
                    yield Member(name, data, sidecars)
    except (tarfile.TarError, EOFError, zlib.error) as error:
        raise OSError(f"the archive is damaged or cut short ({error})") from None


def _files(archive: tarfile.TarFile) -> Iterator[tarfile.TarInfo]:
    return (one for one in archive if one.isfile() and not PurePosixPath(one.name).name.startswith("."))


def _key(name: str) -> tuple[str, str]:
    folder, _, file = name.rpartition("/")
    return folder, file.partition(".")[0]
