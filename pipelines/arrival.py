from kfp import dsl

from components.evaluate import evaluate
from components.memorize import memorize
from components.mirror import mirror
from components.publish import publish
from components.replay import replay
from components.retain import retain
from components.solve import solve
from components.validate import validate
from pipelines.pods import CONFIG, Pods


@dsl.pipeline(name="vestige-arrival", pipeline_config=CONFIG)
def arrival(
    batch: str, image: str, store: str = "", settings: str = "{}", accelerator: str = ""
) -> None:
    """Learn one batch from the inbox, then delete its raw data.

    Args:
        batch: The batch's ID, as `vestige status` shows it.
        image: The image that `make image` built.
        store: The store's address. Empty means VESTIGE_STORE in the ConfigMap `vestige`.
        settings: Changes to the store's settings, as JSON.
        accelerator: A resource such as nvidia.com/gpu, if compute.device is cuda.
    """
    pods = Pods(image, store, settings, accelerator)
    task = pods.light(validate, batch=batch)
    for step in (memorize, replay, solve, evaluate, publish):
        task = pods.heavy(step, manifest=task.outputs["Output"])
    for step in (retain, mirror):
        task = pods.light(step, manifest=task.outputs["Output"])
