"""Making aiokafka see a connection that was reset under uvloop.

A write to a closed transport raises RuntimeError there, and aiokafka expects only OSError. That would end
the service, or one of aiokafka's own tasks, so catching it around our calls is not enough.
"""

from typing import Any

from aiokafka.conn import AIOKafkaConnection, CloseReason

_send = AIOKafkaConnection.send


def notice_resets() -> None:
    AIOKafkaConnection.send = _send_unless_reset


def _send_unless_reset(connection: AIOKafkaConnection, *args: Any, **kwargs: Any) -> Any:
    if connection._writer is not None and connection._writer.is_closing():
        # Once it is closed, sending raises the error that aiokafka retries.
        connection.close(reason=CloseReason.CONNECTION_BROKEN)
    return _send(connection, *args, **kwargs)
