"""A client for S3, set up by the AWS_* variables, and its errors in our own words."""

import contextlib
import os
import re
from collections.abc import AsyncIterable, AsyncIterator, Iterator
from datetime import timedelta
from pathlib import Path
from typing import Any

import obstore
from obstore.exceptions import BaseError, PermissionDeniedError, UnauthenticatedError
from obstore.store import S3Store

from shapecrawl_runtime.errors import PassingOutage, Unavailable
from shapecrawl_runtime.s3_address import S3Address
from shapecrawl_runtime.telemetry.redaction import redacted

# S3 joins at most 10,000 parts.
_PART_BYTES = 32 * 2**20
_PARTS_AT_ONCE = 2
_CHECK = ".shapecrawl-check"
_ENDPOINT = re.compile(
    r"https?://([\w.-]+|\[[0-9a-f:.]+\])(:\d{1,5})?(/[\w./~-]*)?", re.ASCII | re.IGNORECASE
)
_ENDPOINT_VARIABLES = ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT")
# The client puts these into a header or a host's name, and panics at what does not fit there.
_FORMS = {
    **dict.fromkeys(_ENDPOINT_VARIABLES, (_ENDPOINT, "a URL such as https://s3.example.org:9000")),
    **dict.fromkeys(
        ("AWS_REGION", "AWS_DEFAULT_REGION"), (re.compile(r"[\w-]+", re.ASCII), "a region's name")
    ),
    **dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_SESSION_TOKEN"), (re.compile(r"[!-~]+"), "one word of ASCII")),
}
_WRONG_REGION = ("PermanentRedirect", "AuthorizationHeaderMalformed", "IllegalLocationConstraintException")
_WRONG_KEYS = ("InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken", "InvalidToken")
_CREDENTIAL_SOURCES = re.compile(r"/latest/(api/token|meta-data)|/credentials|AssumeRoleWithWebIdentity")


class Denied(Unavailable):
    """The credentials lack a right."""


class Bucket:
    """The objects under one address. Every failure is raised as `Unavailable`."""

    def __init__(self, address: S3Address) -> None:
        self.address = address
        _tidy_variables()
        self._endpoint = next(filter(None, map(os.environ.get, _ENDPOINT_VARIABLES)), "")
        self._client = self._connect(retries=2, seconds=30)
        # For uploads in parts, which are dear to repeat as a whole.
        self._patient_client: S3Store | None = None

    async def read(self, name: str) -> bytes | None:
        with self._our_errors("s3:GetObject and s3:ListBucket"):
            try:
                return bytes(await (await self._client.get_async(self._key(name))).bytes_async())
            except FileNotFoundError as error:
                if _element("Code", str(error)) == "NoSuchBucket":
                    raise
                return None

    async def has(self, name: str) -> bool:
        """The answer has no body, so a missing bucket too gives False."""
        with self._our_errors("s3:GetObject and s3:ListBucket"):
            try:
                await self._client.head_async(self._key(name))
            except FileNotFoundError:
                return False
            return True

    async def write(self, name: str, data: bytes) -> None:
        with self._our_errors("s3:PutObject"):
            await self._client.put_async(self._key(name), data, use_multipart=False)

    async def upload(self, name: str, path: Path) -> None:
        """The object appears whole or not at all."""
        with self._our_errors("s3:PutObject"), path.open("rb") as file:
            await self._patient().put_async(
                self._key(name), file, chunk_size=_PART_BYTES, max_concurrency=_PARTS_AT_ONCE
            )

    async def stream(self, name: str, chunks: AsyncIterable[bytes]) -> None:
        """The object appears only if the chunks come to their end."""
        writer = obstore.open_writer_async(
            self._patient(), self._key(name), buffer_size=_PART_BYTES, max_concurrency=_PARTS_AT_ONCE
        )
        async for chunk in chunks:
            with self._our_errors("s3:PutObject", OSError):
                await writer.write(chunk)
        with self._our_errors("s3:PutObject", OSError):
            await writer.close()

    async def delete(self, name: str) -> None:
        with self._our_errors("s3:DeleteObject"), contextlib.suppress(FileNotFoundError):
            await self._client.delete_async(self._key(name))

    async def names(self, after: str = "") -> AsyncIterator[list[str]]:
        """In their order, and in batches."""
        start = len(self.address.key) + 1 if self.address.key else 0
        with self._our_errors("s3:ListBucket"):
            offset = self._key(after) if after else None
            async for batch in self._client.list(self.address.key or None, offset=offset, chunk_size=500):
                yield [entry["path"][start:] for entry in batch]

    async def first_name(self) -> str | None:
        async for names in self.names():
            return names[0] if names else None
        return None

    async def check_exists(self) -> None:
        """Some servers make a bucket that is written to, also if its name is a slip."""
        with contextlib.suppress(Denied):  # One who only uploads need not read.
            await self.read(_CHECK)

    async def check_writing(self, *, and_deleting: bool) -> None:
        """Writes an empty object, and deletes it if that is allowed."""
        await self.check_exists()
        await self.write(_CHECK, b"")
        try:
            await self.delete(_CHECK)
        except Denied:
            if and_deleting:
                raise

    def _key(self, name: str) -> str:
        return f"{self.address.key}/{name}".strip("/")

    def _patient(self) -> S3Store:
        self._patient_client = self._patient_client or self._connect(retries=30, seconds=180)
        return self._patient_client

    def _connect(self, *, retries: int, seconds: int) -> S3Store:
        # Not every server that speaks S3 can delete in bulk.
        config: Any = {"disable_bulk_delete": True}
        if metadata := os.environ.get("AWS_EC2_METADATA_SERVICE_ENDPOINT"):
            config["metadata_endpoint"] = metadata.rstrip("/")
        options: Any = {"timeout": timedelta(seconds=seconds)}
        if self._endpoint.lower().startswith("http://"):
            options["allow_http"] = True
        with self._our_errors(""):
            return S3Store(
                self.address.bucket,
                config=config,
                client_options=options,
                retry_config={"max_retries": retries, "retry_timeout": timedelta(seconds=seconds)},
            )

    @contextlib.contextmanager
    def _our_errors(self, rights: str, *others: type[Exception]) -> Iterator[None]:
        kinds: tuple[type[Exception], ...] = (BaseError, FileNotFoundError, *others)
        try:
            yield
        except kinds as error:
            if getattr(error, "filename", None):
                raise  # It is about a local file.
            # Not chained, since a server's answer may quote the request with its session token.
            raise self._explained(error, rights) from None

    def _explained(self, error: Exception, rights: str) -> Unavailable:
        text, server = str(error), self._endpoint or "AWS"
        code, summary = _element("Code", text), text.partition("\n")[0]
        status = re.search(r"status code: (\d{3})", summary)
        start = f"Cannot use S3 at {self.address}"
        if _CREDENTIAL_SOURCES.search(summary) and not os.environ.get("AWS_ACCESS_KEY_ID"):
            return Unavailable(
                f"{start}: there are no credentials, and the machine or pod gave no role. "
                "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. Profiles in ~/.aws are not read."
            )
        if code in _WRONG_REGION or "incorrectly configured region" in summary:
            region = _element("Region", text) or "the bucket's region"
            return Unavailable(f"{start}: the bucket is in another region. Set AWS_REGION to {region}.")
        if code == "NoSuchBucket" or isinstance(error, FileNotFoundError):
            return Unavailable(
                f"{start}: {server} has no bucket {self.address.bucket}. "
                "Create it, or check its name and AWS_ENDPOINT_URL."
            )
        if code in _WRONG_KEYS:
            return Unavailable(
                f"{start}: {server} does not accept the credentials ({code}). "
                "Check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN."
            )
        if code == "RequestTimeTooSkewed":
            return Unavailable(f"{start}: this machine's clock is too far from that of {server}. Set it.")
        if code == "AccessDenied" or isinstance(error, PermissionDeniedError | UnauthenticatedError):
            return Denied(f"{start}: access is denied. Check the credentials, and allow them {rights}.")
        if re.search(r"InvalidCertificate|certificate verify", text):
            return Unavailable(
                f"{start}: the certificate of {server} is not trusted. Name its authority in SSL_CERT_FILE."
            )
        if status and status[1] < "500" and status[1] not in ("408", "429") and code != "RequestTimeout":
            return Unavailable(f"{start}: {server} refuses the request ({code or f'status {status[1]}'}).")
        if not status and "HTTP error" not in summary and "Error performing" not in summary:
            return Unavailable(f"{start}: {redacted(summary)[:200]}. Check the AWS_* variables.")
        cause = f"answers with status {status[1]}" if status else "does not answer"
        return PassingOutage(f"{start}: {server} {cause}. Check that it runs, and AWS_ENDPOINT_URL.")


def _element(name: str, text: str) -> str:
    """Of the XML in which a server describes an error."""
    found = re.search(rf"<{name}>([\w.-]{{1,60}})</{name}>", text)
    return found[1] if found else ""


def _tidy_variables() -> None:
    """The client reads them itself, and takes an empty one or a Secret's line end literally."""
    for name, value in list(os.environ.items()):
        if name.startswith("AWS_") and not value.strip():
            del os.environ[name]
        elif name.startswith("AWS_") and value != value.strip():
            os.environ[name] = value.strip()
    for name, (pattern, form) in _FORMS.items():
        if name in os.environ and not pattern.fullmatch(os.environ[name]):
            raise Unavailable(f"{name} is not {form}.")
    if ("AWS_ACCESS_KEY_ID" in os.environ) != ("AWS_SECRET_ACCESS_KEY" in os.environ):
        raise Unavailable("Set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither.")
