"""Step 7: read the committed memory back, delete the raw data, check, and write the receipt."""

from vestige.core.scores import Summary
from vestige.core.settings import Settings
from vestige.methods.registry import method_of
from vestige.models.packing import unpack
from vestige.predictor import Predictor
from vestige.steps.manifest import Manifest
from vestige.store.inbox import finish_deletion
from vestige.store.state import Batch, State, present
from vestige.store.store import Store


def retain(store: Store, settings: Settings, manifest: Manifest) -> Manifest:
    if not manifest.experiment:
        for arrival in manifest.arrivals:
            release_raw_data(store, arrival)
    return manifest


def release_raw_data(store: Store, batch_id: str) -> None:
    """Delete a batch's raw data if its memory can stand in for it, and no hold forbids it."""

    def read_back(state: State) -> bool:
        batch, method = state.batch(batch_id), method_of(state.settings)
        if (batch.raw == "deleted" and not batch.originals) or not _is_kept(batch, method.chained):
            return False
        unpack(method.memory_type, store.read_bundle(present(batch.memory)))
        store.read_record(Summary, present(batch.summary))
        if method.chained:
            Predictor.from_bytes(store.read(present(present(state.head).model)))
        return True

    def deleting(state: State) -> State:
        batch = state.batch(batch_id)
        due = batch.raw == "present" and batch.hold is None
        return state.changing(batch_id, raw="deleting") if due else state

    if store.consistently(read_back):
        store.change(deleting)
        finish_deletion(store, batch_id)


def _is_kept(batch: Batch, chained: bool) -> bool:
    """A chained method needs the windows again to accept a quarantined batch."""
    return batch.status == "learned" or (batch.status == "quarantined" and not chained)
