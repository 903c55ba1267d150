"""The second half of publishing. It runs after `retain`, so deletion never waits for MLflow."""

from vestige.core.settings import Settings
from vestige.steps.manifest import Manifest
from vestige.store.store import Store
from vestige.tracking.mirror import sync


def mirror(store: Store, settings: Settings, manifest: Manifest) -> Manifest:
    if settings.tracking.enabled and not manifest.experiment:
        sync(store)
    return manifest
