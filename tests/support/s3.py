"""A way to the S3 server that a test can cut, since the server itself is slow to restart."""

import asyncio
import contextlib
import threading

from scripts.servers import HOST, free_ports


class Relay:
    def __init__(self, port):
        self._target = port
        self.port = free_ports(1)[0]
        self.address = f"http://{HOST}:{self.port}"
        self.cut = False
        self.refused = 0
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever)

    def __enter__(self):
        self._thread.start()
        starting = asyncio.start_server(self._serve, HOST, self.port)
        self._server = asyncio.run_coroutine_threadsafe(starting, self._loop).result()
        return self

    def __exit__(self, *_):
        async def close():
            self._server.close()
            others = asyncio.all_tasks() - {asyncio.current_task()}
            for task in others:
                task.cancel()
            await asyncio.gather(*others, return_exceptions=True)

        asyncio.run_coroutine_threadsafe(close(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _serve(self, reader, writer):
        their_reader, their_writer = await asyncio.open_connection(HOST, self._target)
        with contextlib.suppress(asyncio.CancelledError):
            await asyncio.gather(self._copy(reader, their_writer), self._copy(their_reader, writer))

    async def _copy(self, reader, writer):
        with contextlib.suppress(OSError), contextlib.closing(writer):
            while data := await reader.read(2**16):
                if self.cut:
                    self.refused += 1
                    return
                writer.write(data)
                await writer.drain()


def objects(client):
    return {entry["path"]: bytes(client.get(entry["path"]).bytes()) for entry in client.list().collect()}
