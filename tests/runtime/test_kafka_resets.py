"""A broker that dies resets its connections, at any moment."""

import asyncio
import socket
import struct

import pytest
import uvloop
from aiokafka.conn import create_conn
from aiokafka.protocol.metadata import MetadataRequest

from shapecrawl_runtime.bus.kafka.clients import our_errors
from shapecrawl_runtime.errors import Unavailable
from shapecrawl_runtime.settings import Settings


async def send_after_a_reset(kafka, turns):
    """Through a relay, which resets the connection `turns` turns of the event loop before the request."""
    accepted = asyncio.Queue()
    relay = await asyncio.start_server(lambda *streams: accepted.put_nowait(streams), "127.0.0.1", 0)
    connecting = asyncio.create_task(create_conn(*relay.sockets[0].getsockname()))
    from_client, to_client = await accepted.get()
    from_broker, to_broker = await asyncio.open_connection(*kafka.split(":"))
    try:
        # The one exchange with which a connection starts.
        for source, target in (from_client, to_broker), (from_broker, to_client):
            length = await source.readexactly(4)
            target.write(length + await source.readexactly(int.from_bytes(length)))
        connection = await connecting
        no_lingering = struct.pack("ii", 1, 0)
        to_client.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, no_lingering)
        to_client.transport.abort()
        for _ in range(turns):
            await asyncio.sleep(0)
        await connection.send(MetadataRequest([]))
    finally:
        to_broker.close()
        relay.close()


@pytest.mark.parametrize("turns", range(8))
def test_a_request_just_after_a_reset_fails_as_an_outage(kafka, turns):
    with pytest.raises(Unavailable, match="KafkaConnectionError"), our_errors(Settings()):
        uvloop.run(asyncio.wait_for(send_after_a_reset(kafka, turns), 30))
