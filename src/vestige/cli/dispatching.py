"""The command that starts runs on Kubeflow Pipelines."""

import sys
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated

from cyclopts import Group, Parameter

from vestige.api import Vestige
from vestige.cli.display import say, show_arrival
from vestige.cli.options import DEFAULT_STORE, NO_CHANGES, Address, Changes
from vestige.core.errors import InputError

if TYPE_CHECKING:
    from vestige.kubeflow.runner import Runner

CLUSTER = Group("Cluster", sort_key=3)


def dispatch(
    *,
    local: bool = False,
    batch: str | None = None,
    rebuild: bool = False,
    host: Annotated[str | None, Parameter(env_var="KF_PIPELINES_ENDPOINT", group=CLUSTER)] = None,
    namespace: Annotated[str, Parameter(group=CLUSTER)] = "kubeflow",
    token: Annotated[str | None, Parameter(env_var="VESTIGE_KFP_TOKEN", group=CLUSTER)] = None,
    service_account: Annotated[str | None, Parameter(group=CLUSTER)] = None,
    image: Annotated[str | None, Parameter(env_var="VESTIGE_IMAGE", group=CLUSTER)] = None,
    accelerator: Annotated[str, Parameter(group=CLUSTER)] = "nvidia.com/gpu",
    store: Address = DEFAULT_STORE,
    changes: Changes = NO_CHANGES,
) -> None:
    """Start a pipeline run for the next waiting batch.

    Parameters
    ----------
    local
        Run it on this machine, and wait for it.
    batch
        Start this batch, even if it has failed.
    rebuild
        Start the pipeline that trains the model again from the memories.
    host
        The address of KFP's API.
    namespace
        Where the run's pods go, in a multi-user KFP.
    token
        A bearer token for KFP. In a pod, the projected service-account token is the default.
    service_account
        The account of the run's pods.
    image
        The image of the run's pods.
    accelerator
        The resource that a training step asks for when compute.device is cuda.
    """
    if rebuild and batch is not None:
        raise InputError("A rebuild takes no batch. Give --rebuild or --batch.")
    if find_spec("kfp") is None:
        raise InputError("This needs Kubeflow's SDK: pip install 'vestige[kubeflow]'.")
    vestige = Vestige(store, changes.read())
    on_gpu = vestige.settings.compute.device == "cuda"  # and a bad setting stops here
    runner: Runner
    if local:
        from vestige.kubeflow.local import LocalRunner

        runner = LocalRunner(vestige.store, lambda step: print(f"Step {step}", file=sys.stderr))
    elif not host:
        raise InputError("Name KFP's API with --host, or run on this machine with --local.")
    elif not image:
        raise InputError("Name the image that `make image` built, with --image or VESTIGE_IMAGE.")
    else:
        from vestige.kubeflow.cluster import ClusterRunner

        pods = {"service_account": service_account, "token": (token or "").strip() or None}
        runner = ClusterRunner(
            host, vestige.store.address, image, namespace, accelerator=accelerator * on_gpu, **pods
        )
    if rebuild:
        _rebuild(vestige, runner, local)
    else:
        _arrive(vestige, runner, local, batch)


def _rebuild(vestige: Vestige, runner: "Runner", waits: bool) -> None:
    from vestige.kubeflow.dispatch import rebuild

    claim = rebuild(vestige.store, runner, vestige.changes)
    state = vestige.store.state()
    if waits and state.head is not None:
        say(f"Version {state.head.number} holds the result. The champion is {state.champion}.")
    else:
        say(f"Started run {claim.name}.")


def _arrive(vestige: Vestige, runner: "Runner", waits: bool, batch: str | None) -> None:
    from vestige.kubeflow.claims import is_running
    from vestige.kubeflow.dispatch import dispatch

    if (started := dispatch(vestige.store, runner, vestige.changes, batch)) is None:
        say("No batch is due.")
        for each in vestige.store.state().batches:
            if is_running(each):
                say(f"  Batch {each.id} has a run under way.")
            elif each.status == "failed":
                say(f"  Batch {each.id} has failed: see `vestige status`. --batch retries it.")
            elif each.status == "waiting":
                say(f"  Batch {each.id} is not uploaded yet. If that broke off, submit it again.")
    elif waits:
        show_arrival(vestige.arrival(started[0].id))
    else:  # a cluster keeps this log, so it names no task
        say(f"Started run {started[1].name} for batch {started[0].id}.")
