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
            for name in ("validate", "publish"):
                run_step(name, store, settings, alone)
            valid.append(arrival)
        except InputError as error:
            if (batch := store.state().batch(arrival)).status != "failed":
                raise
            log.warning("Batch %s of task %r failed: %s", batch.id, batch.task, error)
    result = run_step("publish", store, settings, manifest.replace(arrivals=()))
    return result.replace(arrivals=valid)
