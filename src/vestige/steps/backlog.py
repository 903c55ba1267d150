"""The work that is left in a store, for whatever runs arrivals unattended."""

from vestige.store.inbox import inbox_key
from vestige.store.state import Batch
from vestige.store.store import Store


def is_uploaded(store: Store, batch: Batch) -> bool:
    """The state lists a batch before its upload begins."""
    return store.blobs.exists(inbox_key(batch.id))


def awaits_deletion(batch: Batch) -> bool:
    """Whether a run stopped between committing a batch and deleting its raw data."""
    if batch.memory is None or batch.status == "forgotten":
        return False
    overlooked = batch.status == "learned" and batch.raw == "present" and batch.hold is None
    return overlooked or batch.raw == "deleting"
