"""What Helm makes of the chart."""

import tomllib

import pytest
import yaml

from scripts.reference import ROOT
from shapecrawl_runtime.bus.kafka.acls import acls
from shapecrawl_runtime.settings import ENV_PREFIX, Settings
from shapecrawl_schemas.services import GROUPS, SERVICES
from tests.support.chart import CHART, EXTRAS, LEAST, MOST, OPERATORS, SIDECAR, helm, of_kind, pods, rendered

EMBEDDER = {"embedder": {"enabled": True}}


@pytest.fixture(scope="module")
def everything():
    return rendered(MOST | OPERATORS | {"settings": {"SHAPECRAWL_PREFIX": "team."}})


def variables(pod):
    return {each["name"]: each.get("value") for each in pod["spec"]["containers"][0]["env"]}


def selected(selector, objects):
    return {
        name for name, pod in pods(objects).items() if selector.items() <= pod["metadata"]["labels"].items()
    }


@pytest.mark.parametrize("values", [LEAST, MOST | OPERATORS], ids=["least", "all"])
def test_it_passes_lint(values):
    done = helm("lint", "--strict", values=values)
    assert done.returncode == 0, done.stdout + done.stderr


def test_only_those_who_use_s3_get_its_keys():
    s3 = {
        "originals": "s3://abc/o",
        "warc": "s3://abc/w",
        "region": "eu-west-1",
        "credentials": {"secret": "k"},
    }
    found = {name: variables(pod) for name, pod in pods(rendered(MOST | {"s3": s3})).items()}

    def having(variable):
        return {name.rpartition("-")[2]: own[variable] for name, own in found.items() if variable in own}

    users = ["indexer", "search", "setup", "warc"]
    assert having("AWS_SECRET_ACCESS_KEY") == having("AWS_ACCESS_KEY_ID") == dict.fromkeys(users)
    assert having("AWS_REGION") == dict.fromkeys(users, "eu-west-1")
    assert having("SHAPECRAWL_ORIGINALS") == dict.fromkeys(users[:3], "s3://abc/o")
    assert having("SHAPECRAWL_WARC_UPLOAD") == {"warc": "s3://abc/w"}


def test_it_names_this_release():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == version


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"image": {}}, "Set image.repository"),
        ({"search": {}}, "Set search.token.secret"),
        ({"shaper": {"replica": 3}}, "'replica' not allowed"),
        ({"settings": {"SHAPECRAWL_CONTACTS": "a"}}, "'SHAPECRAWL_CONTACTS' not allowed"),
        ({"settings": {"SHAPECRAWL_KAFKA_PASSWORD": "a"}}, "'SHAPECRAWL_KAFKA_PASSWORD' not allowed"),
        ({"shaper": {"resources": {"limits": {"cpu": None}}}}, "missing property 'cpu'"),
        ({"kafka": {"brokers": "a:1", "security": "sasl_ssl"}}, "set kafka.user"),
        ({"kafka": {"brokers": "a:1", "ca": {"secret": "a"}}}, "need kafka.security ssl"),
        ({"search": LEAST["search"] | {"replicas": 2}}, "cannot share one volume"),
        ({"shaper": {"resources": {"limits": {"cpu": "1500m"}}}}, "shaper.resources.limits.memory to 1792Mi"),
        ({"parser": {"resources": {"limits": {"memory": "1G"}}}}, "parser.resources.limits.memory to 1024Mi"),
        ({"settings": {"SHAPECRAWL_WORK_MEMORY": 1100}}, "parser.resources.limits.memory to 1356Mi"),
        ({"settings": {"SHAPECRAWL_MODELS": "on"}}, "'SHAPECRAWL_MODELS' not allowed"),
        (
            EMBEDDER | {"settings": {"SHAPECRAWL_MODEL_MEMORY": 4000}},
            "embedder.resources.limits.memory to 4512Mi",
        ),
        (EMBEDDER | {"image": MOST["image"]}, "set embedder.image.digest"),
        ({"embedder": OPERATORS["embedder"], "indexer": {"replicas": 1}}, "SHAPECRAWL_JOB_WINDOW to 96"),
        ({"networkPolicy": {"enabled": True}}, "Set networkPolicy.servers"),
        (
            {"pods": {"extraEnv": [{"name": "HOME", "value": "/"}]}},
            "already has HOME",
        ),
        ({"parser": {"extraVolumeMounts": [{"name": "a", "mountPath": "/a"}]}}, "The parser pod mounts a,"),
        ({"serviceAccount": {"annotations": {"a": "b"}}}, "need serviceAccount.create"),
    ],
)
def test_wrong_values_are_refused_with_their_cause(wrong, cause):
    done = helm("template", values=LEAST | wrong)
    assert done.returncode == 1
    assert cause in done.stderr


def test_every_pod_is_confined_and_has_time_to_drain(everything):
    assert pods(everything).keys() == {*SERVICES, "setup"}
    known = {ENV_PREFIX + name.upper() for name in Settings.model_fields}
    for pod in pods(everything).values():
        spec = pod["spec"]
        assert spec["containers"][0]["securityContext"]["readOnlyRootFilesystem"] is True
        assert spec["enableServiceLinks"] is spec["automountServiceAccountToken"] is False
        assert spec["terminationGracePeriodSeconds"] >= 50
        assert variables(pod).keys() - known <= {
            "HOME",
            "HF_HOME",
            "HF_ENDPOINT",
            "HF_TOKEN",
            "OMP_NUM_THREADS",
        }


def test_only_those_who_need_a_secret_get_it(everything):
    for variable, names in ("SHAPECRAWL_TOKEN", ["search"]), ("SHAPECRAWL_PROXY", ["fetcher", "watcher"]):
        assert [name for name, pod in pods(everything).items() if variable in variables(pod)] == names
    holders = {name for name, pod in pods(everything).items() if "HF_TOKEN" in variables(pod)}
    assert holders == {"embedder", "search"}


def test_extras_reach_every_pod_and_a_service_adds_its_own():
    objects = rendered(LEAST | EXTRAS)
    accounts = {name: each["metadata"] for name, each in of_kind(objects, "ServiceAccount").items()}
    for name, pod in pods(objects).items():
        spec, [container] = pod["spec"], pod["spec"]["containers"]
        assert variables(pod)["AWS_REGION"] == "eu-west-1"
        assert variables(pod)["TZ"] == ("CET" if name == "indexer" else "UTC")
        assert len(container["envFrom"]) == (2 if name == "indexer" else 1)
        assert EXTRAS["pods"]["extraVolumeMounts"][0] in container["volumeMounts"]
        assert EXTRAS["pods"]["extraVolumes"][0] in spec["volumes"]
        assert spec["initContainers"] == [SIDECAR | {"restartPolicy": "Always"}]
        account = accounts["setup" if name == "setup" else None]
        assert spec["serviceAccountName"] == account["name"]
        assert account["annotations"]["eks.amazonaws.com/role-arn"] == "arn:role"
        assert ("helm.sh/hook" in account["annotations"]) == (name == "setup")


def test_only_fetchers_mount_the_logins():
    templates = pods(rendered(LEAST | {"fetcher": {"credentials": {"secret": "site-logins"}}}))
    for word in "site-logins", "SHAPECRAWL_CREDENTIALS":
        assert [name for name, pod in templates.items() if word in str(pod)] == ["fetcher"]
    assert (
        variables(templates["fetcher"])["SHAPECRAWL_CREDENTIALS"] == "/etc/shapecrawl/logins/credentials.txt"
    )
    assert "'mountPath': '/etc/shapecrawl/logins'" in str(templates["fetcher"])


def test_the_embedder_turns_the_models_on_everywhere_and_only_two_services_get_their_image():
    assert {variables(pod)["SHAPECRAWL_MODELS"] for pod in pods(rendered(LEAST)).values()} == {"off"}
    templates = pods(rendered(LEAST | EMBEDDER | {"image": {"repository": "r", "tag": "2"}}))
    for name, pod in templates.items():
        [container] = pod["spec"]["containers"]
        loads = name in ("embedder", "search")
        assert variables(pod)["SHAPECRAWL_MODELS"] == "on"
        assert container["image"] == ("r:2-models" if loads else "r:2")
        writable = {mount["mountPath"] for mount in container["volumeMounts"] if not mount.get("readOnly")}
        assert (variables(pod).get("HF_HOME") in writable) == loads
    search = templates["search"]["spec"]["containers"][0]["resources"]
    model = Settings.model_fields["model_memory"].default
    assert search["limits"]["memory"] == f"{2048 + model}Mi"
    assert search["requests"]["memory"] == f"{512 + model // 3}Mi"


def test_the_embedder_alone_gets_the_gpu_and_shares_its_cache_with_search(everything):
    specs = {name: pod["spec"] for name, pod in pods(everything).items()}
    for name, spec in specs.items():
        has_gpu = "nvidia.com/gpu" in spec["containers"][0]["resources"]["limits"]
        assert has_gpu == ("runtimeClassName" in spec) == (name == "embedder")
    claim = of_kind(everything, "PersistentVolumeClaim")["embedder"]
    assert claim["spec"]["accessModes"] == ["ReadWriteMany"]
    for name in "embedder", "search":
        claims = {each["name"]: each.get("persistentVolumeClaim") for each in specs[name]["volumes"]}
        assert claims["cache"] == {"claimName": claim["metadata"]["name"]}
        assert claims["models"] == {"claimName": "models", "readOnly": True}


def test_settings_arrive_as_they_were_written():
    settings = {
        "SHAPECRAWL_WARC_FILE_BYTES": 2_000_000_000,
        "SHAPECRAWL_KEEP_ORIGINALS": False,
        "SHAPECRAWL_FETCH_TIMEOUT": 120.5,
        "SHAPECRAWL_CONTACT": 'a: "$(HOME)"',
    }
    pod = pods(rendered(LEAST | {"settings": settings}))["fetcher"]
    assert [variables(pod)[name] for name in settings] == ["2000000000", "false", "120.5", 'a: "$$(HOME)"']
    assert pod["spec"]["terminationGracePeriodSeconds"] == 151


def test_selectors_pick_their_own_pods(everything):
    for name, budget in of_kind(everything, "PodDisruptionBudget").items():
        assert selected(budget["spec"]["selector"]["matchLabels"], everything) == {name}
        for spread in pods(everything)[name]["spec"]["topologySpreadConstraints"]:
            assert selected(spread["labelSelector"]["matchLabels"], everything) == {name}
    monitor = of_kind(everything, "ServiceMonitor")[None]["spec"]
    scraped = [
        name
        for each in everything
        if each["kind"] == "Service"
        and monitor["selector"]["matchLabels"].items() <= each["metadata"]["labels"].items()
        and each["spec"]["ports"][0]["name"] == monitor["endpoints"][0]["port"]
        for name in selected(each["spec"]["selector"], everything)
    ]
    assert sorted(scraped) == sorted(SERVICES)


def test_only_fetchers_may_reach_the_web_and_those_who_load_models_its_https(everything):
    policies = {name: each["spec"] for name, each in of_kind(everything, "NetworkPolicy").items()}
    assert selected(policies[None]["podSelector"]["matchLabels"], everything) == pods(everything).keys()
    assert {port["port"] for rule in policies[None]["egress"] for port in rule["ports"]} == {53, 9093, 27017}
    assert selected(policies["fetcher"]["podSelector"]["matchLabels"], everything) == {"fetcher"}
    assert policies.keys() == {None, "fetcher", "watcher", "embedder", "search"}
    assert policies["watcher"]["egress"] == policies["fetcher"]["egress"]
    for name in "embedder", "search":
        assert selected(policies[name]["podSelector"]["matchLabels"], everything) == {name}
        assert policies[name]["egress"][0] == policies["fetcher"]["egress"][0] | {"ports": [{"port": 443}]}
    assert len(policies["embedder"]["egress"]) == 1
    _, to_replicas = policies["search"]["egress"]
    assert to_replicas == {
        "to": [{"podSelector": policies["search"]["podSelector"]}],
        "ports": [{"port": 8000}],
    }
    service = of_kind(everything, "Deployment")["search"]["metadata"]["name"]
    [container] = pods(everything)["search"]["spec"]["containers"][:1]
    assert {"name": "SHAPECRAWL_SEARCH_URL", "value": f"http://{service}:80"} in container["env"]
    offline = rendered(MOST | {"networkPolicy": MOST["networkPolicy"] | {"hub": []}})
    assert of_kind(offline, "NetworkPolicy").keys() == {None, "fetcher", "watcher", "search"}
    assert of_kind(offline, "NetworkPolicy")["search"]["spec"]["egress"] == [to_replicas]


@pytest.mark.parametrize("name", ["parser", "shaper", "embedder"])
def test_keda_watches_what_the_service_reads(everything, name):
    scaled, deployment = of_kind(everything, "ScaledObject")[name], of_kind(everything, "Deployment")[name]
    triggers = {each["metadata"]["topic"]: each for each in scaled["spec"]["triggers"]}
    assert triggers.keys() == {f"team.{topic}" for topic in GROUPS[name].reads}
    reads = {(acl.resource, acl.name) for acl in acls([name], "team.") if "Read" in acl.operations}
    assert scaled["spec"]["scaleTargetRef"]["name"] == deployment["metadata"]["name"]
    assert "replicas" not in deployment["spec"]
    login = of_kind(everything, "TriggerAuthentication")[name]
    for topic, trigger in triggers.items():
        assert {("topic", topic), ("group", trigger["metadata"]["consumerGroup"])} <= reads
        assert trigger["authenticationRef"]["name"] == login["metadata"]["name"]


@pytest.mark.parametrize("name", ["shaper", "embedder"])
def test_a_full_window_of_jobs_asks_for_every_replica(everything, name):
    indexers = of_kind(everything, "Deployment")["indexer"]["spec"]["replicas"]
    lag = indexers * Settings.model_fields["job_window"].default
    spec = of_kind(everything, "ScaledObject")[name]["spec"]
    [trigger] = [
        each["metadata"] for each in spec["triggers"] if each["metadata"]["topic"] == "team.images.todo"
    ]
    assert lag / int(trigger["lagThreshold"]) >= spec["maxReplicaCount"]
    # Under `latest`, a group that has never run would not see the jobs that wait for it.
    assert trigger["offsetResetPolicy"] == "earliest"


def test_the_rules_and_dashboards_are_those_of_the_checkout(everything):
    rules = yaml.safe_load((ROOT / "deploy/prometheus/rules.yaml").read_text())
    assert of_kind(everything, "PrometheusRule")[None]["spec"] == rules
    files = {f"shapecrawl-{path.name}": path.read_text() for path in ROOT.glob("deploy/grafana/*.json")}
    assert of_kind(everything, "ConfigMap")["dashboards"]["data"] == files != {}
