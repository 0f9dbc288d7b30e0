import httpx
import pytest

from scripts.servers import free_ports
from shapecrawl_runtime.service.probes import serving_probes
from shapecrawl_runtime.telemetry import metrics
from shapecrawl_schemas.errors import ShapecrawlError


async def test_probes_follow_the_service_and_a_taken_port_is_named():
    [port], state = free_ports(1), {"alive": True, "ready": False}
    metrics.RECORDS_OUT.labels("indexer", "urls.todo").inc(0)
    async with (
        serving_probes("127.0.0.1", port, lambda: state["alive"], lambda: state["ready"]),
        httpx.AsyncClient(base_url=f"http://127.0.0.1:{port}", trust_env=False) as client,
    ):
        assert [(await client.get(path)).status_code for path in ("/healthz", "/readyz")] == [200, 503]
        state.update(alive=False, ready=True)
        assert [(await client.get(path)).status_code for path in ("/healthz", "/readyz")] == [503, 200]
        assert (
            'shapecrawl_records_out_total{stage="indexer",topic="urls.todo"}'
            in (await client.get("/metrics")).text
        )

        with pytest.raises(ShapecrawlError, match=f"{port}.*SHAPECRAWL_METRICS_PORT"):
            async with serving_probes("127.0.0.1", port, bool, bool):
                pass
