"""Runs a step for each open arrival, and records why one failed."""

import logging
from collections.abc import Callable
from typing import TypeVar

from vestige.core.errors import ServiceError, StoreError, VestigeError
from vestige.steps.manifest import Manifest
from vestige.store.state import Batch, State
from vestige.store.store import Store

log = logging.getLogger(__name__)
Result = TypeVar("Result")


def mark_failed(store: Store, batch: str, reason: str) -> None:
    """The batch stays in the inbox, to be tried again or swept."""

    def failed(state: State) -> State:
        is_open = state.batch(batch).is_open
        return state.changing(batch, status="failed", reason=reason) if is_open else state

    store.change(failed)


def reason_of(error: Exception) -> str:
    """Only Vestige's own messages are known to hold no reading."""
    return str(error) if isinstance(error, VestigeError) else f"A {type(error).__name__} arose."


def warn_of_failure(batch: Batch, error: Exception) -> None:
    log.warning("Batch %s of task %r failed: %s", batch.id, batch.task, reason_of(error))


def for_open_arrivals(
    store: Store, manifest: Manifest, work: Callable[[Batch], Result]
) -> tuple[Manifest, dict[str, Result]]:
    """The manifest without the batches that failed, and the results of the others.

    A lone arrival's failure is raised. Among several, it does not hold up the rest.
    """
    results, failed = {}, set()
    for batch in map(store.state().batch, manifest.arrivals):
        if not batch.is_open:
            continue
        try:
            results[batch.id] = work(batch)
        except ServiceError:
            raise
        except Exception as error:
            if store.state().batch(batch.id).memory is not None:
                continue  # another run has learned it meanwhile
            if not manifest.experiment:
                try:
                    mark_failed(store, batch.id, reason_of(error))
                except StoreError:
                    raise error from None
            if len(manifest.arrivals) == 1:
                raise
            warn_of_failure(batch, error)
            failed.add(batch.id)
    return manifest.replace(arrivals=[b for b in manifest.arrivals if b not in failed]), results
