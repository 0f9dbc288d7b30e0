"""Each container of the chart and of Compose, as a process. Only addresses, ports and paths are replaced."""

import asyncio
import json
import math
import os
import subprocess
import sys
from contextlib import ExitStack

import pytest

from scripts.cluster import SERVICES as REQUIRED_SERVICES
from scripts.reference import ROOT
from shapecrawl_schemas.services import SERVICES
from tests.support.chart import IMAGE, STRIMZI, call, pods, rendered
from tests.support.containers import Container, running
from tests.support.deployment import Deployment, eventually
from tests.support.secured_servers import PASSWORD, Certificate, SecuredKafka, SecuredMongo
from tests.support.servers import needing

TOKEN = "a-token-of-the-test"


def execute(container, *arguments):
    """As `kubectl exec` does. Without arguments, the container's own command."""
    command = [container.command[0], *arguments] if arguments else container.command
    environment = os.environ | container.variables
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)


def check_the_api(search, port):
    assert search.get(port, "/api/v1/crawls").status_code == 401
    assert search.get(port, "/api/v1/crawls", headers={"Authorization": f"Bearer {TOKEN}"}).status_code == 200


@pytest.fixture
def platform(tmp_path):
    """The brokers' address and the Secrets that strimzi-values.yaml expects."""
    certificate = Certificate(tmp_path, "server")
    kafka = SecuredKafka(tmp_path / "kafka", certificate, certificate, ["shapecrawl"])
    mongo = SecuredMongo(tmp_path / "mongo", certificate)
    with ExitStack() as started:
        for server in mongo, kafka:
            started.callback(server.kill)
            with needing():
                server.launch()
        acls = Deployment(tmp_path).lines("topics", "--json", "--may-create")
        mongo.wait_until_ready()
        mongo.add_users("shapecrawl", writer="readWrite")
        kafka.wait_until_ready()
        asyncio.run(kafka.allow(acls))
        uri = mongo.url("writer").replace(str(certificate.cert), "/etc/shapecrawl/mongo-ca/ca.crt")
        authority = {"ca.crt": certificate.cert.read_text()}
        secrets = {
            "shapecrawl": {"password": PASSWORD},
            "kafka-cluster-ca-cert": authority,
            "shapecrawl-mongo": authority | {"uri": uri},
            "shapecrawl-api": {"token": TOKEN},
        }
        yield kafka.listeners["sasl_ssl"], secrets


def from_pod(folder, pod, secrets):
    """The kubelet's part: Secrets, the CPU limit rounded up, and volumes."""
    [spec] = pod["spec"]["containers"]

    def value(variable):
        match variable:
            case {"value": text}:
                return text
            case {"valueFrom": {"secretKeyRef": {"name": name, "key": key}}}:
                return secrets[name][key]
            case {"valueFrom": {"resourceFieldRef": {"resource": "limits.cpu", "divisor": "1"}}}:
                return str(math.ceil(spec["resources"]["limits"]["cpu"]))

    container = Container(folder, spec["args"], {each["name"]: value(each) for each in spec["env"]})
    volumes = {each["name"]: each for each in pod["spec"]["volumes"]}
    for mount in spec["volumeMounts"]:
        place = container.path(mount["mountPath"])
        place.mkdir(parents=True)
        if secret := volumes[mount["name"]].get("secret"):
            for item in secret["items"]:
                (place / item["path"]).write_text(secrets[secret["secretName"]][item["key"]])
    return container


def test_the_charts_containers_become_ready_with_tls_and_passwords(platform, models, tmp_path):
    from huggingface_hub.constants import HF_HOME

    brokers, secrets = platform
    values = STRIMZI | IMAGE | {"kafka": STRIMZI["kafka"] | {"brokers": brokers}}
    optional = {name: {"enabled": True} for name, service in SERVICES.items() if service.optional}
    templates = pods(rendered(values | optional | {"setup": {"createTopics": True}}))
    containers = {name: from_pod(tmp_path / "pods" / name, pod, secrets) for name, pod in templates.items()}
    for name in "embedder", "search":  # As with a shared cache that is already filled.
        cache = containers[name].path("/cache")
        cache.rmdir()
        cache.symlink_to(HF_HOME)
    job = containers.pop("setup")
    # The broker learns of ACLs a moment late, and a Job tries again too.
    tries = []
    eventually(lambda: tries.append(execute(job)) or tries[-1].returncode == 0 or len(tries) > 3)
    assert tries[-1].returncode == 0, tries[-1].stderr

    assert containers.keys() == SERVICES.keys()
    with running(containers.values()):
        for name, container in containers.items():
            [spec] = templates[name]["spec"]["containers"]
            ports = {port["name"]: port["containerPort"] for port in spec["ports"]}
            for probe in "startupProbe", "livenessProbe", "readinessProbe":
                request = spec[probe]["httpGet"]
                eventually(lambda: container.get(ports[request["port"]], request["path"]).is_success)  # noqa: B023
            if name == "search":
                check_the_api(container, ports["http"])
        doctor = execute(containers["search"], "doctor")
        assert doctor.returncode == 0, doctor.stdout + doctor.stderr

    # With a read-only root, nothing else could have been written.
    for name, container in containers.items():
        mounts = [
            container.path(m["mountPath"]) for m in templates[name]["spec"]["containers"][0]["volumeMounts"]
        ]
        files = [path for path in container.folder.rglob("*") if path.is_file() and path != container.log]
        assert [path for path in files if not any(map(path.is_relative_to, mounts))] == []
    assert containers["search"].path("/data/indexes").is_dir()


def test_compose_gives_the_logins_to_fetchers_alone(tmp_path):
    (tmp_path / ".env").write_text(f"SHAPECRAWL_CREDENTIALS={tmp_path / 'logins.txt'}\n")
    files = [f"--file={ROOT / name}" for name in ("docker-compose.yml", "docker-compose.logins.yml")]
    options = f"--env-file={tmp_path / '.env'}", "--profile=command"
    config = json.loads(call("docker-compose", *files, *options, "config", "--format=json").stdout)
    assert config["secrets"]["credentials"]["file"] == str(tmp_path / "logins.txt")
    services = config["services"]
    assert [name for name, each in services.items() if "secrets" in each] == ["fetcher"]
    assert services["fetcher"]["environment"]["SHAPECRAWL_CREDENTIALS"] == "/run/secrets/credentials"


def test_composes_containers_become_ready(cluster_env, tmp_path):
    (tmp_path / ".env").write_text(f"SHAPECRAWL_TOKEN={TOKEN}\n")
    options = f"--file={ROOT / 'docker-compose.yml'}", f"--env-file={tmp_path / '.env'}", "--profile=command"
    done = call("docker-compose", *options, "config", "--format=json")
    assert (done.returncode, done.stderr) == (0, "")
    everything = json.loads(done.stdout)["services"]
    [image] = [each["image"] for each in everything.values() if "build" in each]
    services = {name: each for name, each in everything.items() if each["image"] == image}
    # On the shared servers, a prefix and a database are part of the address.
    servers = {name: value for name, value in cluster_env.items() if name != "SHAPECRAWL_PARTITIONS"}
    containers = {
        name: Container(tmp_path / name, each["command"] or [], each["environment"] | servers)
        for name, each in services.items()
    }
    command = containers.pop("shapecrawl")
    assert containers.keys() == {*REQUIRED_SERVICES, "watcher"}
    with running(containers.values()):
        for name, container in containers.items():
            _, _, *check = services[name]["healthcheck"]["test"]
            environment = os.environ | container.variables
            eventually(lambda: subprocess.run([sys.executable, *check], env=environment).returncode == 0)  # noqa: B023
        check_the_api(containers["search"], services["search"]["ports"][0]["target"])
        doctor = execute(command, "doctor")
        assert doctor.returncode == 0, doctor.stdout + doctor.stderr
