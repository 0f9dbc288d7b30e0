"""docker-compose.yml as Compose itself reads it. No container is started."""

import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from scripts.cache import conda_program
from scripts.cluster import SERVICES
from scripts.servers import HOST, KAFKA_VERSION, MONGO_VERSION, free_ports
from shapecrawl_runtime.service.probes import serving_probes
from shapecrawl_runtime.settings import ENV_PREFIX, Settings
from tests.support.servers import needing


def configured(root, *files):
    with needing():
        compose = conda_program("docker-compose", "5", "docker-compose")
    options = [f"--file={file}" for file in files]
    done = subprocess.run(
        [compose, *options, "--env-file", os.devnull, "--profile", "command", "config", "--format", "json"],
        cwd=root,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["services"]


@pytest.fixture(scope="module")
def services(pytestconfig):
    return configured(pytestconfig.rootpath, "docker-compose.yml")


@pytest.fixture(scope="module")
def with_models(pytestconfig):
    return configured(pytestconfig.rootpath, "docker-compose.yml", "docker-compose.models.yml")


@pytest.fixture(scope="module")
def with_renderer(pytestconfig):
    return configured(pytestconfig.rootpath, "docker-compose.yml", "docker-compose.render.yml")


def test_the_models_are_on_exactly_where_an_embedder_runs(services, with_models):
    assert with_models.keys() - services.keys() == {"embedder"}
    for name in "indexer", "shaper", "search", "shapecrawl":
        assert services[name]["environment"]["SHAPECRAWL_MODELS"] == "off"
        assert with_models[name]["environment"]["SHAPECRAWL_MODELS"] == "on"
    embedder = with_models["embedder"]
    assert embedder["command"] == ["run", "embedder"]
    assert embedder["environment"].items() >= with_models["shaper"]["environment"].items()
    assert embedder["healthcheck"]["test"] == services["parser"]["healthcheck"]["test"]


def test_those_who_load_models_have_the_libraries_and_one_cache(services, with_models):
    embedder = with_models["embedder"]
    assert "models" in embedder["build"]["args"]["EXTRAS"].split(",")
    loading = {name for name, service in with_models.items() if service["image"] == embedder["image"]}
    assert loading == {"embedder", "search", "shapecrawl"}
    for name in loading:
        mounts = {mount["target"]: mount["source"] for mount in with_models[name]["volumes"]}
        assert mounts[with_models[name]["environment"]["HF_HOME"]] == "models"
        assert mounts.keys() >= {mount["target"] for mount in services.get(name, {}).get("volumes", [])}


@pytest.mark.parametrize("name", [*SERVICES, "shapecrawl"])
def test_variables_are_settings_that_reach_the_servers(services, monkeypatch, name):
    variables = services[name]["environment"]
    for_s3 = {variable for variable in variables if variable.startswith("AWS_")}
    assert (
        bool(for_s3) == ("SHAPECRAWL_ORIGINALS" in variables) == (name in ("indexer", "search", "shapecrawl"))
    )
    assert variables.keys() - for_s3 <= {ENV_PREFIX + field.upper() for field in Settings.model_fields}
    for variable, value in variables.items():
        monkeypatch.setenv(variable, value)
    settings = Settings()
    advertised = services["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"].split(",")
    assert f"INSIDE://{settings.kafka}" in advertised
    assert settings.mongo.get_secret_value() == f"mongodb://mongo:{services['mongo']['ports'][0]['target']}"
    assert settings.allow_nets == []
    waits = {server: wait["condition"] for server, wait in services[name]["depends_on"].items()}
    assert waits == {"kafka": "service_healthy", "mongo": "service_healthy"}


@pytest.mark.parametrize("name", SERVICES)
@pytest.mark.parametrize("ready", [True, False])
async def test_a_service_is_healthy_when_it_is_ready(services, name, ready):
    service = services[name]
    assert service["command"] == ["run", name]
    assert int(service["environment"]["SHAPECRAWL_METRICS_PORT"]) > 0
    form, program, *arguments = service["healthcheck"]["test"]
    assert (form, program) == ("CMD", "python")
    [port] = free_ports(1)
    async with serving_probes(HOST, port, alive=lambda: True, ready=lambda: ready):
        check = await asyncio.create_subprocess_exec(
            sys.executable, *arguments, env=os.environ | {"SHAPECRAWL_METRICS_PORT": str(port)}
        )
        assert await check.wait() == (0 if ready else 1)


def test_the_servers_are_the_tested_versions(services):
    assert services["kafka"]["image"] == f"apache/kafka:{KAFKA_VERSION}"
    assert services["mongo"]["image"] == f"mongo:{MONGO_VERSION}"


def test_the_servers_keep_their_data_in_volumes(services):
    folders = {"kafka": services["kafka"]["environment"]["KAFKA_LOG_DIRS"], "mongo": "/data/db"}
    for name, folder in folders.items():
        assert [(mount["type"], mount["target"]) for mount in services[name]["volumes"]] == [
            ("volume", folder)
        ]


def test_the_host_reaches_the_servers_on_loopback_only(services):
    published = {
        name: [f"{port['host_ip']}:{port['published']}" for port in service["ports"]]
        for name, service in services.items()
        if "ports" in service
    }
    assert published == {
        "kafka": ["127.0.0.1:9092"],
        "mongo": ["127.0.0.1:27017"],
        "search": ["127.0.0.1:8000"],
        "prometheus": ["127.0.0.1:9090"],
        "grafana": ["127.0.0.1:3000"],
    }
    assert "OUTSIDE://127.0.0.1:9092" in services["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"]


def mounted(service, path):
    """The file of the checkout that the service's container sees at `path`."""
    [mount] = [mount for mount in service["volumes"] if Path(path).is_relative_to(mount["target"])]
    assert mount["read_only"]
    return Path(mount["source"], Path(path).relative_to(mount["target"]))


def test_the_renderer_is_built_from_its_own_target(services, with_renderer):
    assert with_renderer.keys() - services.keys() == {"renderer"}
    renderer = with_renderer["renderer"]
    assert (renderer["command"], renderer["build"]["target"]) == (["run", "renderer"], "renderer")
    assert renderer["image"] != services["parser"]["image"]


def test_prometheus_scrapes_every_service(with_models, with_renderer):
    config = yaml.safe_load(mounted(with_models["prometheus"], "/etc/prometheus/prometheus.yml").read_text())
    [job] = config["scrape_configs"]
    [found] = job["dns_sd_configs"]
    assert found["names"] == [*SERVICES, "embedder", "renderer", "watcher"]
    for name in found["names"]:
        variables = (with_models | with_renderer)[name]["environment"]
        listening = variables["SHAPECRAWL_METRICS_HOST"], int(variables["SHAPECRAWL_METRICS_PORT"])
        assert listening == ("0.0.0.0", found["port"])


def test_grafana_is_given_prometheus_and_the_dashboards(services):
    grafana = services["grafana"]

    def provisioned(kind):
        [file] = mounted(grafana, f"/etc/grafana/provisioning/{kind}").iterdir()
        return yaml.safe_load(file.read_text())

    [source] = provisioned("datasources")["datasources"]
    assert source["url"] == f"http://prometheus:{services['prometheus']['ports'][0]['target']}"
    [provider] = provisioned("dashboards")["providers"]
    files = list(mounted(grafana, provider["options"]["path"]).rglob("*.json"))
    assert sorted(file.stem for file in files) == ["crawl-quality", "pipeline-health"]
    assert mounted(grafana, grafana["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"]) in files
