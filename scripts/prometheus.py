"""A real Prometheus on loopback, with the project's rules. `python -m scripts.prometheus` downloads it."""

import json
import sys
from collections.abc import Mapping
from pathlib import Path

from scripts.cache import Unavailable
from scripts.debian import unpacked
from scripts.servers import HOST, Server

RULES = Path(__file__).parent.parent / "deploy" / "prometheus" / "rules.yaml"


def promtool() -> Path:
    """Debian's, since conda-forge's package holds the server alone."""
    return unpacked("prometheus") / "usr" / "bin" / "promtool"


class Prometheus(Server):
    """Scrapes and evaluates every second. `ports` are the services' metrics ports, by name."""

    def __init__(self, folder: Path, ports: Mapping[str, int]) -> None:
        super().__init__(folder)
        self._ports = ports

    @property
    def address(self) -> str:
        return f"http://{HOST}:{self.port}"

    def _prepare(self) -> list[str | Path]:
        config = {
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [str(RULES)],
            "scrape_configs": [
                {"job_name": f"shapecrawl-{name}", "static_configs": [{"targets": [f"{HOST}:{port}"]}]}
                for name, port in self._ports.items()
            ],
        }
        (self.folder / "prometheus.yml").write_text(json.dumps(config))
        return [
            promtool().with_name("prometheus"),
            f"--config.file={self.folder / 'prometheus.yml'}",
            f"--storage.tsdb.path={self.folder / 'data'}",
            f"--web.listen-address={HOST}:{self.port}",
        ]

    def _ready(self) -> bool:
        return b"Server is ready" in self.log.read_bytes()


if __name__ == "__main__":
    try:
        promtool()
    except Unavailable as error:
        sys.exit(str(error))
