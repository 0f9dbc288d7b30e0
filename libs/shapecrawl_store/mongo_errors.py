"""MongoDB's errors: which can be waited out, which cannot, and which are expected."""

import contextlib
import re
from collections.abc import Iterator
from typing import Any

from pymongo.errors import BulkWriteError, OperationFailure, PyMongoError

from shapecrawl_runtime.errors import Unavailable
from shapecrawl_runtime.telemetry import metrics

_DUPLICATE_KEY = 11000
_WRITE_CONCERN_TIMEOUT = 64
# BadValue, FailedToParse, TypeMismatch, ImmutableField, and three ways for a document to be too large.
_BAD_REQUEST = {2, 9, 14, 66, 10334, 17419, 17420}
_UNAUTHORIZED, _AUTHENTICATION_FAILED = 13, 18


@contextlib.contextmanager
def our_errors() -> Iterator[None]:
    try:
        yield
    except PyMongoError as error:
        codes = _codes(error)
        if codes & _BAD_REQUEST:
            metrics.STORE_ERRORS.labels("rejected").inc()
            # Waiting would not help, and would hold up every record behind this one.
            raise ValueError(f"MongoDB refused the request: {str(error)[:200]}") from None
        if codes & {_UNAUTHORIZED, _AUTHENTICATION_FAILED}:
            metrics.STORE_ERRORS.labels("denied").inc()
            raise Unavailable(
                "MongoDB refused access. Check the user and password in SHAPECRAWL_MONGO, and that "
                "the user may read and write SHAPECRAWL_DATABASE. "
                "A user who was made in another database needs authSource= there."
            ) from error
        metrics.STORE_ERRORS.labels("unavailable").inc()
        if _WRITE_CONCERN_TIMEOUT in codes:
            raise Unavailable(
                "Too few members of MongoDB's replica set confirmed a write in time. Check that a majority "
                "of them are running, hold data and keep up with the primary."
            ) from error
        if untrusted := re.search(r"certificate verify failed: (.*?)\.? \(_ssl", str(error)):
            raise Unavailable(
                f"MongoDB's certificate is not trusted: {untrusted[1]}. In SHAPECRAWL_MONGO, set tlsCAFile= "
                "to the authority that signed it, and call the server by a name in it."
            ) from error
        cause = re.split(r" \(configured timeouts|, Timeout: |, full error", str(error))[0][:200]
        raise Unavailable(
            f"Cannot use MongoDB ({cause}). Check that it is running and that SHAPECRAWL_MONGO names it, "
            "with tls=true if and only if it speaks TLS."
        ) from error


def _codes(error: PyMongoError) -> set[int | None]:
    if isinstance(error, BulkWriteError):
        faults = [*error.details["writeErrors"], *error.details["writeConcernErrors"]]
        return {fault["code"] for fault in faults}
    return {error.code} if isinstance(error, OperationFailure) else set()


async def insert_missing(collection: Any, documents: list[dict[str, Any]]) -> None:
    """A document whose key is taken is no error."""
    if not documents:
        return
    try:
        await collection.insert_many(documents, ordered=False)
    except BulkWriteError as error:
        if _codes(error) - {_DUPLICATE_KEY}:
            raise
