"""Addresses such as s3://bucket/prefix."""

import re
from dataclasses import dataclass
from typing import Self

_ADDRESS = re.compile(r"(?i:s3)://(?P<bucket>[A-Za-z0-9][\w.-]{1,253}[A-Za-z0-9])(/(?P<key>.*))?", re.ASCII)
# S3 takes keys of 1,024 bytes, and the names of our files come after this.
_LONGEST_KEY = 700


def is_s3(text: str) -> bool:
    """Also if it is misspelt, or has lost a slash as a path."""
    return text.strip().lower().startswith("s3:/")


@dataclass(frozen=True)
class S3Address:
    bucket: str
    key: str
    """With no slash at either end. Empty for the whole bucket."""
    is_folder: bool = True
    """It was written with a slash at its end, or is the whole bucket."""

    @classmethod
    def parse(cls, text: str) -> Self:
        """The `ValueError` does not quote the text, which may hold a password."""
        match = _ADDRESS.fullmatch(text.strip())
        if not match:
            raise ValueError("Use s3://bucket/prefix. Credentials and the endpoint go in AWS_* variables")
        key = (match["key"] or "").rstrip("/")
        if key and ({"", ".", ".."} & set(key.split("/")) or not key.isprintable() or "?" in key):
            raise ValueError("The part after the bucket may hold no //, /./, /../, ? or control character")
        if len(key.encode()) > _LONGEST_KEY:
            raise ValueError(f"The part after the bucket may be {_LONGEST_KEY} bytes long")
        return cls(match["bucket"], key, is_folder=not key or key != match["key"])

    def __str__(self) -> str:
        return f"s3://{self.bucket}/{self.key}".rstrip("/")
