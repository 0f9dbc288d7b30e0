"""The Helm chart's values.schema.json. It is generated, so that it knows the names of the settings."""

import json
from typing import Any

from shapecrawl_runtime.settings import ENV_PREFIX, Settings

Schema = dict[str, Any]

# The chart sets these itself, from other values.
_TAKEN = {
    *("originals", "warc_upload"),
    *("data", "mongo", "create_topics", "workers", "searches", "proxy", "ca_file", "warc_folder"),
    *("token", "read_token", "serve_host", "serve_port", "metrics_host", "metrics_port", "models"),
    "credentials",
}

_TEXT: Schema = {"type": "string"}
_IN_S3: Schema = {"type": "string", "pattern": "^(s3://.+)?$"}
_FLAG: Schema = {"type": "boolean"}
_POSITIVE: Schema = {"type": "integer", "minimum": 1}
_QUANTITY: Schema = {"type": ["string", "number"], "pattern": r"^[0-9.]+(m|k|[MGT]|[KMGT]i)?$"}
_LABELS: Schema = {"type": "object", "additionalProperties": _TEXT}
_TEXTS: Schema = {"type": "array", "items": _TEXT}
_OBJECT: Schema = {"type": "object"}
_OBJECTS: Schema = {"type": "array", "items": _OBJECT}
_PLACEMENT = {
    "nodeSelector": _LABELS,
    "tolerations": _OBJECTS,
    "affinity": {"type": "object"},
    "podLabels": _LABELS,
    "podAnnotations": _LABELS,
    "priorityClassName": _TEXT,
    "runtimeClassName": _TEXT,
    **{
        name: {"$ref": f"#/definitions/{name}"}
        for name in ("extraEnv", "extraEnvFrom", "extraVolumes", "extraVolumeMounts", "sidecars")
    },
}


def _only(optional: Schema | None = None, /, **required: Schema) -> Schema:
    properties = required | (optional or {})
    return {
        "type": "object",
        "additionalProperties": False,
        "required": [*required],
        "properties": properties,
    }


def _one_of(*words: str) -> Schema:
    return {"enum": words}


def _shared(name: str) -> Schema:
    return {"$ref": f"#/definitions/{name}"}


def _list_of(*required: str) -> Schema:
    """Of Kubernetes' own objects, whose other fields its API checks."""
    return {"type": "array", "items": {"type": "object", "required": required}}


def _service(**own: Schema) -> Schema:
    return _only(
        _PLACEMENT, replicas={"type": "integer", "minimum": 0}, resources=_shared("resources"), **own
    )


def _volume(**own: Schema) -> Schema:
    modes = _one_of("ReadWriteOnce", "ReadWriteOncePod", "ReadWriteMany")
    return _only(existingClaim=_TEXT, storageClass=_TEXT, accessMode=modes, size=_QUANTITY, **own)


def chart_schema() -> str:
    secret = _shared("secret")
    amounts = {"cpu": _QUANTITY, "memory": _QUANTITY, "ephemeral-storage": _QUANTITY}
    # A device's name has its vendor's domain, as in nvidia.com/gpu.
    devices = {"patternProperties": {"^[a-z0-9.-]+/[A-Za-z0-9_.-]+$": _QUANTITY}}
    autoscaling = _only(enabled=_FLAG, maxReplicas=_POSITIVE, lag=_POSITIVE)
    scaled = _service(autoscaling=autoscaling)
    image = {
        "repository": _TEXT,
        "tag": _TEXT,
        "digest": {"type": "string", "pattern": "^(sha256:[0-9a-f]{64})?$"},
    }
    free = [name for name in Settings.model_fields if name not in _TAKEN and not name.startswith("kafka")]
    definitions = {
        "secret": _only(secret=_TEXT, key={"type": "string", "minLength": 1}),
        # Without a CPU limit, the workers would be counted by the node's cores.
        "resources": _only(requests=_only(amounts) | devices, limits=_only(amounts, cpu=_QUANTITY) | devices),
        "extraEnv": {"type": "array", "items": _only({"value": _TEXT, "valueFrom": _OBJECT}, name=_TEXT)},
        "extraEnvFrom": {
            "type": "array",
            "items": _only({"prefix": _TEXT, "secretRef": _OBJECT, "configMapRef": _OBJECT}),
        },
        "extraVolumes": _list_of("name"),
        "extraVolumeMounts": _list_of("name", "mountPath"),
        "sidecars": _list_of("name", "image"),
        "setting": {"type": ["string", "number", "boolean"]},
    }
    values = _only(
        # Helm hands `global`, and a parent's switch, to a chart that is a dependency.
        {"global": {"type": "object"}, "enabled": _FLAG},
        image=_only(
            **image,
            pullPolicy=_one_of("Always", "IfNotPresent", "Never"),
            pullSecrets=_TEXTS,
        ),
        kafka=_only(
            brokers=_TEXT,
            security=_one_of("plaintext", "ssl", "sasl_plaintext", "sasl_ssl"),
            mechanism=_one_of("plain", "scram-sha-256", "scram-sha-512"),
            user=_TEXT,
            password=secret,
            ca=secret,
            certificate=_only(secret=_TEXT, certKey=_TEXT, keyKey=_TEXT),
        ),
        mongo=_only(uri=secret, ca=secret, certificate=secret),
        s3=_only(
            originals=_IN_S3,
            warc=_IN_S3,
            region=_TEXT,
            endpoint=_TEXT,
            credentials=_only(secret=_TEXT, idKey=_TEXT, secretKey=_TEXT),
        ),
        settings=_only({ENV_PREFIX + name.upper(): _shared("setting") for name in free}),
        setup=_only(
            _PLACEMENT,
            enabled=_FLAG,
            createTopics=_FLAG,
            deadlineSeconds=_POSITIVE,
            resources=_shared("resources"),
        ),
        fetcher=_service(proxy=secret, ca=secret, credentials=secret),
        parser=scaled,
        shaper=scaled,
        indexer=_service(),
        search=_service(
            token=secret,
            readToken=secret,
            service=_only(type=_one_of("ClusterIP", "NodePort", "LoadBalancer"), port=_POSITIVE),
            volume=_volume(perPod=_FLAG),
        ),
        renderer=_service(enabled=_FLAG, image=_only(**image)),
        embedder=_service(
            enabled=_FLAG,
            image=_only(**image),
            autoscaling=autoscaling,
            cache=_only(shared=_FLAG, existingClaim=_TEXT, storageClass=_TEXT, size=_QUANTITY),
            modelsClaim=_TEXT,
            hub=_only(endpoint={"type": "string", "pattern": "^(https?://.+)?$"}, token=secret),
        ),
        watcher=_service(enabled=_FLAG),
        warc=_service(enabled=_FLAG, volume=_volume()),
        pods=_only(
            _PLACEMENT | {"user": {"type": ["integer", "null"], "minimum": 1}},
            serviceAccountName=_TEXT,
            spreadOver=_TEXTS,
        ),
        serviceAccount=_only(create=_FLAG, annotations=_LABELS),
        ingress=_only(enabled=_FLAG, className=_TEXT, host=_TEXT, tlsSecret=_TEXT, annotations=_LABELS),
        serviceMonitor=_only(
            enabled=_FLAG, interval={"type": "string", "pattern": "^[0-9]+[sm]$"}, labels=_LABELS
        ),
        prometheusRule=_only(enabled=_FLAG, labels=_LABELS),
        dashboards=_only(enabled=_FLAG, labels=_LABELS),
        networkPolicy=_only(enabled=_FLAG, dns=_OBJECTS, servers=_OBJECTS, web=_OBJECTS, hub=_OBJECTS),
    )
    head = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "$comment": "`python -m scripts.reference` writes this file.",
    }
    return json.dumps(head | values | {"definitions": definitions}, indent=2) + "\n"
