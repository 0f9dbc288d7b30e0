"""No fetcher runs here, so the seeds that schemathesis makes up are never asked for."""

import re
import subprocess
import sys

import httpx
from filelock import FileLock

from tests.support.deployment import Deployment, eventually
from tests.support.pictures import blob_png
from tests.support.serving import answer, serving


def test_search_rebuilds_follows_and_has_no_server_error(tmp_path, cluster_env):
    def add(*seeds):
        for seed in seeds:
            (tmp_path / f"blob-{seed}.png").write_bytes(blob_png(seed))
        cluster.run("add", *(tmp_path / f"blob-{seed}.png" for seed in seeds))

    def ready():
        return httpx.get(f"http://127.0.0.1:{port}/readyz", trust_env=False).is_success

    with Deployment(tmp_path, cluster_env) as cluster:
        cluster.start(names=["shaper", "indexer"])
        add(1, 2, 3)
        # While this is held, the empty indexes cannot be built.
        building = FileLock(tmp_path / "data" / "indexes" / "lock")
        with building, serving(cluster, "run", "search", SHAPECRAWL_METRICS_PORT="0") as client:
            port = re.search(r"probes listening.*port=(\d+)", client.log.read_text())[1]
            assert not ready()
            building.release()
            eventually(ready)
            assert len(list((tmp_path / "data" / "indexes").glob("build-*/vectors/*"))) == 1
            assert answer(client.get("images"))["total"] == 3

            add(4)
            eventually(lambda: answer(client.get("images"))["total"] == 4)
            hit = answer(client.post("search/image", content=blob_png(4)))["results"][0]
            assert hit["urls"][0].endswith("blob-4.png")

            answer(client.post("crawls", json={"name": "known", "seeds": ["http://127.0.0.1/"]}), 201)
            _check_with_schemathesis(client, tmp_path, hit["sha256"])


def _check_with_schemathesis(client, folder, sha256):
    (folder / "schemathesis.toml").write_text(
        '[[operations]]\nexclude-method = "DELETE"\n'
        f'parameters = {{ "path.name" = "known", "path.sha256" = "{sha256}" }}\n'
    )
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{client.base_url}openapi.json"]
    checks = "not_a_server_error,status_code_conformance,response_schema_conformance"
    options = ["--checks", checks, "--phases", "fuzzing", "--max-examples", "10", "--seed", "1"]
    # It waits for a pass to end, and none does without a fetcher.
    options += ["--exclude-path", "/api/v1/passes/end"]
    done = subprocess.run([*command, *options], cwd=folder, capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stdout + done.stderr
    assert int(re.search(r"Tested: (\d+)", done.stdout)[1]) > 20
