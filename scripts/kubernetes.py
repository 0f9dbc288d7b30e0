"""Helm, Compose and a real Kubernetes API server on loopback. There is no kubelet, so no pod ever runs.

`python -m scripts.kubernetes` downloads them.
"""

import http.client
import json
import secrets
import ssl
import sys
from contextlib import closing
from pathlib import Path

from scripts.cache import Unavailable, conda_program, find_program, run_program
from scripts.servers import HOST, Server, free_ports

_PACKAGES = {
    "docker-compose": ("docker-compose", "5"),
    "etcd": ("etcd", "3.4"),
    "helm": ("kubernetes-helm", "4"),
    "kube-apiserver": ("kubernetes-server", "1.34"),
    "kubectl": ("kubernetes-client", "1.34"),
}


def tool(name: str) -> Path:
    return conda_program(*_PACKAGES[name], name)


class Etcd(Server):
    @property
    def address(self) -> str:
        return f"http://{HOST}:{self.port}"

    def _prepare(self) -> list[str | Path]:
        peers = f"http://{HOST}:{next(port for port in free_ports(2) if port != self.port)}"
        return [
            tool("etcd"),
            *("--listen-client-urls", self.address, "--advertise-client-urls", self.address),
            *("--listen-peer-urls", peers, "--initial-advertise-peer-urls", peers),
            *("--initial-cluster", f"default={peers}", "--data-dir", "data"),
        ]

    def _ready(self) -> bool:
        return b"ready to serve client requests" in self.log.read_bytes()


class ApiServer(Server):
    """`kubeconfig` is its administrator's."""

    def __init__(self, folder: Path, etcd: Etcd) -> None:
        super().__init__(folder)
        self.kubeconfig = self.folder / "kubeconfig"
        self._certificate = self.folder / "apiserver.crt"
        self._etcd = etcd
        self._token = secrets.token_hex(16)

    @property
    def address(self) -> str:
        return f"https://{HOST}:{self.port}"

    def _prepare(self) -> list[str | Path]:
        openssl = find_program("openssl", purpose="The API server's key")
        run_program(openssl, "genrsa", "-out", "accounts.key", "2048", cwd=self.folder)
        (self.folder / "tokens.csv").write_text(f"{self._token},admin,admin,system:masters\n")
        cluster = {"server": self.address, "certificate-authority": str(self._certificate)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": self._token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        self.kubeconfig.touch(0o600)
        self.kubeconfig.write_text(json.dumps(config))
        return [
            tool("kube-apiserver"),
            f"--etcd-servers={self._etcd.address}",
            *(f"--bind-address={HOST}", f"--advertise-address={HOST}", f"--secure-port={self.port}"),
            # The endpoints of a Service may not be on loopback.
            "--endpoint-reconciler-type=none",
            *("--cert-dir=.", "--token-auth-file=tokens.csv", "--authorization-mode=RBAC"),
            *("--service-account-key-file=accounts.key", "--service-account-signing-key-file=accounts.key"),
            *(f"--service-account-issuer={self.address}", "--service-cluster-ip-range=10.96.0.0/24"),
        ]

    def _ready(self) -> bool:
        try:
            trust = ssl.create_default_context(cafile=self._certificate)
            with closing(http.client.HTTPSConnection(HOST, self.port, timeout=2, context=trust)) as server:
                server.request("GET", "/readyz", headers={"Authorization": f"Bearer {self._token}"})
                return server.getresponse().status == 200
        except OSError:
            return False


if __name__ == "__main__":
    try:
        for name in _PACKAGES:
            tool(name)
    except Unavailable as error:
        sys.exit(str(error))
