from kfp import dsl

from components.evaluate import evaluate
from components.mirror import mirror
from components.publish import publish
from components.replay import replay
from components.solve import solve
from pipelines.pods import CONFIG, Pods
from vestige.steps.handover import hand_over
from vestige.steps.manifest import Manifest


@dsl.pipeline(name="vestige-rebuild", pipeline_config=CONFIG)
def rebuild(image: str, store: str = "", settings: str = "{}", accelerator: str = "") -> None:
    """Train the model again from the memories alone. The parameters are the arrival's."""
    pods, manifest = Pods(image, store, settings, accelerator), hand_over(Manifest(rebuild=True))
    for step in (replay, solve, evaluate, publish):
        manifest = pods.heavy(step, manifest=manifest).outputs["Output"]
    pods.light(mirror, manifest=manifest)
