"""A whole arrival. `vestige learn`, the DVC stages and the KFP components run these same steps."""

from vestige.core.settings import Settings
from vestige.steps.evaluate import evaluate
from vestige.steps.manifest import Manifest
from vestige.steps.memorize import memorize
from vestige.steps.publish import publish
from vestige.steps.replay import replay
from vestige.steps.retain import retain
from vestige.steps.solve import solve
from vestige.steps.validate import validate
from vestige.store.store import Store

STEPS = (validate, memorize, replay, solve, evaluate, publish, retain)


def arrive(store: Store, settings: Settings, manifest: Manifest) -> Manifest:
    for step in STEPS:
        manifest = step(store, settings, manifest)
    return manifest
