"""The Helm chart, as the real Helm renders it."""

import json
import os
import subprocess

import yaml

from scripts.kubernetes import tool
from scripts.reference import ROOT
from tests.support.servers import needing

CHART = ROOT / "deploy" / "helm" / "shapecrawl"
STRIMZI = yaml.safe_load((CHART.parent / "strimzi-values.yaml").read_text())
IMAGE = {"image": {"repository": "registry.example/shapecrawl"}}
LEAST = IMAGE | {
    "kafka": {"brokers": "kafka:9092"},
    "mongo": {"uri": {"secret": "mongo"}},
    "search": {"token": {"secret": "api"}},
}
# Every option that needs no operator.
MOST = STRIMZI | {
    "image": IMAGE["image"] | {"digest": "sha256:" + "0" * 64, "pullSecrets": ["registry"]},
    "kafka": STRIMZI["kafka"] | {"certificate": {"secret": "client"}},
    "mongo": STRIMZI["mongo"] | {"certificate": {"secret": "client"}},
    "fetcher": {"proxy": {"secret": "web"}, "ca": {"secret": "web"}, "nodeSelector": {"egress": "yes"}},
    "search": STRIMZI["search"] | {"replicas": 2, "volume": {"perPod": True}, "readToken": {"secret": "api"}},
    "watcher": {"enabled": True},
    "renderer": {"enabled": True, "image": {"digest": "sha256:" + "2" * 64}},
    "embedder": {
        "enabled": True,
        "image": {"digest": "sha256:" + "1" * 64},
        "resources": {"limits": {"nvidia.com/gpu": 1}},
        "runtimeClassName": "nvidia",
        "nodeSelector": {"gpu": "yes"},
        "tolerations": [{"key": "nvidia.com/gpu", "operator": "Exists"}],
        "cache": {"shared": True},
        "modelsClaim": "models",
        "hub": {"endpoint": "https://hub.example", "token": {"secret": "hub"}},
    },
    "warc": {"enabled": True, "volume": {"storageClass": "slow"}},
    "pods": {
        "podLabels": {"team": "a"},
        "podAnnotations": {"a": "b"},
        "tolerations": [{"operator": "Exists"}],
    },
    "ingress": {"enabled": True, "className": "web", "host": "shapes.example", "tlsSecret": "tls"},
    "dashboards": {"enabled": True},
}
SIDECAR = {
    "name": "proxy",
    "image": "registry.example/proxy",
    "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
}
EXTRAS = {
    "serviceAccount": {"create": True, "annotations": {"eks.amazonaws.com/role-arn": "arn:role"}},
    "pods": {
        "extraEnv": [{"name": "AWS_REGION", "value": "eu-west-1"}, {"name": "TZ", "value": "UTC"}],
        "extraEnvFrom": [{"secretRef": {"name": "s3"}}],
        "extraVolumes": [{"name": "config", "configMap": {"name": "config"}}],
        "extraVolumeMounts": [{"name": "config", "mountPath": "/config"}],
        "sidecars": [SIDECAR],
    },
    "indexer": {
        "extraEnv": [{"name": "TZ", "value": "CET"}],
        "extraEnvFrom": [{"configMapRef": {"name": "more"}}],
    },
}
OPERATORS = {
    "parser": {"autoscaling": {"enabled": True}},
    "shaper": {"autoscaling": {"enabled": True}},
    "embedder": MOST["embedder"] | {"replicas": 0, "autoscaling": {"enabled": True}},
    "serviceMonitor": {"enabled": True, "labels": {"release": "monitoring"}},
    "prometheusRule": {"enabled": True},
}


def call(name, *arguments, given="", kubeconfig=os.devnull):
    """Never with the developer's own kubeconfig, nor with variables that name another cluster."""
    with needing():
        program = tool(name)
    environment = {"KUBECONFIG": str(kubeconfig), "HOME": os.path.dirname(kubeconfig)}
    return subprocess.run(
        [program, *arguments], input=given, env=environment, capture_output=True, text=True, timeout=120
    )


def helm(*arguments, values, **options):
    return call("helm", *arguments, CHART, "--values=-", given=json.dumps(values), **options)


def rendered(values, release="shapecrawl", namespace="crawl"):
    done = helm("template", release, f"--namespace={namespace}", values=values)
    assert done.returncode == 0, done.stderr
    return [each for each in yaml.load_all(done.stdout, yaml.CSafeLoader) if each]


def of_kind(objects, *kinds):
    """By component; None is the key of what belongs to the whole release."""
    found = (each for each in objects if each["kind"] in kinds)
    return {each["metadata"]["labels"].get("app.kubernetes.io/component"): each for each in found}


def pods(objects):
    return {name: each["spec"]["template"] for name, each in of_kind(objects, "Job", "Deployment").items()}
