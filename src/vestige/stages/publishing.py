"""Publishes the batches of one `dvc repro` as `learn` would have: one after the other."""

import logging

from vestige.core.errors import InputError
from vestige.core.settings import Settings
from vestige.steps.manifest import Manifest
from vestige.steps.process import run_step
from vestige.store.store import Store

log = logging.getLogger(__name__)


def publish_in_turn(store: Store, settings: Settings, manifest: Manifest) -> Manifest:
    """The first validation knew none of the other arrivals, so each is checked again."""
    if manifest.experiment:
        return manifest
    valid = []
    for arrival in manifest.arrivals:
        alone = manifest.replace(arrivals=[arrival], rebuild=False)
        try:
            run_step("validate", store, settings, alone)
        except InputError as error:
            task = store.state().batch(arrival).task
            log.warning("Batch %s of task %r failed: %s", arrival, task, error)
        else:
            run_step("publish", store, settings, alone)
            valid.append(arrival)
    result = run_step("publish", store, settings, manifest.replace(arrivals=()))
    return result.replace(arrivals=valid)
