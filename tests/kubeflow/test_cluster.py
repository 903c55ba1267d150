"""`vestige dispatch --host`, from KFP's real client to a stand-in for its server."""

import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import yaml
from kfp import client

from fixtures import arrivals
from fixtures.arrivals import TASKS, UNTRACKED, new_store, statuses
from kubeflow.stand_in import stand_in
from scripts.server import REPOSITORY
from vestige.cli import main
from vestige.kubeflow import claims, cluster
from vestige.kubeflow.dispatch import dispatch
from vestige.store.receipts import now
from vestige.store.store import Store

pytestmark = pytest.mark.integration

WAITING = ("waiting", "present")


@pytest.fixture
def kfp(monkeypatch, tmp_path):
    """Neither the token nor the KFP context of whoever runs the tests is read."""
    monkeypatch.setattr(client, "KF_PIPELINES_SA_TOKEN_PATH", str(tmp_path / "absent"))
    monkeypatch.setattr(client.Client, "_LOCAL_KFP_CONTEXT", str(tmp_path / "absent"))
    with stand_in() as server:
        yield server


@pytest.fixture
def vestige(s3_url):
    vestige = new_store(s3_url, **UNTRACKED)
    arrivals.submit_tasks(vestige)
    return vestige


@pytest.fixture
def ids(vestige):
    return [batch.id for batch in vestige.store.state().batches]


@pytest.fixture
def command(kfp, vestige, capsys):
    def run(*options, status=0, host=kfp.url, store=vestige.store.address):
        assert main(["dispatch", "--host", host, "--image=i", "--store", store, *options]) == status
        return "".join(capsys.readouterr())

    return run


def started(kfp):
    return [run["runtime_config"]["parameters"].get("batch") for run in kfp.runs]


def test_the_cron_jobs_command_starts_a_complete_run(
    kfp, vestige, ids, tmp_path, monkeypatch, capsys
):
    job = yaml.safe_load((REPOSITORY / "k8s/base/dispatch.yaml").read_text())
    (container,) = job["spec"]["jobTemplate"]["spec"]["template"]["spec"]["containers"]
    (tmp_path / "token").write_text("projected\n")
    own = {"POD_NAMESPACE": "plant", "KF_PIPELINES_SA_TOKEN_PATH": str(tmp_path / "token")}
    shared = {
        "VESTIGE_STORE": vestige.store.address,
        "VESTIGE_IMAGE": "vestige:test",
        "KF_PIPELINES_ENDPOINT": kfp.url,
    }
    assert own.keys() == {variable["name"] for variable in container["env"]}
    assert shared.keys() <= {
        *re.findall(r"\w+", (REPOSITORY / "k8s/base/settings.env").read_text())
    }
    for name, value in (environment := own | shared).items():
        monkeypatch.setenv(name, value)
    words = [re.sub(r"\$\((\w+)\)", lambda m: environment[m[1]], w) for w in container["command"]]

    assert main(words[1:]) == 0

    (experiment,), (run,) = kfp.experiments, kfp.runs
    assert (experiment["namespace"], kfp.tokens) == ("plant", {"Bearer projected"})
    assert run["experiment_id"] == experiment["experiment_id"]
    assert run["service_account"] == "vestige-pipeline"
    given = run["runtime_config"]["parameters"]
    assert given == {
        "batch": ids[0],
        "image": "vestige:test",
        "store": vestige.store.address,
        "settings": "{}",
        "accelerator": "",
    }
    spec = run["pipeline_spec"]
    assert given.keys() == spec["pipeline_spec"]["root"]["inputDefinitions"]["parameters"].keys()
    assert "kubernetes" in spec["platform_spec"]["platforms"]
    assert TASKS[0] not in str(run) + "".join(capsys.readouterr())


def test_each_batch_gets_one_run(kfp, ids, command):
    said = [command("--token", "secret\n") for _ in range(3)]
    assert started(kfp) == ids
    assert (len(kfp.experiments), kfp.tokens) == (1, {"Bearer secret"})
    assert "No batch is due" in said[-1]
    assert "under way" in command("--batch", ids[0], status=1)


def test_dispatchers_at_the_same_moment_share_out_the_batches(kfp, vestige, ids):
    address = vestige.store.address
    runners = [cluster.ClusterRunner(kfp.url, address, "i") for _ in range(4)]
    for runner in runners:
        runner.claim("warm-up")
    with ThreadPoolExecutor(len(runners)) as pool:
        list(pool.map(lambda runner: dispatch(Store(address), runner, {}), runners))
    assert sorted(started(kfp)) == sorted(ids)


def test_a_gpu_is_asked_for_only_when_the_settings_use_one(kfp, command):
    command("--set", "compute.device=cuda")
    assert kfp.runs[0]["runtime_config"]["parameters"]["accelerator"] == "nvidia.com/gpu"


def test_a_batch_that_kills_its_runs_goes_last_and_is_tried_ever_more_rarely(
    kfp, vestige, ids, command, monkeypatch
):
    for _ in range(5):
        command()
        for run in kfp.runs:
            if run["runtime_config"]["parameters"]["batch"] == ids[0]:
                run["state"] = "FAILED"
    assert started(kfp) == [ids[0], ids[1], ids[0], ids[0]]
    assert "attempt 3, stopped without a word" in vestige.status().tasks[0].batches[0].reason

    monkeypatch.setattr(claims, "now", lambda: now() + timedelta(hours=1))
    command()
    assert started(kfp)[4:] == [ids[0]]


def test_a_terminated_run_is_started_again_only_by_hand(kfp, vestige, ids, command):
    command()
    kfp.runs[0] |= {"state": "FAILED", "state_history": [{"state": "CANCELING"}]}
    command()
    command()
    assert started(kfp) == ids
    assert "was terminated" in vestige.store.state().batches[0].reason

    command("--batch", ids[0])
    assert started(kfp) == [*ids, ids[0]]


@pytest.mark.parametrize(
    ("kind", "fault", "complaint"),
    [
        ("experiments", (401, '{"message": "no identity"}'), "answered 401 no identity"),
        ("experiments", (200, "<html>Log in</html>"), "is not KFP's API"),
        ("experiments", (503, ""), "once it is back"),
        ("runs", (403, '{"message": "not that account"}'), "--service-account"),
    ],
)
def test_a_refusal_changes_nothing(kfp, vestige, ids, command, kind, fault, complaint):
    before = vestige.store.state()
    kfp.faults[kind] = fault
    assert complaint in command(status=1)
    assert vestige.store.state() == before

    kfp.faults.clear()
    command()
    assert started(kfp) == ids[:1]


def test_a_run_that_may_not_have_started_is_started_again_after_a_while(
    kfp, ids, command, monkeypatch
):
    kfp.faults["runs"] = 503, ""
    command(status=1)
    kfp.faults.clear()
    command()
    command()
    assert started(kfp) == [ids[1]]

    monkeypatch.setattr(cluster, "now", lambda: now() + cluster.GRACE)
    command()
    assert started(kfp) == [ids[1], ids[0]]


def test_bad_options_and_a_server_that_is_down_are_named(kfp, vestige, command, tmp_path):
    new_store(tmp_path / "folder")
    assert "cannot reach the folder" in command(store=str(tmp_path / "folder"), status=1)
    assert "http://HOST:PORT" in command(host=kfp.url.removeprefix("http://"), status=1)
    assert "No secure connection" in command(host=kfp.url.replace("http", "https"), status=1)
    assert "one word" in command("--token", "two words", status=1)
    assert "has no batch" in command("--batch", "absent", status=1)
    assert "learned nothing yet" in command("--rebuild", status=1)
    assert "solver.width" in command("--set", "solver.width=0", status=1)
    kfp.shutdown()
    kfp.server_close()
    assert "does not answer" in command(status=1)
    assert (kfp.runs, statuses(vestige)) == ([], [WAITING, WAITING])
