"""How the steps of every pipeline run on a cluster."""

from dataclasses import dataclass
from typing import Any

from kfp import dsl, kubernetes

from vestige.kubeflow.runner import LONGEST_RUN

CONFIG = dsl.PipelineConfig(
    artifact_previews=False, active_deadline_seconds=int(LONGEST_RUN.total_seconds())
)
# As k8s/ names them.
CONFIG_MAP, SECRET = "vestige", "vestige-s3"
SETTINGS = ("VESTIGE_STORE", "MLFLOW_TRACKING_URI", "AWS_ENDPOINT_URL", "AWS_DEFAULT_REGION")
KEYS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")


@dataclass(frozen=True)
class Pods:
    """A run's parameters. Each method adds one step, and returns its task."""

    image: str
    store: str
    settings: str
    accelerator: str

    def light(self, component: Any, **inputs: str) -> Any:
        return self._task(component, inputs).set_cpu_request("500m").set_memory_request("1Gi")

    def heavy(self, component: Any, **inputs: str) -> Any:
        """A step that may train. KFP asks for no accelerator whose name is empty."""
        task = self._task(component, inputs).set_cpu_request("1").set_memory_request("2Gi")
        return task.set_accelerator_type(self.accelerator).set_accelerator_limit(1)

    def _task(self, component: Any, inputs: dict[str, str]) -> Any:
        task = component(store=self.store, settings=self.settings, **inputs)
        task.set_container_image(self.image).set_memory_limit("8Gi")
        # KFP's cache cannot see the store change, and would skip a commit or a deletion.
        # The steps keep their own products in the store, so a repeated one is cheap.
        task.set_caching_options(enable_caching=False)
        task.set_retry(2, backoff_duration="30s", backoff_factor=4, backoff_max_duration="1h")
        kubernetes.use_config_map_as_env(task, CONFIG_MAP, {name: name for name in SETTINGS})
        kubernetes.use_secret_as_env(task, SECRET, {name: name for name in KEYS})
        return task
