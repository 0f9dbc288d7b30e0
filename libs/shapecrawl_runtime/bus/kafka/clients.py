"""Starting and stopping aiokafka's clients, and turning their errors into ours."""

import asyncio
import contextlib
import ssl
from collections.abc import Iterator
from typing import Any

from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import (
    ClusterAuthorizationFailedError,
    GroupAuthorizationFailedError,
    InvalidSessionTimeoutError,
    KafkaConnectionError,
    KafkaError,
    MessageSizeTooLargeError,
    TopicAuthorizationFailedError,
)

from shapecrawl_runtime.bus.interface import RecordTooLarge
from shapecrawl_runtime.bus.kafka import aiokafka_patches
from shapecrawl_runtime.bus.kafka.diagnostics import why_refused
from shapecrawl_runtime.errors import Unavailable
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.errors import ShapecrawlError

CONNECT_SECONDS = 10
_CLOSE_SECONDS = 3
_DENIED: dict[type[Exception], str] = {
    TopicAuthorizationFailedError: "access to a topic",
    GroupAuthorizationFailedError: "access to a consumer group",
    # An idempotent producer gets its id only if it may write somewhere.
    ClusterAuthorizationFailedError: "writing to any topic",
}

# Every client gets its options here, so none is made unpatched.
aiokafka_patches.install()


def client_options(settings: Settings) -> dict[str, Any]:
    return {"bootstrap_servers": settings.kafka, **connection_options(settings)}


def connection_options(settings: Settings) -> dict[str, Any]:
    options: dict[str, Any] = {
        "client_id": "shapecrawl",
        "security_protocol": settings.kafka_security.upper(),
    }
    if settings.kafka_tls:
        options["ssl_context"] = context = ssl.create_default_context(cafile=settings.kafka_ca)
        # Python 3.13 turns this on, and it refuses many private authorities for a missing extension.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if settings.kafka_cert:
            context.load_cert_chain(settings.kafka_cert, settings.kafka_key)
    if settings.kafka_password:
        options["sasl_mechanism"] = settings.kafka_mechanism.upper()
        options["sasl_plain_username"] = settings.kafka_user
        options["sasl_plain_password"] = settings.kafka_password.get_secret_value()
    return options


@contextlib.contextmanager
def our_errors(settings: Settings) -> Iterator[None]:
    try:
        yield
    except MessageSizeTooLargeError as error:
        raise RecordTooLarge(
            "Kafka refused a record as too large. Set SHAPECRAWL_MAX_RECORD_BYTES to the broker's limit."
        ) from error
    except InvalidSessionTimeoutError as error:
        raise ShapecrawlError(
            f"Kafka refuses a session timeout of {settings.session_timeout:g} s. Set "
            "SHAPECRAWL_SESSION_TIMEOUT within the broker's group.min.session.timeout.ms and "
            "group.max.session.timeout.ms."
        ) from error
    except tuple(_DENIED) as error:
        raise Unavailable(
            f"Kafka denies {settings.kafka_user or 'this client'} {_DENIED[type(error)]}"
            f"{''.join(f' ({detail})' for detail in error.args)}. `shapecrawl doctor` names the missing "
            "ACLs, and `shapecrawl topics` prints all that are needed."
        ) from error
    except (KafkaError, OSError) as error:
        raise Unavailable(
            f"Cannot reach Kafka at {settings.kafka} ({type(error).__name__}). "
            "Check that the broker is running and that SHAPECRAWL_KAFKA names it."
        ) from error


async def start_admin(settings: Settings) -> AIOKafkaAdminClient:
    """A process's first connection, and so the one that explains a refusal."""
    admin = AIOKafkaAdminClient(**client_options(settings), request_timeout_ms=3 * CONNECT_SECONDS * 1000)
    try:
        return await start(admin)
    except KafkaConnectionError as error:
        cause = await why_refused(settings, connection_options(settings))
        if cause:
            raise Unavailable(cause) from error
        raise


async def start(client: Any, seconds: float | None = CONNECT_SECONDS) -> Any:
    try:
        async with asyncio.timeout(seconds):
            await client.start()
    except BaseException:
        await stop(client)
        raise
    return client


async def stop(client: Any) -> None:
    # In a task of its own: without a broker it may never end, or end in a CancelledError of its own.
    closing = asyncio.create_task(
        client.close() if isinstance(client, AIOKafkaAdminClient) else client.stop()
    )
    closing.add_done_callback(lambda task: task.cancelled() or task.exception())
    await asyncio.wait([closing], timeout=_CLOSE_SECONDS)
    closing.cancel()
