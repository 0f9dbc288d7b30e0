"""No fetcher runs here, so the seeds that schemathesis makes up are never asked for."""

import asyncio
import re
import subprocess
import sys
from unittest import mock

import httpx
import pytest
from filelock import FileLock

from shapecrawl.commands.export import Export, Records
from shapecrawl.modes.readers import open_searcher
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_search.model import candidates, catalogue
from shapecrawl_search.model.question import Question
from shapecrawl_search.retrieval.asking import prepared_query, results_of
from shapecrawl_search.retrieval.no_results import why_nothing
from tests.support.deployment import Deployment, eventually
from tests.support.pictures import blob_png
from tests.support.serving import answer, serving


def test_search_rebuilds_follows_and_has_no_server_error(tmp_path, cluster_env):
    def add(*seeds):
        for seed in seeds:
            (tmp_path / f"blob-{seed}.png").write_bytes(blob_png(seed))
        cluster.run("add", *(tmp_path / f"blob-{seed}.png" for seed in seeds))

    def ready():
        return httpx.get(f"http://127.0.0.1:{port}/readyz", trust_env=False, timeout=60).is_success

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

            _check_a_new_replica_and_the_command(cluster, str(client.base_url))

            answer(client.post("crawls", json={"name": "known", "seeds": ["http://127.0.0.1/"]}), 201)
            _check_with_schemathesis(client, tmp_path, hit["sha256"])


def _check_a_new_replica_and_the_command(cluster, first):
    folder, token, read_token = cluster.folder, "w" * 16, "r" * 16
    variables = {"DATA": str(folder / "replica"), "SEARCH_URL": first, "METRICS_PORT": "0"}
    variables |= {"TOKEN": token, "READ_TOKEN": read_token, "LOG_LEVEL": "info"}
    with serving(
        cluster, "serve", **{f"SHAPECRAWL_{name}": one for name, one in variables.items()}
    ) as replica:
        asking = {"data": folder / "none", "search_url": str(replica.base_url), "token": read_token}
        example = ["search", "--json", "--image", folder / "blob-2.png", "--text", "blob"]
        own = cluster.run(*example).stdout
        remote = Deployment(
            folder, cluster.variables | {f"SHAPECRAWL_{k.upper()}": str(v) for k, v in asking.items()}
        )
        assert remote.run(*example).stdout == own and "blob-4.png" in own
        assert not (folder / "none" / "indexes").exists()

        port = re.search(r"probes listening.*port=(\d+)", replica.log.read_text())[1]
        metrics = httpx.get(f"http://127.0.0.1:{port}/metrics", trust_env=False).text
        assert "shapecrawl_search_comparisons_total 0.0" in metrics
        assert "shapecrawl_search_caught_up_timestamp_seconds 0.0" not in metrics

        def findings(**settings):
            return asyncio.run(_findings(Settings(**cluster.settings | settings)))

        assert findings(**asking) == findings()
        for wrong, cause in (
            ({"token": "x" * 16}, "answered 401. Set SHAPECRAWL_TOKEN"),
            ({"database": "another"}, "does not serve the database another"),
            ({"search_url": f"http://127.0.0.1:{port}"}, "answered 404. Check SHAPECRAWL_SEARCH_URL"),
        ):
            with pytest.raises(ShapecrawlError, match=cause):
                findings(**asking | wrong)
        _check_a_filtered_export(Settings(**cluster.settings | asking), folder / "out.jsonl")
        reader = {"Authorization": f"Bearer {read_token}"}
        answer(replica.get("indexes/snapshot"), 401)
        answer(replica.get("indexes/snapshot", headers=reader), 403)
        short = {"method": "nearest", "space": "shape", "model": "", "vector": [1], "top": 1, "among": None}
        for bad in (short, short | {"space": "smell"}, {"method": "close"}):
            answer(replica.post("indexes/questions", json=bad, headers=reader), 422)


def _check_a_filtered_export(settings, out):
    """It asks the service, and reads every image only if that does not answer."""
    refused = settings.model_copy(update={"token": None})
    for asking, scans in ((settings, False), (refused, True)):
        with (
            mock.patch.object(catalogue, "_QUICKLY_READ", 1),
            mock.patch.object(candidates, "listed_images", wraps=catalogue.listed_images) as scan,
        ):
            assert asyncio.run(Export(records=Records.images, out=str(out), min_size=8).run(asking)) == 0
        assert (len(out.read_text().splitlines()), scan.called) == (4, scans)


async def _findings(settings):
    found = []
    async with open_searcher(settings) as searcher:
        for question in (
            *(Question(image=blob_png(3), by=by) for by in ("shape", "part", "colour", "copy")),
            Question(text="blob NOT 2", format="png"),
            Question(text="blop"),
            Question(text="blob", min_size=10_000),
        ):
            query, notices, _ = await prepared_query(searcher, question)
            results = [result.document() for result in await results_of(searcher, query)]
            found.append((results or await why_nothing(searcher, query), notices))
    return found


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
