"""Finding out why Kafka turned a client away. aiokafka says only that it could not bootstrap."""

import asyncio
import ssl
from typing import Any

from aiokafka.conn import collect_hosts, create_conn
from aiokafka.errors import (
    IllegalSaslStateError,
    KafkaError,
    SaslAuthenticationFailed,
    UnsupportedSaslMechanismError,
)
from aiokafka.protocol.metadata import MetadataRequest

from shapecrawl_runtime.settings import Settings

_SECONDS = 5


async def why_refused(settings: Settings, options: dict[str, Any]) -> str | None:
    """None if no broker answers at all, or if a second try succeeds."""
    brokers = collect_hosts(settings.kafka, randomize=False)
    causes = await asyncio.gather(*(_try(host, port, settings, options) for host, port, _ in brokers))
    return next(filter(None, causes), None)


async def _try(host: str, port: int, settings: Settings, options: dict[str, Any]) -> str | None:
    broker = f"Kafka at {host}:{port}"
    try:
        connection = await create_conn(host, port, request_timeout_ms=_SECONDS * 1000, **options)
    except SaslAuthenticationFailed:
        return (
            f"{broker} refused the user {settings.kafka_user} or its password. Check SHAPECRAWL_KAFKA_USER, "
            f"SHAPECRAWL_KAFKA_PASSWORD, and that the user is one for {settings.kafka_mechanism}."
        )
    except UnsupportedSaslMechanismError:
        return f"{broker} does not offer {settings.kafka_mechanism}. Change SHAPECRAWL_KAFKA_MECHANISM."
    except IllegalSaslStateError:
        return f"{broker} does not use SASL. Check the port, and SHAPECRAWL_KAFKA_SECURITY."
    except ssl.SSLCertVerificationError as error:
        return (
            f"The certificate of {broker} is not trusted: {error.verify_message.rstrip('.')}. Set "
            "SHAPECRAWL_KAFKA_CA to the authority that signed it, and call the broker by a name in it."
        )
    except TimeoutError:
        return None
    except (KafkaError, OSError):
        return await _why_hung_up(broker, host, port, settings)
    try:
        await connection.send(MetadataRequest([]))
    except (KafkaError, OSError):
        # Before a login, a SASL listener tells its versions and nothing else.
        if not settings.kafka_sasl:
            return (
                f"{broker} hung up, as it does when it wants a login. Set SHAPECRAWL_KAFKA_SECURITY to "
                f"sasl_{settings.kafka_security}, with SHAPECRAWL_KAFKA_USER and SHAPECRAWL_KAFKA_PASSWORD."
            )
    finally:
        connection.close()
    return None


async def _why_hung_up(broker: str, host: str, port: int, settings: Settings) -> str | None:
    speaks_tls = await _speaks_tls(host, port)
    security = f"SHAPECRAWL_KAFKA_SECURITY is {settings.kafka_security}"
    if speaks_tls and not settings.kafka_tls:
        return f"{broker} speaks TLS, but {security}. Set it to ssl or sasl_ssl."
    if speaks_tls is False and settings.kafka_tls:
        return f"{broker} does not speak TLS, but {security}. Check that, and the port."
    if speaks_tls:
        return (
            f"{broker} hung up after the TLS handshake, as it does when it wants a client certificate "
            "that it trusts. Check SHAPECRAWL_KAFKA_CERT and SHAPECRAWL_KAFKA_KEY."
        )
    return None


async def _speaks_tls(host: str, port: int) -> bool | None:
    """None if nothing answers."""
    try:
        async with asyncio.timeout(_SECONDS):
            _, writer = await asyncio.open_connection(host, port)
            try:
                # It trusts no authority, so any certificate ends the handshake.
                await writer.start_tls(ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), server_hostname=host)
            except OSError as error:
                return isinstance(error, ssl.SSLCertVerificationError)
            finally:
                writer.transport.abort()
    except OSError:
        return None
    return True
