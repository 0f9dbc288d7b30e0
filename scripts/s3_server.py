"""A real S3 server on loopback: SeaweedFS, with one bucket and two users."""

import json
from datetime import timedelta
from pathlib import Path

import httpx
from obstore.exceptions import BaseError
from obstore.store import S3Store

from scripts.servers import HOST, Server, free_ports, weed

BUCKET = "pictures"
WRITER = ("writer", "secret-of-the-writer")
READER = ("reader", "secret-of-the-reader")

_PORT_OPTIONS = (
    *("master.port", "master.port.grpc", "volume.port", "volume.port.grpc"),
    *("filer.port", "filer.port.grpc", "s3.port.grpc"),
)


class S3(Server):
    def __init__(self, folder: Path, port: int | None = None) -> None:
        super().__init__(folder, port)
        # Its parts know each other by their ports, so these too outlast a restart.
        ports = [port for port in free_ports(len(_PORT_OPTIONS) + 1) if port != self.port]
        self._ports = dict(zip(_PORT_OPTIONS, ports, strict=False))

    @property
    def address(self) -> str:
        return f"http://{HOST}:{self.port}"

    def environment(self, user: tuple[str, str] = WRITER) -> dict[str, str]:
        """The variables by which a client reaches this server."""
        return {
            "AWS_ENDPOINT_URL": self.address,
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": user[0],
            "AWS_SECRET_ACCESS_KEY": user[1],
        }

    def client(self, prefix: str | None = None) -> S3Store:
        return S3Store(
            BUCKET,
            prefix=prefix,
            endpoint=self.address,
            access_key_id=WRITER[0],
            secret_access_key=WRITER[1],
            client_options={"allow_http": True, "timeout": timedelta(seconds=10)},
            retry_config={"max_retries": 0},
        )

    def stop(self) -> None:
        # Asked politely, it takes over half a minute. What it has acknowledged is in its files.
        self.kill()

    def kill(self) -> None:
        super().kill()
        # No option moves these.
        for port in self._ports.values():
            for socket in Path("/tmp").glob(f"seaweedfs-*-grpc-{port}.sock"):
                socket.unlink(missing_ok=True)

    def _prepare(self) -> list[str | Path]:
        (self.folder / "data").mkdir(exist_ok=True)
        rights = {WRITER: ["Admin", "Read", "List", "Write"], READER: ["Read", "List"]}
        users = [
            {"name": key, "credentials": [{"accessKey": key, "secretKey": secret}], "actions": actions}
            for (key, secret), actions in rights.items()
        ]
        (self.folder / "users.json").write_text(json.dumps({"identities": users}))
        return [
            *(weed(), "-logtostderr", "server", "-dir=data", f"-ip={HOST}", f"-ip.bind={HOST}"),
            *("-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=1024"),
            *("-volume.max=32", "-volume.preStopSeconds=0", "-volume.minFreeSpace=0"),
            *("-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"),
            *("-s3", f"-s3.port={self.port}", "-s3.port.iceberg=0", "-s3.config=users.json"),
            *(f"-{option}={port}" for option, port in self._ports.items()),
        ]

    def _ready(self) -> bool:
        # It listens well before it can store anything.
        filer = f"http://{HOST}:{self._ports['filer.port']}"
        try:
            # A bucket is a folder there.
            httpx.post(f"{filer}/buckets/{BUCKET}/", trust_env=False)
            client = self.client()
            # Of the writes in its first 15 s, it takes only the first.
            client.put("ready", b"nearly")
            client.put("ready", b"yes")
            client.get("ready").bytes()
            client.delete("ready")
        except (httpx.HTTPError, BaseError, OSError):
            return False
        return True
