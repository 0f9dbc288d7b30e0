"""A real kube-apiserver judges the chart. Without a kubelet, no pod runs."""

import json
from copy import deepcopy

import pytest

from scripts.kubernetes import ApiServer, Etcd
from tests.support.chart import EXTRAS, LEAST, MOST, call, helm, pods, rendered
from tests.support.servers import needing

RESTRICTED = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}


@pytest.fixture(scope="module")
def kubeconfig(tmp_path_factory):
    with needing(), Etcd(tmp_path_factory.mktemp("etcd")) as etcd:
        server = ApiServer(tmp_path_factory.mktemp("apiserver"), etcd)
        server.start()
        try:
            made = create(
                server.kubeconfig,
                {
                    "apiVersion": "v1",
                    "kind": "Namespace",
                    "metadata": {"name": "crawl", "labels": RESTRICTED},
                },
                # No controller is there to make it.
                {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}},
                {
                    "apiVersion": "node.k8s.io/v1",
                    "kind": "RuntimeClass",
                    "metadata": {"name": "nvidia"},
                    "handler": "nvidia",
                },
                dry_run="none",
            )
            assert made.returncode == 0, made.stderr
            yield server.kubeconfig
        finally:
            server.kill()


def create(kubeconfig, *objects, dry_run="server"):
    options = ["--namespace=crawl", f"--dry-run={dry_run}", "--validate=strict", "--warnings-as-errors"]
    given = "\n".join(map(json.dumps, objects))
    return call("kubectl", "create", "--filename=-", *options, given=given, kubeconfig=kubeconfig)


def as_pod(name, template):
    """The level is enforced on pods. Of a Deployment it only warns."""
    metadata = template["metadata"] | {"name": name}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": deepcopy(template["spec"])}


@pytest.mark.parametrize(
    "values",
    [LEAST | {"pods": EXTRAS["pods"]}, MOST, LEAST | {"pods": {"user": None}}],
    ids=["extras", "most", "assigned-user"],
)
def test_every_object_and_pod_is_accepted_without_a_warning(kubeconfig, values):
    # The longest name that Helm allows.
    objects = rendered(values, release="r" * 53)
    objects += [as_pod(name, template) for name, template in pods(objects).items()]
    done = create(kubeconfig, *objects)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.count(" created ") == len(objects)


def test_a_release_is_installed_upgraded_and_removed(kubeconfig):
    # Helm would wait for the job for ever.
    options = "shapes", "--namespace=crawl", "--no-hooks"
    for action, values in ("install", LEAST), ("upgrade", MOST | EXTRAS), ("upgrade", LEAST):
        done = helm(action, *options, values=values, kubeconfig=kubeconfig)
        assert done.returncode == 0, done.stderr
        assert "warning" not in done.stderr.lower()
    assert call("helm", "uninstall", *options, kubeconfig=kubeconfig).returncode == 0
    kinds = "deployments,services,pdb,networkpolicies,ingresses,configmaps,pvc"
    left = call("kubectl", "get", kinds, "--namespace=crawl", "--output=json", kubeconfig=kubeconfig)
    # A deleted claim lingers, since no controller lifts its finalizer.
    kept = [each["metadata"] for each in json.loads(left.stdout)["items"]]
    assert [each["name"] for each in kept if "deletionTimestamp" not in each] == ["shapes-shapecrawl-warc"]


def test_a_lax_pod_or_a_mistyped_field_is_not_accepted(kubeconfig):
    objects = rendered(LEAST)
    deployment = next(each for each in objects if each["kind"] == "Deployment")
    mistyped = deepcopy(deployment)
    mistyped["spec"]["replica"] = 1
    template = deployment["spec"]["template"]
    del template["spec"]["securityContext"]["seccompProfile"]
    for wrong, cause in [
        (as_pod("lax", template), 'forbidden: violates PodSecurity "restricted'),
        (deployment, 'Warning: would violate PodSecurity "restricted'),
        (mistyped, 'unknown field "spec.replica"'),
    ]:
        done = create(kubeconfig, wrong)
        assert done.returncode == 1
        assert cause in done.stderr
