"""The committed YAML: that it is current, and what it asks of a cluster."""

import pytest
import yaml

from pipelines.__main__ import compile_into
from pipelines.pods import KEYS
from scripts.server import REPOSITORY
from vestige.kubeflow.runner import compiled
from vestige.steps.arrival import STEPS

PIPELINES = ["arrival", "rebuild"]


def documents(name):
    return list(yaml.safe_load_all(compiled(name).read_text()))


def test_the_committed_yaml_is_what_the_sources_compile_to(tmp_path):
    compile_into(tmp_path)
    for name in PIPELINES:
        fresh = (tmp_path / f"{name}.yaml").read_text()
        assert compiled(name).read_text() == fresh, "Run `make pipelines`."


def test_an_arrival_runs_the_steps_of_learn_and_deletes_before_it_needs_mlflow():
    names = [*(step.__name__ for step in STEPS), "mirror"]
    tasks = documents("arrival")[0]["root"]["dag"]["tasks"]
    waits_for = {name: task.get("dependentTasks", []) for name, task in tasks.items()}
    assert waits_for == {name: names[:place][-1:] for place, name in enumerate(names)}


@pytest.mark.parametrize("name", PIPELINES)
def test_steps_are_retried_never_cached_and_install_nothing(name):
    spec = documents(name)[0]
    for task in spec["root"]["dag"]["tasks"].values():
        assert not task["cachingOptions"].get("enableCache")
        assert task["retryPolicy"]["maxRetryCount"] > 0
    for executor in spec["deploymentSpec"]["executors"].values():
        container = executor["container"]
        assert "pip install" not in " ".join(container["command"])
        assert "--disable_artifact_previews" in container["args"]
        assert {"resourceCpuRequest", "resourceMemoryLimit"} <= container["resources"].keys()


@pytest.mark.parametrize("name", PIPELINES)
def test_steps_read_only_settings_and_keys_that_the_manifests_define(name):
    lines = (REPOSITORY / "k8s/base/settings.env").read_text().splitlines()
    settings = {line.partition("=")[0] for line in lines}
    secrets = yaml.safe_load_all((REPOSITORY / "k8s/secrets.example.yaml").read_text())
    keys = {secret["metadata"]["name"]: set(secret["stringData"]) for secret in secrets}
    spec, platform = documents(name)
    executors = platform["platforms"]["kubernetes"]["deploymentSpec"]["executors"]

    assert executors.keys() == spec["deploymentSpec"]["executors"].keys()
    for executor in executors.values():
        (config,), (secret,) = executor["configMapAsEnv"], executor["secretAsEnv"]
        assert config["configMapName"] == "vestige"
        assert {"VESTIGE_STORE"} < {each["configMapKey"] for each in config["keyToEnv"]} <= settings
        taken = {each["secretKey"] for each in secret["keyToEnv"]}
        assert taken == keys[secret["secretName"]] == set(KEYS)
