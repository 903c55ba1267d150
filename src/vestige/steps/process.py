"""A step as a process of its own, as KFP and DVC run it. Most of its time goes on imports."""

from importlib import import_module

from vestige.core.settings import Settings
from vestige.steps.manifest import Manifest
from vestige.store.store import Store

# These do nothing without an arrival, so a rebuild need not import them.
FOR_ARRIVALS = ("validate", "memorize", "retain")


def run_step(name: str, store: Store, settings: Settings, manifest: Manifest) -> Manifest:
    """Import one step, and no other, and run it."""
    if name in FOR_ARRIVALS and not manifest.arrivals:
        return manifest
    step = getattr(import_module(f"vestige.steps.{name}"), name)
    result: Manifest = step(store, settings, manifest)
    return result
